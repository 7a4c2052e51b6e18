/* One test for each defect in the core of LiteOS-A's perf. See docs/from-liteos-perf.md. */
#include "pmu_model.h"
#include "scenes.h"

#include <string.h>

#define PC (CODE_START + 0x5000)
#define STACK_FIELDS (PERF_RECORD_IP | PERF_RECORD_CALLCHAIN)

static const uintptr_t callers[] = {CODE_START + 0x300, CODE_START + 0x200};

static PerfConfigAttr cycles_sampling(uint32_t period, uint32_t fields)
{
    return sampling(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, period, fields);
}

static void sample_scenes(uint32_t count)
{
    static uint32_t serial;

    while (count-- > 0)
        sample_scene(0, serial++);
}

TEST(defect_01_the_ip_is_the_interrupted_instruction)
{
    struct bareperf_regs regs = stopped_at(0, PC, NULL, 0);

    regs.lr = callers[0];
    start(cycles_sampling(1000, PERF_RECORD_IP), NULL);
    pmu_run(EVENT_CYCLES, 1000, &regs);
    finish();
    assert_int_equal(sample_at(0)->ip, PC);
}

TEST(defect_04_clang_chains_keep_their_innermost_return_address)
{
    struct bareperf_regs regs = stopped_at(0, PC, callers, COUNT_OF(callers));

    regs.lr = callers[0];
    start(cycles_sampling(1000, STACK_FIELDS), NULL);
    pmu_run(EVENT_CYCLES, 1000, &regs);
    finish();
    assert_chain(sample_at(0), callers, COUNT_OF(callers));
}

TEST(defect_05_a_counter_is_credited_with_every_event)
{
    start(cycles_sampling(256, PERF_RECORD_IP), NULL);
    pmu_count(EVENT_CYCLES, 25700);
    assert_int_equal(finish().samples, 100);
    assert_int_equal(count_of(0), 25700);
}

TEST(defect_06_filters_apply_to_counts)
{
    struct bareperf_extras extras = {
        .flags = BAREPERF_MIXED_TYPES,
        .types = {PERF_EVENT_TYPE_HW, PERF_EVENT_TYPE_TIMED, PERF_EVENT_TYPE_SW}};
    PerfConfigAttr attr = counting(0, PERF_COUNT_HW_CPU_CYCLES, 1000);

    add_event(&attr, PERF_COUNT_CPU_CLOCK, 1000);
    add_event(&attr, PERF_COUNT_SW_MEM_ALLOC, 1);
    attr.taskIds[attr.taskIdsNr++] = 1;
    attr.processIds[attr.processIdsNr++] = 2;
    start(attr, &extras);
    for (uint32_t turn = 0; turn < 12; turn++) {
        switch_to(turn % 2, turn % 3);
        pmu_count(EVENT_CYCLES, 100 + turn);
        tick_at(PC);
        bareperf_hook_alloc(1);
    }
    assert_int_equal(count_of(0), 105 + 111);
    assert_int_equal(count_of(1), 2);
    assert_int_equal(count_of(2), 2);
}

TEST(defect_07_mutex_waits_are_counted)
{
    start(counting(PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MUX_PEND, 1), NULL);
    bareperf_hook_mutex_wait(&machine);
    LOS_PerfStop();
    assert_non_null(strstr(machine.console, "[mux pend] eventType: 0x4 [core 0]: 1\n"));
}

TEST(defect_08_more_events_than_counters_are_refused)
{
    PerfConfigAttr attr = {.eventsCfg.type = PERF_EVENT_TYPE_HW};

    for (uint32_t id = 0; id < PERF_MAX_EVENT; id++) {
        add_event(&attr, id, 1000);
        assert_int_equal(LOS_PerfConfig(&attr), id <= pmu_model.counters ? LOS_OK : REFUSED);
    }
}

TEST(defect_09_a_filter_that_is_too_long_is_refused)
{
    PerfConfigAttr tasks = timer_sampling(0);
    PerfConfigAttr processes = tasks;

    tasks.taskIdsNr = processes.processIdsNr = PERF_MAX_FILTER_TSKS + 1;
    assert_int_equal(LOS_PerfConfig(&tasks), REFUSED);
    assert_int_equal(LOS_PerfConfig(&processes), REFUSED);
}

