/* The ARMv7-A driver at register level, for all that QEMU does not count. */
#include "measuring.h"
#include "pmu_model.h"

#include <string.h>

static const struct pmu *const pmu = &pmu_model.cores[0];

static uint32_t configure_raw(uint32_t count, bool with_cycles)
{
    PerfConfigAttr attr = {.eventsCfg.type = PERF_EVENT_TYPE_RAW};

    for (uint32_t i = 0; i < count; i++)
        add_event(&attr, 0x40 + i, 1000);
    if (with_cycles)
        add_event(&attr, 0xFF, 1000);
    return LOS_PerfConfig(&attr);
}

TEST(each_event_is_counted_and_sampled_under_the_code_of_the_manual)
{
    static const struct {
        uint32_t id, code;
    } events[] = {
        {PERF_COUNT_HW_INSTRUCTIONS, 0x08},        /* INST_RETIRED */
        {PERF_COUNT_HW_DCACHE_REFERENCES, 0x04},   /* L1D_CACHE */
        {PERF_COUNT_HW_DCACHE_MISSES, 0x03},       /* L1D_CACHE_REFILL */
        {PERF_COUNT_HW_ICACHE_REFERENCES, 0x14},   /* L1I_CACHE */
        {PERF_COUNT_HW_ICACHE_MISSES, 0x01},       /* L1I_CACHE_REFILL */
        {PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 0x0C}, /* PC_WRITE_RETIRED */
        {PERF_COUNT_HW_BRANCH_MISSES, 0x10},       /* BR_MIS_PRED */
    };

    for (size_t i = 0; i < 2 * COUNT_OF(events); i++) {
        PerfConfigAttr attr = sampling(PERF_EVENT_TYPE_HW, events[i / 2].id, 1000, PERF_RECORD_IP);
        attr.needSample = i % 2;
        capture.size = 0;
        start(attr, NULL);
        assert_int_equal(pmu->types[0], events[i / 2].code);
        assert_int_equal(pmu->enabled, 1);
        for (uint32_t code = 0; code <= 0x1D; code++)
            pmu_count(code, 3000 + code);
        assert_int_equal(finish().samples, attr.needSample ? 3 : 0);
        assert_int_equal(count_of(0), 3000 + events[i / 2].code);
    }
}

/* The code that a counter is given for the event, or 0 if the event is refused. */
static uint32_t code_for(uint32_t type, uint32_t id)
{
    if (!bareperf_supports(type, id))
        return 0;
    start(counting(type, id, 1000), NULL);
    bareperf_stop();
    return pmu->types[0];
}

TEST(each_core_gets_an_event_that_it_has_or_a_refusal)
{
    static const struct {
        uint32_t midr, version;
        uint64_t events;
        uint32_t instructions, icache, branches, raw_0x08, raw_0x21;
    } cores[] = {
        {0x410FC075, 2, 0, 0x08, 0x14, 0x0C, 0x08, 0},              /* A7 */
        {0x413FC082, 0, 0, 0x08, 0x50, 0x0C, 0x08, 0},              /* A8 */
        {0x414FC091, 0, 0, 0x68, 0, 0x0C, 0, 0},                    /* A9 */
        {0x412FC0F1, 2, 0, 0x08, 0x14, 0x76, 0x08, 0},              /* A15 */
        {0x410FC0E1, 2, 0x3FFF0F3F, 0x08, 0x14, 0x76, 0x08, 0},     /* A17 */
        {0x510F0090, 0, 0, 0x08, 0, 0x0C, 0x08, 0},                 /* another maker's */
        {0x510FC090, 2, 0x00071018, 0, 0, 0x0C, 0, 0},              /* likewise, with a list */
        {0x410FD0B0, 4, 0x27FFF0F3F, 0x08, 0x14, 0x21, 0x08, 0x21}, /* ARMv8 */
    };

    for (size_t i = 0; i < COUNT_OF(cores); i++) {
        pmu_model.midr = cores[i].midr;
        pmu_model.version = cores[i].version;
        pmu_model.events = cores[i].events;
        assert_int_equal(code_for(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_INSTRUCTIONS),
                         cores[i].instructions);
        assert_int_equal(code_for(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_ICACHE_REFERENCES),
                         cores[i].icache);
        assert_int_equal(code_for(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_BRANCH_INSTRUCTIONS),
                         cores[i].branches);
        assert_int_equal(code_for(PERF_EVENT_TYPE_RAW, 0x08), cores[i].raw_0x08);
        assert_int_equal(code_for(PERF_EVENT_TYPE_RAW, 0x21), cores[i].raw_0x21);
    }
}

TEST(cycles_use_the_cycle_counter_and_overflow_after_one_period)
{
    start(sampling(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, 1000, PERF_RECORD_IP), NULL);
    assert_int_equal(pmu->enabled, 1U << CYCLE_COUNTER);
    assert_true(pmu->interrupts >> CYCLE_COUNTER);
    assert_int_equal(pmu->counts[CYCLE_COUNTER], 0U - 1000);
    assert_int_equal(pmu->control, PMCR_ENABLE);
    bareperf_stop();
    assert_int_equal(pmu->enabled, 0);
}

TEST(a_raw_code_has_eight_bits)
{
    start(counting(PERF_EVENT_TYPE_RAW, 0xC9, 1000), NULL);
    pmu_count(0xC9, 42);
    assert_int_equal(pmu->types[0], 0xC9);
    assert_int_equal(count_of(0), 42);
    assert_false(bareperf_supports(PERF_EVENT_TYPE_RAW, 0x100));
    assert_false(bareperf_supports(PERF_EVENT_TYPE_RAW, UINT32_MAX));
}

