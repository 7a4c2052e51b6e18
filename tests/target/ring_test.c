/* Seeded properties of the ring on one core: produced = delivered + lost, whatever interrupts. */
#include "scenes.h"

#define SEEDS 12
#define SCENES 1500
#define LAST_MODE (BAREPERF_EXTRAS ? BAREPERF_KEEP_NEWEST : BAREPERF_STREAMING)

static uint64_t seed;
static uint32_t produced;
static struct delivery delivery;

static void start_in_mode(uint32_t mode, uint32_t flags)
{
    struct bareperf_extras extras = {
        .flags = flags, .buffer_mode = mode, .depth = BAREPERF_MAX_DEPTH};

    start(timer_sampling(ALL_FIELDS), BAREPERF_EXTRAS ? &extras : NULL);
}

/* Both the stream and bareperf_losses() must account for every sample. */
static void check_the_books(void)
{
    struct bareperf_losses losses;

    machine.at_each_step = NULL;
    assert_int_equal(bareperf_stop(), LOS_OK);
    drain();
    check_scenes(&delivery);
    bareperf_losses(&losses);
    assert_int_equal(losses.produced, produced);
    assert_int_equal(delivery.totals.samples + losses.lost, produced);
    assert_int_equal(delivery.totals.lost + delivery.totals.missing, losses.lost);
    assert_int_equal(delivery.totals.lost_other, losses.lost_other);
}

static uint32_t interrupt_odds;

/* An interrupt can be interrupted too, by one that cannot be masked. */
static void interrupt_at_random(void)
{
    static unsigned level;
    struct core *core = this_core();
    unsigned interrupted = level;

    if (level == STACKS - 1 || produced >= MAX_SCENES / 2 ||
        random_under(&seed, interrupt_odds) != 0)
        return;
    bool masked = core->masked;
    level = masked ? STACKS - 1 : level + 1;
    core->masked = true;
    sample_scene(level, produced++);
    core->masked = masked;
    level = interrupted;
}

static void act_at_random(uint32_t read_odds)
{
    machine.time += random_under(&seed, 200) == 0 ? 1U << 30 : random_under(&seed, 2000);
    sample_scene(0, produced++);
    if (random_under(&seed, 10) == 0)
        switch_to(random_under(&seed, 40), random_under(&seed, 3));
    if (random_under(&seed, 10) == 0) {
        bareperf_hook_irq_enter(5);
        bareperf_hook_irq_exit(5);
    }
    if (random_under(&seed, read_odds) == 0)
        read_once(1 + random_under(&seed, 700));
}

static void nested_writers_and_a_reader_keep_the_books(void **state)
{
    uintptr_t number = (uintptr_t)*state;
    uint32_t mode = number % (LAST_MODE + 1);

    seed = number;
    use_buffer_of(BAREPERF_CPUS * (512 + random_under(&seed, number % 2 ? 300 : 6000)));
    start_in_mode(mode, random_under(&seed, 2) * BAREPERF_TIMELINE);
    uint32_t read_odds = 1 + random_under(&seed, 30);
    interrupt_odds = 20U << random_under(&seed, 6);
    machine.at_each_step = interrupt_at_random;
    for (int i = 0; i < SCENES; i++)
        act_at_random(read_odds);
    check_the_books();
    assert_true(produced > SCENES && delivery.totals.samples > 0);
    if (mode != BAREPERF_KEEP_NEWEST)
        assert_int_equal(delivery.totals.missing, 0);
}

static unsigned steps_left;

static void interrupt_once(void)
{
    if (--steps_left == 0) {
        machine.at_each_step = NULL;
        sample_scene(STACKS - 1, produced++);
    }
}

/* With the ring full, a read competes with a writer that wants the same chunk. */
static void an_interrupt_at_each_step_of_a_read_keeps_the_books(void **state)
{
    seed = 1;
    use_buffer_of(BAREPERF_CPUS * 600);
    start_in_mode((uintptr_t)*state, 0);
    for (unsigned round = 0; round < 1200; round++) {
        for (uint32_t i = 20 + random_under(&seed, 20); i > 0; i--)
            sample_scene(0, produced++);
        steps_left = 1 + round % 24;
        machine.at_each_step = interrupt_once;
        read_once(1);
        machine.at_each_step = NULL;
        drain();
    }
    check_the_books();
}