TEST(defect_10_too_many_events_and_unknown_ids_are_refused)
{
    PerfConfigAttr unknown = counting(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_MAX, 1000);
    PerfConfigAttr many = {.eventsCfg.type = PERF_EVENT_TYPE_HW};

    assert_int_equal(LOS_PerfConfig(&unknown), REFUSED);
    pmu_model.counters = 8;
    for (uint32_t id = 0; id < PERF_MAX_EVENT; id++)
        add_event(&many, id, 1000);
    assert_int_equal(LOS_PerfConfig(&many), LOS_OK);
    many.eventsCfg.eventsNr++;
    assert_int_equal(LOS_PerfConfig(&many), REFUSED);
}

TEST(defect_11_samples_carry_the_timed_period_in_force)
{
    PerfConfigAttr attr = sampling(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, 10, ALL_FIELDS);

    start(attr, NULL);
    assert_int_equal(this_core()->timer_ticks, 1000);
    finish();
    assert_int_equal(record_at(BAREPERF_TAG_EVENT, 0)->numbers[3], 100);

    capture.size = 0;
    machine.timer_hz = 32768;
    start(attr, NULL);
    assert_int_equal(this_core()->timer_ticks, 3);
    finish();
    assert_int_equal(record_at(BAREPERF_TAG_EVENT, 0)->numbers[3], 91);
}

TEST(defect_12_any_bit_of_a_bool_counts)
{
    PerfConfigAttr attr = cycles_sampling(256, PERF_RECORD_IP);

    attr.eventsCfg.predivided = 2;
    attr.needSample = 0x100;
    start(attr, NULL);
    pmu_count(EVENT_CYCLES, 64 * 256);
    assert_int_equal(finish().samples, 1);
}

TEST(defect_13_dropped_samples_are_counted)
{
    use_buffer_of(2048);
    start(timer_sampling(STACK_FIELDS), NULL);
    sample_scenes(1227);
    LOS_PerfStop();
    struct decoded_totals totals = finish();
    assert_true(totals.lost > 0);
    assert_int_equal(totals.samples + totals.lost, 1227);
    assert_non_null(strstr(machine.console, " of 1227\n"));
}

TEST(defect_14_reading_while_it_runs_outlasts_the_buffer)
{
    static struct delivery delivery;

    use_buffer_of(4096);
    start(timer_sampling(STACK_FIELDS), NULL);
    for (int i = 0; i < 2000; i++) {
        sample_scenes(10);
        drain();
    }
    bareperf_stop();
    drain();
    check_scenes(&delivery);
    assert_int_equal(delivery.totals.samples, 20000);
}

TEST(defect_15_a_start_with_a_full_buffer_works)
{
    use_buffer_of(2048);
    start(timer_sampling(STACK_FIELDS), NULL);
    sample_scenes(1000);
    bareperf_stop();
    assert_int_equal(bareperf_start(77), LOS_OK);
    drain();
    capture.size = 0;
    tick_at(PC);
    size_t last = finish().samples - 1;
    assert_int_equal(sample_at(last)->section, 77);
    assert_int_equal(sample_at(last)->ip, PC);
    assert_int_equal(record_at(BAREPERF_TAG_EVENT, 0)->numbers[3], PERIOD_US);
}

TEST(defect_16_a_cut_chain_is_marked_and_a_long_path_keeps_its_end)
{
    static char path[200];
    struct bareperf_mapping mapping = {PC, PC + 2, 0, path};
    uintptr_t deep[PERF_MAX_CALLCHAIN_DEPTH + 1];

    memset(path, 'd', sizeof path);
    memcpy(path + sizeof path - sizeof "/app", "/app", sizeof "/app");
    machine.mappings = &mapping;
    machine.mapping_count = 1;
    for (size_t i = 0; i < COUNT_OF(deep); i++)
        deep[i] = CODE_START + 16 * (i + 1);
    start(timer_sampling(STACK_FIELDS), NULL);
    for (size_t depth = COUNT_OF(deep); depth >= PERF_MAX_CALLCHAIN_DEPTH; depth--) {
        struct bareperf_regs regs = stopped_at(0, PC, deep, depth);
        bareperf_timer_interrupt(&regs, 0);
    }
    finish();
    assert_true(sample_at(0)->cut);
    assert_chain(sample_at(0), deep, PERF_MAX_CALLCHAIN_DEPTH);
    assert_false(sample_at(1)->cut);
    assert_string_equal(record_at(BAREPERF_TAG_MAPPING, 0)->text, path + sizeof path - 1 - 96);
}