TEST(the_prescaler_divides_cycles_alone_and_only_when_asked)
{
    PerfConfigAttr attr = sampling(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, 256, 0);

    add_event(&attr, PERF_COUNT_HW_INSTRUCTIONS, 100000);
    attr.eventsCfg.predivided = TRUE;
    start(attr, NULL);
    assert_int_equal(pmu->control, PMCR_ENABLE | PMCR_DIVIDE);
    pmu_count(EVENT_CYCLES, 64000);
    pmu_count(EVENT_INSTRUCTIONS, 64000);
    assert_int_equal(finish().samples, 1000 / 256);
    assert_int_equal(count_of(0), 64000);
    assert_int_equal(count_of(1), 64000);
    assert_true(record_at(BAREPERF_TAG_EVENT, 0)->numbers[4] & BAREPERF_EVENT_DIVIDED);
    assert_false(record_at(BAREPERF_TAG_EVENT, 1)->numbers[4] & BAREPERF_EVENT_DIVIDED);

    attr.eventsCfg.predivided = FALSE;
    start(attr, NULL);
    assert_int_equal(pmu->control, PMCR_ENABLE);
}

TEST(every_way_of_reading_a_prescaled_count_gives_cycles)
{
    struct bareperf_task_counts row;
    struct bareperf_extras extras = {
        .flags = BAREPERF_SAVE_COUNTS, .task_counts = &row, .task_counts_nr = 1};
    PerfConfigAttr attr = counting(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, 65535);

    attr.eventsCfg.predivided = TRUE;
    start(attr, &extras);
    pmu_count(EVENT_CYCLES, 64000);
    assert_int_equal(count_of(0), 64000);
    LOS_PerfStop();
    finish();
    assert_non_null(strstr(machine.console, "[cycles] eventType: 0xff [core 0]: 64000\n"));
    assert_int_equal(row.counts[0], 64000);
    /* The stream says that its counts are divided, and leaves the rest to its reader. */
    assert_int_equal(record_at(BAREPERF_TAG_COUNT, 0)->numbers[1], 1000);
    assert_int_equal(record_at(BAREPERF_TAG_TASK_COUNT, 0)->numbers[1], 1000);
}

TEST(as_many_events_fit_as_pmcr_says_and_cycles_besides)
{
    for (pmu_model.counters = 0; pmu_model.counters < PERF_MAX_EVENT; pmu_model.counters++) {
        assert_int_equal(configure_raw(pmu_model.counters, true), LOS_OK);
        assert_int_equal(configure_raw(pmu_model.counters + 1, false), REFUSED);
    }
}

TEST(there_is_one_cycle_counter)
{
    PerfConfigAttr attr = counting(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, 1000);

    add_event(&attr, PERF_COUNT_HW_CPU_CYCLES, 2000);
    assert_int_equal(LOS_PerfConfig(&attr), REFUSED);
}

TEST(counters_that_are_forbidden_to_count_are_refused)
{
    pmu_model.prohibited = true;
    assert_false(bareperf_supports(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_INSTRUCTIONS));
    assert_true(bareperf_supports(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES));
}

TEST(asking_about_an_event_does_not_disturb_a_run)
{
    start(counting(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_INSTRUCTIONS, 1000), NULL);
    pmu_count(EVENT_INSTRUCTIONS, 10);
    assert_true(bareperf_supports(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_BRANCH_MISSES));
    pmu_count(EVENT_INSTRUCTIONS, 10);
    assert_int_equal(count_of(0), 20);
}

TEST(a_stale_overflow_or_a_stray_interrupt_makes_no_sample)
{
    struct bareperf_regs regs = stopped_at(0, CODE_START, NULL, 0);

    bareperf_pmu_interrupt(&regs);
    pmu_model.cores[0].overflows = 1U << CYCLE_COUNTER;
    start(sampling(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, 1000, PERF_RECORD_IP), NULL);
    assert_int_equal(pmu->overflows, 0);
    pmu_count(EVENT_CYCLES, 600);
    bareperf_pmu_interrupt(&regs);
    pmu_count(EVENT_CYCLES, 1399);
    assert_int_equal(finish().samples, 1);
    assert_int_equal(count_of(0), 1999);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_event_is_counted_and_sampled_under_the_code_of_the_manual),
        cmocka_unit_test(each_core_gets_an_event_that_it_has_or_a_refusal),
        cmocka_unit_test(cycles_use_the_cycle_counter_and_overflow_after_one_period),
        cmocka_unit_test(a_raw_code_has_eight_bits),
        cmocka_unit_test(the_prescaler_divides_cycles_alone_and_only_when_asked),
        cmocka_unit_test(every_way_of_reading_a_prescaled_count_gives_cycles),
        cmocka_unit_test(as_many_events_fit_as_pmcr_says_and_cycles_besides),
        cmocka_unit_test(there_is_one_cycle_counter),
        cmocka_unit_test(counters_that_are_forbidden_to_count_are_refused),
        cmocka_unit_test(asking_about_an_event_does_not_disturb_a_run),
        cmocka_unit_test(a_stale_overflow_or_a_stray_interrupt_makes_no_sample),
    };
    return run_each_from_boot(tests, COUNT_OF(tests));
}
