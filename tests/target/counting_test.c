/* Counting mode: each kind of event, what stop prints, and counts by core and by task. */
#include "measuring.h"
#include "pmu_model.h"

#include <string.h>

static void allocate_times(unsigned count)
{
    while (count-- > 0)
        bareperf_hook_alloc(16);
}

static PerfConfigAttr counting_allocations(void)
{
    return counting(PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MEM_ALLOC, 1);
}

TEST(stop_prints_the_counts_as_liteos_does)
{
    PerfConfigAttr attr = counting(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, 0xFFFF);

    add_event(&attr, PERF_COUNT_HW_INSTRUCTIONS, 0xFFFF);
    start(attr, NULL);
    pmu_count(EVENT_CYCLES, 20000000000);
    pmu_count(EVENT_INSTRUCTIONS, 7);
    this_cpu = 1;
    pmu_count(EVENT_CYCLES, 12);
    machine.time += 2010261;
    LOS_PerfStop();
    assert_string_equal(machine.console, "[cycles] eventType: 0xff [core 0]: 20000000000\n"
                                         "[cycles] eventType: 0xff [core 1]: 12\n"
                                         "[instructions] eventType: 0x8 [core 0]: 7\n"
                                         "[instructions] eventType: 0x8 [core 1]: 0\n"
                                         "time used: 2.010261(s)\n");
    assert_int_equal(read_once(100), 0);
}

TEST(a_cycle_counter_that_stands_still_is_named)
{
    start(counting(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, 0xFFFF), NULL);
    LOS_PerfStop();
    assert_non_null(strstr(machine.console, "the cycle counter is not running\n"));
}

TEST(events_have_the_names_that_liteos_prints)
{
    static const char *const hardware[] = {"cycles",        "instructions",    "dcache",
                                           "dcache-misses", "icache",          "icache-misses",
                                           "branches",      "branches-misses", "unknown"};
    static const char *const software[] = {"unknown",   "task switch", "irq response",
                                           "mem alloc", "mux pend",    "unknown"};

    for (uint32_t id = 0; id < COUNT_OF(hardware); id++)
        assert_string_equal(bareperf_event_name(PERF_EVENT_TYPE_HW, id), hardware[id]);
    for (uint32_t id = 0; id < COUNT_OF(software); id++)
        assert_string_equal(bareperf_event_name(PERF_EVENT_TYPE_SW, id), software[id]);
    assert_string_equal(bareperf_event_name(PERF_EVENT_TYPE_TIMED, 0), "timed");
    assert_string_equal(bareperf_event_name(PERF_EVENT_TYPE_TIMED, 1), "unknown");
}

TEST(each_software_event_has_its_own_count)
{
    struct bareperf_extras extras = {.names[4] = "packets"};
    PerfConfigAttr attr = counting(PERF_EVENT_TYPE_SW, PERF_COUNT_SW_TASK_SWITCH, 1);
    const uint32_t ids[] = {PERF_COUNT_SW_TASK_SWITCH, PERF_COUNT_SW_IRQ_RESPONSE,
                            PERF_COUNT_SW_MEM_ALLOC, PERF_COUNT_SW_MUX_PEND,
                            BAREPERF_USER_EVENT(7)};

    for (size_t i = 1; i < COUNT_OF(ids); i++)
        add_event(&attr, ids[i], 1000);
    start(attr, &extras);
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        for (size_t times = 0; times <= i; times++)
            bareperf_event(ids[i], 0);
    }
    LOS_PerfStop();
    for (uint32_t i = 0; i < COUNT_OF(ids); i++)
        assert_int_equal(count_of(i), i + 1);
    assert_non_null(strstr(machine.console, "[packets] eventType: 0xf [core 0]: 5\n"));
}

TEST(an_event_that_is_not_measured_counts_nothing)
{
    struct bareperf_extras extras = {.flags = BAREPERF_TIMELINE};

    start(counting_allocations(), &extras);
    for (uint32_t id = 0; id < 300; id++) {
        if (id != PERF_COUNT_SW_MEM_ALLOC)
            bareperf_event(id, 0);
    }
    assert_int_equal(count_of(0), 0);
}

TEST(the_timer_counts_periods)
{
    start(counting(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, 250), NULL);
    assert_int_equal(this_core()->timer_ticks, 2500);
    for (int i = 0; i < 9; i++)
        tick_at(CODE_START);
    LOS_PerfStop();
    assert_non_null(strstr(machine.console, "[timed] eventType: 0x0 [core 0]: 9\n"));
    assert_int_equal(read_once(100), 0);
}

TEST(counts_run_from_a_start_to_its_stop)
{
    allocate_times(1);
    start(counting_allocations(), NULL);
    allocate_times(4);
    bareperf_stop();
    allocate_times(1);
    assert_int_equal(count_of(0), 4);
    assert_int_equal(bareperf_start(0), LOS_OK);
    assert_int_equal(count_of(0), 0);
}

