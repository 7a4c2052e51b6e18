/* LiteOS-A's format byte for byte: with bare addresses, or with BAREPERF_MAPPINGS and paths. */
#include "pmu_model.h"
#include "scenes.h"

#include <string.h>

#define MAGIC 0xEFEFEF00U
#define PC 0x15000U
#define STACK_FIELDS (PERF_RECORD_IP | PERF_RECORD_CALLCHAIN)

#if BAREPERF_MAPPINGS
#define IN_KERNEL(address) address, 8, 0x6E72656B, 0x00006C65 /* "kern", "el" */
#else
#define IN_KERNEL(address) address
#endif

#define assert_capture(...)                                                                        \
    do {                                                                                           \
        const uint32_t words[] = {__VA_ARGS__};                                                    \
        drain();                                                                                   \
        assert_int_equal(capture.size, sizeof words);                                              \
        assert_memory_equal(capture.bytes, words, sizeof words);                                   \
    } while (0)

static const uintptr_t callers[] = {0x10301, 0x10200};

TEST(a_section_is_a_header_and_samples_with_the_process_third)
{
    PerfConfigAttr attr = sampling(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, 65535, ALL_FIELDS);

    assert_int_equal(LOS_PerfConfig(&attr), LOS_OK);
    LOS_PerfStart(9);
    this_cpu = 1;
    switch_to(7, 3);
    machine.time = 0x1122334455667788;
    struct bareperf_regs regs = stopped_at(0, PC, callers, COUNT_OF(callers));
    pmu_run(EVENT_CYCLES, 65535, &regs);
    LOS_PerfStop();
    assert_capture(MAGIC, 0, 20, 0xFF, 9, /* the sample: */ 1, 7, 3, 0xFF, 65535, 0x55667788,
                   0x11223344, IN_KERNEL(PC), 2, IN_KERNEL(0x10301), IN_KERNEL(0x10200));
    assert_memory_equal(capture.bytes, "\x00\xEF\xEF\xEF", 4);
}

TEST(unknown_bits_stay_in_the_header_and_an_empty_mask_gives_empty_samples)
{
    start(timer_sampling(0x300), NULL);
    tick_at(PC);
    assert_capture(MAGIC, 1, 20, 0x300, 0);
}

TEST(a_chain_does_not_bring_the_ip_with_it)
{
    struct bareperf_regs regs = stopped_at(0, PC, callers, 1);

    start(timer_sampling(PERF_RECORD_CALLCHAIN), NULL);
    bareperf_timer_interrupt(&regs, 0);
    assert_capture(MAGIC, 1, 20, 0x40, 0, 1, IN_KERNEL(0x10301));
}

TEST(a_link_register_that_nothing_vouches_for_is_no_caller)
{
    struct bareperf_regs regs = stopped_at(0, PC, callers, 1);

    regs.lr = PC - 8;
    start(timer_sampling(PERF_RECORD_CALLCHAIN), NULL);
    bareperf_timer_interrupt(&regs, 0);
    assert_capture(MAGIC, 1, 20, 0x40, 0, 1, IN_KERNEL(0x10301));
}

TEST(each_kind_of_event_has_its_type_id_and_period_and_counting_writes_nothing)
{
    const uint32_t fields = PERF_RECORD_TYPE | PERF_RECORD_PERIOD;

    start(sampling(PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MEM_ALLOC, 1, fields), NULL);
    bareperf_hook_alloc(100);
    bareperf_stop();
    start(counting(PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MEM_ALLOC, 1), NULL);
    bareperf_hook_alloc(100);
    bareperf_stop();
    start(sampling(PERF_EVENT_TYPE_RAW, 0x60, 300, fields), NULL);
    pmu_count(0x60, 300);
    bareperf_stop();
    start(sampling(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, 10, fields), NULL);
    tick_at(PC);
    assert_capture(MAGIC, 2, 20, fields, 0, 3, 1, /* raw: */ MAGIC, 3, 20, fields, 0, 0x60, 300,
                   /* timed, with the period in force: */ MAGIC, 1, 20, fields, 0, 0, 100);
}

