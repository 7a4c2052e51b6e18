/* What sampling costs, what it leaves to others, and a run that ends by itself. */
#include "measuring.h"

#define PC (CODE_START + 0x5000)

static unsigned ticks_in_next_sample;

static void spend_time(void *buffer, UINT32 size)
{
    (void)buffer;
    (void)size;
    machine.time += ticks_in_next_sample;
    ticks_in_next_sample = 0;
}

TEST(the_stream_says_what_samples_took_and_the_longest)
{
    static const unsigned durations[] = {7, 30, 5};

    machine.time = 5000;
    LOS_PerfFlushHookReg(spend_time);
    start(timer_sampling(PERF_RECORD_IP), NULL);
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        machine.time += 1000;
        ticks_in_next_sample = durations[i];
        tick_at(PC);
    }
    finish();
    const uint64_t wanted[] = {8042, 0, 3042, 0, 42, 0, 30};
    assert_int_equal(records_of(BAREPERF_TAG_COST), 1); /* the other core took no sample */
    assert_memory_equal(record_at(BAREPERF_TAG_COST, 0)->numbers, wanted, sizeof wanted);
}

TEST(a_capture_with_no_end_has_the_cost_too)
{
    LOS_PerfFlushHookReg(spend_time);
    start(timer_sampling(PERF_RECORD_IP), NULL);
    for (unsigned i = 0; i < 20; i++) {
        ticks_in_next_sample = 3;
        tick_at(PC);
        machine.time += machine.time_hz;
        drain();
    }
    size_t size = capture.size;
    assert_int_equal(bareperf_stop(), LOS_OK);
    drain();
    capture.size = size;
    finish();
    assert_in_range(records_of(BAREPERF_TAG_COST), 4, 20);
}

/* The stream's memory shows how much a sample wrote. */
extern struct bareperf_rings_header *bareperf_rings;

static const struct bareperf_chunk_header *open_chunk(void)
{
    const struct bareperf_ring_state *states = (const void *)(bareperf_rings + 1);
    const uint8_t *slots = (const uint8_t *)(states + BAREPERF_CPUS);

    return (const void *)(slots +
                          states[0].head % bareperf_rings->slots * bareperf_rings->slot_size);
}

TEST(a_sample_writes_only_itself_where_the_tick_and_the_switches_do_the_rest)
{
    start(timer_sampling(PERF_RECORD_IP | PERF_RECORD_TID), NULL);
    for (uint32_t i = 0; i < 20000; i++) {
        for (unsigned ticks = 0; ticks < 4; ticks++)
            bareperf_poll();
        switch_to(i % 3, 0);
        const struct bareperf_chunk_header before = *open_chunk();
        tick_at(PC);
        assert_int_equal(open_chunk()->sequence, before.sequence);
        /* A change of task and of process, a tag and an address. */
        assert_in_range(open_chunk()->length - before.length, 2, 2 + 1 + 3);
        if (i % 2000 == 0)
            drain();
    }
    assert_true(finish().chunks > 3 * BAREPERF_METADATA_INTERVAL);
}

TEST(an_idle_measurement_sends_nothing)
{
    start(sampling(PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MEM_ALLOC, 1, ALL_FIELDS), NULL);
    for (unsigned second = 0; second < 10; second++) {
        size_t size = capture.size;
        for (this_cpu = 0; this_cpu < BAREPERF_CPUS; this_cpu++) {
            machine.time += machine.time_hz;
            bareperf_poll();
            drain();
        }
        assert_true(second < 2 || capture.size == size);
    }
}

TEST(a_run_ends_after_its_duration_with_no_task_to_stop_it)
{
    struct bareperf_extras extras = {.duration_ms = 5};

    start(timer_sampling(PERF_RECORD_IP), &extras);
    for (unsigned i = 0; i < 10; i++) {
        machine.time += 1100;
        tick_at(PC);
    }
    assert_int_equal(this_core()->timer_ticks, 0);
    assert_int_equal(bareperf_elapsed_us(), 5000);
    assert_int_equal(finish().samples, 5);
    assert_int_equal(bareperf_elapsed_us(), 5000);
    assert_int_equal(records_of(BAREPERF_TAG_STOP), BAREPERF_CPUS);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stream_says_what_samples_took_and_the_longest),
        cmocka_unit_test(a_capture_with_no_end_has_the_cost_too),
        cmocka_unit_test(a_sample_writes_only_itself_where_the_tick_and_the_switches_do_the_rest),
        cmocka_unit_test(an_idle_measurement_sends_nothing),
        cmocka_unit_test(a_run_ends_after_its_duration_with_no_task_to_stop_it),
    };
    return run_each_from_boot(tests, COUNT_OF(tests));
}