TEST(a_new_configuration_does_not_inherit_the_last_counts)
{
    PerfConfigAttr cycles = counting(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, 1000);

    start(counting_allocations(), NULL);
    allocate_times(4);
    bareperf_stop();
    assert_int_equal(LOS_PerfConfig(&cycles), LOS_OK);
    assert_int_equal(count_of(0), 0);
}

TEST(counts_are_read_by_core)
{
    uint64_t count = 0;

    start(counting_allocations(), NULL);
    allocate_times(2);
    this_cpu = 1;
    allocate_times(5);
    assert_int_equal(count_of(0), 7);
    assert_int_equal(bareperf_count(0, 1, &count), LOS_OK);
    assert_int_equal(count, 5);
    assert_int_equal(bareperf_count(0, BAREPERF_CPUS, &count), REFUSED);
    assert_int_equal(bareperf_count(1, 0, &count), REFUSED);
    assert_int_equal(bareperf_count(0, 0, NULL), LOS_ERRNO_PERF_CONFIG_NULL);
}

static void work_as(uint32_t cpu, uint32_t task, unsigned amount)
{
    this_cpu = cpu;
    switch_to(task, 0);
    allocate_times(amount);
    pmu_count(EVENT_INSTRUCTIONS, 1000ULL * amount);
}

TEST(each_task_has_its_counts_over_all_cores_in_the_table_and_the_stream)
{
    struct bareperf_task_counts rows[3];
    struct bareperf_extras extras = {.flags = BAREPERF_MIXED_TYPES | BAREPERF_SAVE_COUNTS,
                                     .types = {PERF_EVENT_TYPE_SW, PERF_EVENT_TYPE_HW},
                                     .task_counts = rows,
                                     .task_counts_nr = COUNT_OF(rows)};
    PerfConfigAttr attr = counting_allocations();

    add_event(&attr, PERF_COUNT_HW_INSTRUCTIONS, 1000);
    memset(rows, 0xA5, sizeof rows);
    for (int run = 0; run < 2; run++) {
        machine.cores[0].task = 0;
        machine.cores[1].task = 1;
        capture.size = 0;
        start(attr, &extras);
        work_as(0, 7, 3);
        work_as(0, 0, 1);
        work_as(1, 7, 4);
        work_as(1, 8, 10); /* finds the table full */
        finish();
        assert_int_equal(count_of(0), 18);
        assert_true(rows[2].used && rows[2].task == 7);
        assert_int_equal(rows[2].counts[0], 7);
        assert_int_equal(rows[2].counts[1], 7000);
        assert_int_equal(rows[0].counts[1], 1000);
        assert_int_equal(rows[1].counts[1], 0);
    }
    const uint64_t task_count[] = {1, 7000, 0, 7};
    assert_int_equal(records_of(BAREPERF_TAG_TASK_COUNT), 6);
    assert_memory_equal(record_at(BAREPERF_TAG_TASK_COUNT, 5)->numbers, task_count,
                        sizeof task_count);
    for (size_t i = 0; i < 4; i++) {
        const struct decoded *record = record_at(BAREPERF_TAG_COUNT, i);
        assert_int_equal(record->numbers[1],
                         (record->cpu == 0 ? 4 : 14) * (record->numbers[0] == 0 ? 1 : 1000));
    }
}

TEST(elapsed_time_runs_from_start_to_now_or_to_stop)
{
    machine.time_hz = 62500000;
    machine.time = 1ULL << 50;
    start(counting_allocations(), NULL);
    machine.time += 125;
    assert_int_equal(bareperf_elapsed_us(), 2);
    machine.time += 62500000ULL * 86400 * 365;
    bareperf_stop();
    machine.time += 1000;
    assert_int_equal(bareperf_elapsed_us(), 1000000ULL * 86400 * 365 + 2);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(stop_prints_the_counts_as_liteos_does),
        cmocka_unit_test(a_cycle_counter_that_stands_still_is_named),
        cmocka_unit_test(events_have_the_names_that_liteos_prints),
        cmocka_unit_test(each_software_event_has_its_own_count),
        cmocka_unit_test(an_event_that_is_not_measured_counts_nothing),
        cmocka_unit_test(the_timer_counts_periods),
        cmocka_unit_test(counts_run_from_a_start_to_its_stop),
        cmocka_unit_test(a_new_configuration_does_not_inherit_the_last_counts),
        cmocka_unit_test(counts_are_read_by_core),
        cmocka_unit_test(each_task_has_its_counts_over_all_cores_in_the_table_and_the_stream),
        cmocka_unit_test(elapsed_time_runs_from_start_to_now_or_to_stop),
    };
    return run_each_from_boot(tests, COUNT_OF(tests));
}