static unsigned steps_left;

static void compete_once(void)
{
    if (--steps_left == 0) {
        machine.at_each_step = NULL;
        sample_scene(1, MAX_SCENES - 1 - count_of(0));
    }
}

TEST(defect_17_a_competing_writer_leaves_no_partial_record)
{
    static struct delivery delivery;
    struct bareperf_losses losses;

    start(timer_sampling(ALL_FIELDS), NULL);
    for (unsigned step = 1; step < 100; step++) {
        steps_left = step;
        machine.at_each_step = compete_once;
        sample_scenes(1);
    }
    machine.at_each_step = NULL;
    finish();
    check_scenes(&delivery);
    bareperf_losses(&losses);
    assert_true(losses.lost > 0);
    assert_int_equal(delivery.totals.samples + losses.lost, losses.produced);
}

TEST(defect_18_the_stream_is_framed_and_describes_itself)
{
    start(timer_sampling(PERF_RECORD_IP), NULL);
    finish();
    assert_memory_equal(capture.bytes,
                        "\xF5"
                        "BP\x01",
                        4);
    const uint64_t target[] = {BAREPERF_STREAM_ARCH_OTHER, BAREPERF_CPUS, machine.time_hz, 1};
    assert_memory_equal(record_at(BAREPERF_TAG_TARGET, 0)->numbers, target, sizeof target);
    assert_string_equal(record_at(BAREPERF_TAG_TARGET, 0)->text, BUILD_ID);
    assert_int_equal(record_at(BAREPERF_TAG_CONTEXT, 0)->flags,
                     BAREPERF_CONTEXT_START | (sizeof(uintptr_t) == 8 ? BAREPERF_CONTEXT_WIDE : 0));
}

TEST(defect_19_the_caller_can_supply_the_buffer)
{
    static uint32_t own[16 * BAREPERF_BUFFER_SIZE / 4];

    assert_int_equal(LOS_PerfInit(own, sizeof own), LOS_OK);
    start(timer_sampling(STACK_FIELDS), NULL);
    sample_scenes(3000);
    assert_int_equal(finish().samples, 3000);
    assert_true(capture.size > BAREPERF_BUFFER_SIZE);
}

TEST(defect_20_kinds_of_event_mix_in_one_run)
{
    struct bareperf_extras extras = {.flags = BAREPERF_MIXED_TYPES,
                                     .types = {PERF_EVENT_TYPE_HW, PERF_EVENT_TYPE_TIMED,
                                               PERF_EVENT_TYPE_SW, PERF_EVENT_TYPE_RAW}};
    PerfConfigAttr attr = cycles_sampling(1000, PERF_RECORD_IP);

    add_event(&attr, PERF_COUNT_CPU_CLOCK, 1000);
    add_event(&attr, PERF_COUNT_SW_MEM_ALLOC, 1);
    add_event(&attr, 0x60, 1000);
    start(attr, &extras);
    pmu_count(EVENT_CYCLES, 1000);
    tick_at(PC);
    bareperf_hook_alloc(1);
    pmu_count(0x60, 1000);
    assert_int_equal(finish().samples, 4);
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(sample_at(i)->event, i);
        assert_int_equal(record_at(BAREPERF_TAG_EVENT, i)->numbers[1], extras.types[i]);
    }
}

TEST(defect_21_a_call_returns_the_counts_even_while_running)
{
    start(counting(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_INSTRUCTIONS, 1000), NULL);
    for (this_cpu = 0; this_cpu < BAREPERF_CPUS; this_cpu++)
        pmu_count(EVENT_INSTRUCTIONS, 21);
    this_cpu = 0;
    assert_int_equal(count_of(0), 21 * BAREPERF_CPUS);
    assert_int_equal(bareperf_stop(), LOS_OK);
    assert_string_equal(machine.console, "");
}