#if BAREPERF_MAPPINGS
TEST(a_path_is_padded_to_words_with_no_terminator_and_cut_at_31)
{
    static const struct bareperf_mapping mappings[] = {
        {0x20000, 0x21000, 0x400, "/lib/libc.so"},
        {0x30000, 0x31000, 0, ""},
        {0x40000, 0x41000, 0, "/0123456789/0123456789/0123456789"},
    };
    static const char wanted[] = "\x10\x04\0\0\x0C\0\0\0/lib/libc.so"
                                 "\x10\0\0\0\0\0\0\0"
                                 "\x10\0\0\0\x20\0\0\0/0123456789/0123456789/01234567";

    machine.mappings = mappings;
    machine.mapping_count = COUNT_OF(mappings);
    start(timer_sampling(PERF_RECORD_IP), NULL);
    for (size_t i = 0; i < COUNT_OF(mappings); i++)
        tick_at(mappings[i].start + 0x10);
    drain();
    assert_int_equal(capture.size, 20 + sizeof wanted);
    assert_memory_equal(capture.bytes + 20, wanted, sizeof wanted);
}
#endif

TEST(the_buffer_holds_as_many_samples_as_in_liteos_and_notifies_once)
{
    struct bareperf_losses losses;

    LOS_PerfNotifyHookReg(count_notification);
    start(timer_sampling(PERF_RECORD_IP), NULL);
    for (int i = 0; i < 6000; i++)
        tick_at(PC);
    LOS_PerfStop();
    bareperf_losses(&losses);
    assert_int_equal(losses.produced - losses.lost, BAREPERF_MAPPINGS ? 1278 : 5115);
    assert_int_equal(notifications, 1);
    assert_non_null(strstr(machine.console, " of 6000\n"));
}

TEST(a_start_with_a_full_buffer_owes_its_header_to_the_first_sample)
{
    use_buffer_of(128);
    start(timer_sampling(PERF_RECORD_TID), NULL);
    for (int i = 0; i < 40; i++)
        tick_at(PC);
    bareperf_stop();
    assert_int_equal(bareperf_start(5), LOS_OK);
    drain();
    capture.size = 0;
    tick_at(PC);
    assert_capture(MAGIC, 1, 20, PERF_RECORD_TID, 5, 0);
}

TEST(what_the_format_cannot_hold_is_refused)
{
    static const struct bareperf_extras cases[] = {
        {.flags = BAREPERF_TIMELINE},
        {.depth = PERF_MAX_CALLCHAIN_DEPTH + 1},
        {.buffer_mode = BAREPERF_KEEP_NEWEST},
        {.flags = BAREPERF_MIXED_TYPES, .types = {PERF_EVENT_TYPE_HW, PERF_EVENT_TYPE_SW}},
    };
    PerfConfigAttr attr = sampling(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, 1000, 0);

    add_event(&attr, 1, 1000);
    assert_int_equal(LOS_PerfConfig(&attr), LOS_OK);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(bareperf_configure(&attr, &cases[i]), REFUSED);
}

static uint64_t seed = 1;
static uint32_t produced;

static void interrupt_at_random(void)
{
    if (produced < MAX_SCENES / 2 && random_under(&seed, 400) == 0) {
        machine.at_each_step = NULL;
        sample_scene(1, produced++);
        machine.at_each_step = interrupt_at_random;
    }
}

TEST(nested_writers_and_every_read_size_keep_the_books)
{
    static struct delivery delivery;
    struct bareperf_losses losses;

    use_buffer_of(1001);
    start(timer_sampling(STACK_FIELDS), NULL);
    machine.at_each_step = interrupt_at_random;
    for (uint32_t size = 1; size <= 1100; size++) {
        for (int i = 0; i < 4; i++)
            sample_scene(0, produced++);
        read_once(size);
    }
    machine.at_each_step = NULL;
    drain();
    check_scenes(&delivery);
    bareperf_losses(&losses);
    assert_true(losses.lost > 0 && delivery.totals.samples > 1000);
    assert_int_equal(losses.produced, produced);
    assert_int_equal(delivery.totals.samples + losses.lost, produced);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_section_is_a_header_and_samples_with_the_process_third),
        cmocka_unit_test(unknown_bits_stay_in_the_header_and_an_empty_mask_gives_empty_samples),
        cmocka_unit_test(a_chain_does_not_bring_the_ip_with_it),
        cmocka_unit_test(a_link_register_that_nothing_vouches_for_is_no_caller),
        cmocka_unit_test(each_kind_of_event_has_its_type_id_and_period_and_counting_writes_nothing),
#if BAREPERF_MAPPINGS
        cmocka_unit_test(a_path_is_padded_to_words_with_no_terminator_and_cut_at_31),
#endif
        cmocka_unit_test(the_buffer_holds_as_many_samples_as_in_liteos_and_notifies_once),
        cmocka_unit_test(a_start_with_a_full_buffer_owes_its_header_to_the_first_sample),
        cmocka_unit_test(what_the_format_cannot_hold_is_refused),
        cmocka_unit_test(nested_writers_and_every_read_size_keep_the_books),
    };
    return run_each_from_boot(tests, COUNT_OF(tests));
}