TEST(every_read_size_delivers_every_sample)
{
    use_buffer_of(BAREPERF_CPUS * 8192);
    start_in_mode(BAREPERF_STREAMING, 0);
    for (uint32_t size = 1; size <= BAREPERF_CHUNK_MAX + 64; size++) {
        for (uint32_t i = 0; i < 1 + size / 64; i++)
            sample_scene(0, produced++);
        machine.time += machine.time_hz;
        while (read_once(size) == size) {
        }
    }
    check_the_books();
    assert_int_equal(delivery.totals.samples, produced);
}

static void read_all_that_is_there(void)
{
    drain();
    machine.time += machine.time_hz; /* so that the open chunk is closed too */
    drain();
}

static void overfill(uint32_t mode)
{
    use_buffer_of(BAREPERF_CPUS * 2048);
    start_in_mode(mode, 0);
    while (produced < 2 * SCENES) {
        sample_scene(0, produced++);
        if (produced == SCENES)
            read_all_that_is_there();
    }
    check_the_books();
    assert_in_range(delivery.totals.samples, 20, produced - 1);
}

TEST(streaming_takes_samples_again_after_a_read)
{
    overfill(BAREPERF_STREAMING);
    assert_true(delivery.arrived[0] && delivery.arrived[SCENES]);
    assert_false(delivery.arrived[SCENES - 1] || delivery.arrived[produced - 1]);
}

#if BAREPERF_EXTRAS
TEST(keep_oldest_leaves_no_gap)
{
    overfill(BAREPERF_KEEP_OLDEST);
    assert_int_equal(delivery.first, 0);
    assert_int_equal(delivery.last, delivery.totals.samples - 1);
}

TEST(keep_newest_has_the_last_samples_before_each_read)
{
    overfill(BAREPERF_KEEP_NEWEST);
    assert_false(delivery.arrived[0]);
    assert_int_equal(delivery.totals.lost, 0);
    assert_true(delivery.totals.last_flags & BAREPERF_CHUNK_OVERWRITES);
    for (uint32_t back = 1; back <= 10; back++)
        assert_true(delivery.arrived[SCENES - back] && delivery.arrived[produced - back]);
}
#endif

static void check_metadata_interval(const struct decoded *record, void *context)
{
    uint32_t *described = context;

    if (record->cpu == 0 && record->tag == BAREPERF_TAG_TARGET)
        *described = record->sequence;
    if (record->cpu == 0 && record->tag != BAREPERF_TAG_CONTEXT)
        assert_in_range(record->sequence - *described, 0, BAREPERF_METADATA_INTERVAL - 1);
}

TEST(the_metadata_recurs_within_16_chunks)
{
    uint32_t described = 0;

    use_buffer_of(BAREPERF_CPUS * 512);
    start_in_mode(BAREPERF_STREAMING, 0);
    while (produced < 3 * SCENES)
        act_at_random(2);
    check_the_books();
    decode_stream(capture.bytes, capture.size, check_metadata_interval, &described);
    assert_true(described > 3 * BAREPERF_METADATA_INTERVAL);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_read_size_delivers_every_sample),
        cmocka_unit_test(streaming_takes_samples_again_after_a_read),
#if BAREPERF_EXTRAS
        cmocka_unit_test(keep_oldest_leaves_no_gap),
        cmocka_unit_test(keep_newest_has_the_last_samples_before_each_read),
#endif
        cmocka_unit_test(the_metadata_recurs_within_16_chunks),
    };
    int failed = run_each_from_boot(tests, COUNT_OF(tests));

    for (uintptr_t mode = 0; mode <= LAST_MODE; mode++) {
        struct CMUnitTest test = cmocka_unit_test_prestate(
            an_interrupt_at_each_step_of_a_read_keeps_the_books, (void *)mode);
        failed |= run_each_from_boot(&test, 1);
    }
    for (uintptr_t number = 0; number < (uintptr_t)SEEDS * (LAST_MODE + 1); number++) {
        struct CMUnitTest test =
            cmocka_unit_test_prestate(nested_writers_and_a_reader_keep_the_books, (void *)number);
        if (run_each_from_boot(&test, 1) != 0) {
            print_error("that was seed %u\n", (unsigned)number);
            failed = 1;
        }
    }
    return failed;
}