TEST(defect_24_the_notify_hook_fires_once_for_each_crossing)
{
    LOS_PerfNotifyHookReg(count_notification);
    start(timer_sampling(STACK_FIELDS), NULL);
    while (notifications == 0)
        sample_scenes(1);
    drain();
    assert_in_range(capture.size * BAREPERF_CPUS * 100 / BAREPERF_BUFFER_SIZE, 35, 50);
    assert_int_equal(notifications, 1);
    for (unsigned crossing = 2; crossing <= 4; crossing++) {
        sample_scenes(3000);
        assert_int_equal(notifications, crossing);
        drain();
    }
}

TEST(defect_26_a_sample_prints_nothing_and_no_buffer_is_cleared)
{
    static uint8_t own[8192];
    size_t touched = 0;

    memset(own, 0xA5, sizeof own);
    assert_int_equal(LOS_PerfInit(own, sizeof own), LOS_OK);
    start(timer_sampling(ALL_FIELDS), NULL);
    sample_scenes(1);
    finish();
    for (size_t i = 0; i < sizeof own; i++)
        touched += own[i] != 0xA5;
    assert_in_range(touched, 1, 512);
    assert_string_equal(machine.console, "");
}

TEST(defect_27_a_raw_event_outside_the_table_prints_as_unknown)
{
    PerfConfigAttr attr = counting(PERF_EVENT_TYPE_RAW, 0x60, 1000);

    add_event(&attr, 0x03, 1000);
    start(attr, NULL);
    LOS_PerfStop();
    assert_non_null(strstr(machine.console, "[unknown] eventType: 0x60 [core 0]: 0\n"));
    assert_non_null(strstr(machine.console, "[dcache-misses] eventType: 0x3 [core 0]: 0\n"));
}

/* Each core has its own timer, so a tick needs no message. test_options.py shows that the library
 * calls no allocator. */
TEST(defect_28_every_core_has_acted_when_start_and_stop_return)
{
    start(timer_sampling(PERF_RECORD_IP), NULL);
    for (size_t cpu = 0; cpu < BAREPERF_CPUS; cpu++)
        assert_int_equal(machine.cores[cpu].timer_ticks, 10000);
    LOS_PerfStop();
    for (size_t cpu = 0; cpu < BAREPERF_CPUS; cpu++)
        assert_int_equal(machine.cores[cpu].timer_ticks, 0);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(defect_01_the_ip_is_the_interrupted_instruction),
        cmocka_unit_test(defect_04_clang_chains_keep_their_innermost_return_address),
        cmocka_unit_test(defect_05_a_counter_is_credited_with_every_event),
        cmocka_unit_test(defect_06_filters_apply_to_counts),
        cmocka_unit_test(defect_07_mutex_waits_are_counted),
        cmocka_unit_test(defect_08_more_events_than_counters_are_refused),
        cmocka_unit_test(defect_09_a_filter_that_is_too_long_is_refused),
        cmocka_unit_test(defect_10_too_many_events_and_unknown_ids_are_refused),
        cmocka_unit_test(defect_11_samples_carry_the_timed_period_in_force),
        cmocka_unit_test(defect_12_any_bit_of_a_bool_counts),
        cmocka_unit_test(defect_13_dropped_samples_are_counted),
        cmocka_unit_test(defect_14_reading_while_it_runs_outlasts_the_buffer),
        cmocka_unit_test(defect_15_a_start_with_a_full_buffer_works),
        cmocka_unit_test(defect_16_a_cut_chain_is_marked_and_a_long_path_keeps_its_end),
        cmocka_unit_test(defect_17_a_competing_writer_leaves_no_partial_record),
        cmocka_unit_test(defect_18_the_stream_is_framed_and_describes_itself),
        cmocka_unit_test(defect_19_the_caller_can_supply_the_buffer),
        cmocka_unit_test(defect_20_kinds_of_event_mix_in_one_run),
        cmocka_unit_test(defect_21_a_call_returns_the_counts_even_while_running),
        cmocka_unit_test(defect_24_the_notify_hook_fires_once_for_each_crossing),
        cmocka_unit_test(defect_26_a_sample_prints_nothing_and_no_buffer_is_cleared),
        cmocka_unit_test(defect_27_a_raw_event_outside_the_table_prints_as_unknown),
        cmocka_unit_test(defect_28_every_core_has_acted_when_start_and_stop_return),
    };
    return run_each_from_boot(tests, COUNT_OF(tests));
}
