/* Sampling mode: the fields, sections, filters, and each kind of event. */
#include "measuring.h"
#include "pmu_model.h"

#define PC (CODE_START + 0x5000)
#define STACK_FIELDS (PERF_RECORD_IP | PERF_RECORD_CALLCHAIN)

static const uintptr_t callers[] = {CODE_START + 0x300, CODE_START + 0x200, CODE_START + 0x100};

static void tick_in(struct bareperf_regs regs)
{
    bareperf_timer_interrupt(&regs, 0);
}

static struct bareperf_regs usual_place(void)
{
    return stopped_at(0, PC, callers, COUNT_OF(callers));
}

TEST(a_sample_has_all_eight_fields)
{
    start(timer_sampling(ALL_FIELDS), NULL);
    this_cpu = 1;
    switch_to(7, 3);
    machine.time = 0x123456789A;
    tick_in(usual_place());
    finish();

    const struct decoded *sample = sample_at(0);
    const struct decoded *event = record_at(BAREPERF_TAG_EVENT, 0);
    assert_int_equal(sample->cpu, 1);
    assert_int_equal(sample->task, 7);
    assert_int_equal(sample->process, 3);
    assert_int_equal(sample->event, event->numbers[0]);
    assert_int_equal(event->numbers[1], PERF_EVENT_TYPE_TIMED);
    assert_int_equal(event->numbers[3], PERIOD_US);
    assert_int_equal(sample->time, 0x123456789A);
    assert_int_equal(sample->ip, PC);
    assert_chain(sample, callers, COUNT_OF(callers));
}

TEST(every_mask_gives_the_fields_that_it_asks_for)
{
    for (uint32_t mask = 0; mask <= ALL_FIELDS; mask++) {
        capture.size = 0;
        start(timer_sampling(mask), NULL);
        switch_to(mask + 1, mask + 2);
        uint64_t started = machine.time;
        machine.time += 500;
        tick_in(usual_place());
        assert_int_equal(finish().samples, 1);

        const struct decoded *sample = sample_at(0);
        bool has_ip = (mask & STACK_FIELDS) != 0; /* and an address means little with no process */
        assert_int_equal(sample->task, mask & PERF_RECORD_TID ? mask + 1 : 0);
        assert_int_equal(sample->process, has_ip || mask & PERF_RECORD_PID ? mask + 2 : 0);
        assert_int_equal(sample->time, mask & PERF_RECORD_TIMESTAMP ? machine.time : started);
        assert_int_equal(sample->ip, has_ip ? PC : 0);
        assert_chain(sample, callers, mask & PERF_RECORD_CALLCHAIN ? COUNT_OF(callers) : 0);
    }
}

TEST(times_survive_long_pauses_and_a_clock_that_steps_back)
{
    static const uint64_t times[] = {1, 0x3FFFFFFF, 0x40000001, 0x80000001, 1ULL << 40, 5, 5, 6};

    start(timer_sampling(PERF_RECORD_TIMESTAMP), NULL);
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        machine.time = times[i];
        tick_at(PC);
    }
    finish();
    for (size_t i = 0; i < COUNT_OF(times); i++)
        assert_int_equal(sample_at(i)->time, times[i]);
}

TEST(each_start_makes_a_section_and_leaves_unread_data)
{
    static const uint32_t sections[] = {5, 0xEFEFEF00, 5, UINT32_MAX};
    PerfConfigAttr attr = timer_sampling(PERF_RECORD_IP);

    assert_int_equal(LOS_PerfConfig(&attr), LOS_OK);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        LOS_PerfStart(sections[i]);
        tick_at(PC + 2 * i);
        LOS_PerfStop();
        tick_at(PC);
    }
    assert_int_equal(finish().samples, COUNT_OF(sections));
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        assert_int_equal(sample_at(i)->section, sections[i]);
        assert_int_equal(sample_at(i)->run, i + 1);
        assert_int_equal(sample_at(i)->ip, PC + 2 * i);
    }
}

TEST(a_sample_must_pass_both_filters)
{
    PerfConfigAttr attr = timer_sampling(PERF_RECORD_TID | PERF_RECORD_PID);
    struct bareperf_losses losses;

    for (uint32_t i = 0; i < PERF_MAX_FILTER_TSKS; i++)
        attr.taskIds[attr.taskIdsNr++] = 100 + i;
    attr.processIds[attr.processIdsNr++] = 2;
    start(attr, NULL);
    tick_at(PC);
    for (uint32_t task = 99; task <= 132; task++) {
        for (uint32_t process = 1; process <= 3; process++) {
            switch_to(task, process);
            tick_at(PC);
        }
    }
    assert_int_equal(finish().samples, PERF_MAX_FILTER_TSKS);
    for (uint32_t i = 0; i < PERF_MAX_FILTER_TSKS; i++) {
        assert_int_equal(sample_at(i)->task, 100 + i);
        assert_int_equal(sample_at(i)->process, 2);
    }
    bareperf_losses(&losses);
    assert_int_equal(losses.produced, PERF_MAX_FILTER_TSKS);
}

TEST(a_filter_holds_when_samples_do_not_name_their_task)
{
    PerfConfigAttr attr = timer_sampling(0);

    attr.taskIdsNr = 1;
    start(attr, NULL);
    tick_at(PC);
    switch_to(1, 0);
    tick_at(PC);
    assert_int_equal(finish().samples, 1);
}

TEST(tasks_are_named_once_and_again_after_a_rename)
{
    start(timer_sampling(PERF_RECORD_TID), NULL);
    for (int i = 0; i < 3; i++) {
        switch_to(IDLE_TASK, 0);
        tick_at(PC);
    }
    machine.task_prefix = "a name of more than twenty-four bytes";
    bareperf_names_changed();
    switch_to(IDLE_TASK, 0);
    tick_at(PC);
    finish();
    assert_string_equal(record_at(BAREPERF_TAG_TASK_NAME, 0)->text, "task0");
    assert_string_equal(record_at(BAREPERF_TAG_TASK_NAME, 1)->text, "task99");
    assert_int_equal(record_at(BAREPERF_TAG_TASK_NAME, 1)->numbers[1], BAREPERF_TASK_IDLE);
    assert_string_equal(record_at(BAREPERF_TAG_TASK_NAME, 2)->text, "a name of more than twen");
}

TEST(software_samples_carry_their_value_task_and_callers)
{
    struct bareperf_extras extras = {.names[4] = "packet"};
    PerfConfigAttr attr = sampling(PERF_EVENT_TYPE_SW, PERF_COUNT_SW_TASK_SWITCH, 1, ALL_FIELDS);
    const uintptr_t values[] = {8, 40, 512, (uintptr_t)&attr, UINTPTR_MAX};

    for (uint32_t id = PERF_COUNT_SW_IRQ_RESPONSE; id < PERF_COUNT_SW_MAX; id++)
        add_event(&attr, id, 1);
    add_event(&attr, BAREPERF_USER_EVENT(2), 1);
    start(attr, &extras);
    this_core()->hook_caller = usual_place();
    this_core()->irq = BAREPERF_IN_IRQ(40);
    switch_to(8, 0);
    bareperf_hook_irq_enter(40);
    this_core()->irq = BAREPERF_IN_TASK;
    bareperf_hook_alloc(512);
    bareperf_hook_mutex_wait(&attr);
    bareperf_event(BAREPERF_USER_EVENT(2), UINTPTR_MAX);
    assert_int_equal(finish().samples, COUNT_OF(values));
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        assert_int_equal(sample_at(i)->event, i);
        assert_int_equal(sample_at(i)->value, values[i]);
        assert_int_equal(sample_at(i)->task, i == 0 ? 0 : 8); /* a switch is the outgoing task's */
        assert_int_equal(sample_at(i)->irq, i == 1 ? BAREPERF_IN_IRQ(40) : BAREPERF_IN_TASK);
        assert_chain(sample_at(i), callers, COUNT_OF(callers));
    }
    assert_string_equal(record_at(BAREPERF_TAG_EVENT, 4)->text, "packet");
}

TEST(a_software_period_takes_every_nth_event)
{
    start(sampling(PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MEM_ALLOC, 10, PERF_RECORD_IP), NULL);
    for (uintptr_t size = 1; size <= 35; size++)
        bareperf_hook_alloc(size);
    assert_int_equal(finish().samples, 3);
    assert_int_equal(sample_at(2)->value, 30);
    assert_int_equal(count_of(0), 35);
}

TEST(hardware_and_raw_events_each_keep_their_own_period)
{
    struct bareperf_extras extras = {
        .flags = BAREPERF_MIXED_TYPES,
        .types = {PERF_EVENT_TYPE_HW, PERF_EVENT_TYPE_RAW, PERF_EVENT_TYPE_HW},
        .count_only = 1U << 2};
    PerfConfigAttr attr = sampling(0, PERF_COUNT_HW_CPU_CYCLES, 1000, PERF_RECORD_IP);
    size_t samples[3] = {0};

    add_event(&attr, EVENT_CYCLES, 700);
    add_event(&attr, PERF_COUNT_HW_INSTRUCTIONS, 256);
    pmu_model.skid = 20;
    start(attr, &extras);
    pmu_count(EVENT_CYCLES, 70500);
    pmu_count(EVENT_INSTRUCTIONS, 9999);
    for (size_t i = finish().samples; i-- > 0;)
        samples[sample_at(i)->event]++;
    assert_int_equal(samples[0], 70);
    assert_int_equal(samples[1], 100);
    assert_int_equal(samples[2], 0);
    assert_int_equal(count_of(2), 9999);
    assert_int_equal(record_at(BAREPERF_TAG_EVENT, 2)->numbers[4], 0);
}

TEST(a_period_beyond_half_the_counter_is_kept)
{
    start(sampling(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, 0xFFFFFFFE, PERF_RECORD_IP), NULL);
    pmu_count(EVENT_CYCLES, 3ULL * 0xFFFFFFFE - 1);
    assert_int_equal(finish().samples, 2);
    assert_int_equal(count_of(0), 3ULL * 0xFFFFFFFE - 1);
}

TEST(a_late_overflow_says_how_late)
{
    pmu_model.skid = 300;
    start(sampling(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, 1000, PERF_RECORD_IP), NULL);
    pmu_count(EVENT_CYCLES, 1300);
    finish();
    assert_int_equal(sample_at(0)->late, 300);
}

TEST(slight_lateness_shortens_the_next_period_and_more_is_reported)
{
    struct bareperf_regs regs = usual_place();

    start(timer_sampling(PERF_RECORD_IP), NULL);
    assert_int_equal(this_core()->timer_ticks, 10000);
    bareperf_timer_interrupt(&regs, 1250);
    assert_int_equal(this_core()->timer_ticks, 8750);
    bareperf_timer_interrupt(&regs, 32000);
    assert_int_equal(this_core()->timer_ticks, 10000);
    finish();
    assert_int_equal(sample_at(0)->late, 0);
    assert_int_equal(sample_at(1)->late, 3200);
    assert_int_equal(count_of(0), 5);
}

TEST(jitter_spreads_periods_evenly_around_their_mean)
{
    struct bareperf_extras extras = {.jitter = 50};
    unsigned tenths[10] = {0};
    uint64_t sum = 0;

    start(counting(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, PERIOD_US), &extras);
    assert_int_not_equal(machine.cores[0].timer_ticks, machine.cores[1].timer_ticks);
    for (int i = 0; i < 20000; i++) {
        tick_at(PC);
        uint32_t ticks = this_core()->timer_ticks;
        assert_in_range(ticks, 5000, 15000);
        tenths[(ticks - 5000) * 10 / 10001]++;
        sum += ticks;
    }
    assert_in_range(sum / 20000, 9940, 10060);
    for (size_t i = 0; i < COUNT_OF(tenths); i++)
        assert_in_range(tenths[i], 1850, 2150);
}

TEST(a_deeper_walk_keeps_more_callers)
{
    struct bareperf_extras extras = {.depth = BAREPERF_MAX_DEPTH};
    uintptr_t deep[BAREPERF_MAX_DEPTH];

    for (size_t i = 0; i < COUNT_OF(deep); i++)
        deep[i] = CODE_START + 0x10002 * (i + 1);
    start(timer_sampling(STACK_FIELDS), &extras);
    tick_in(stopped_at(0, PC, deep, COUNT_OF(deep)));
    tick_in(usual_place());
    finish();
    assert_chain(sample_at(0), deep, COUNT_OF(deep));
    assert_false(sample_at(0)->cut);
    assert_chain(sample_at(1), callers, COUNT_OF(callers));
}

TEST(a_leaf_with_no_frame_record_has_its_caller_in_the_link_register)
{
    struct bareperf_regs regs = stopped_at(0, PC, callers + 1, 2);

    regs.lr = callers[0];
    start(timer_sampling(STACK_FIELDS), NULL);
    tick_in(regs);
    finish();
    assert_true(sample_at(0)->link);
    assert_chain(sample_at(0), callers, COUNT_OF(callers));
}

/* ASan watches the stack's ends. */
TEST(a_walk_through_junk_stays_in_the_stack_and_ends)
{
    uintptr_t *stack = this_core()->stacks[0];
    uint64_t seed = 1;

    start(timer_sampling(STACK_FIELDS), NULL);
    for (int round = 0; round < 500; round++) {
        uintptr_t junk[STACK_WORDS + 2];
        for (size_t i = 0; i < COUNT_OF(junk); i++) {
            junk[i] = random_under(&seed, 3) == 0
                          ? random_under(&seed, CODE_END)
                          : (uintptr_t)stack - 64 + random_under(&seed, 8 * STACK_WORDS + 128);
            stack[i % STACK_WORDS] = junk[i];
        }
        tick_in((struct bareperf_regs){.pc = PC, .sp = junk[0], .fp = junk[1], .lr = junk[2]});
        drain();
    }
    assert_int_equal(finish().samples, 500);
}

TEST(a_mapping_is_described_once_for_each_process)
{
    static const struct bareperf_mapping library = {PC - 0x100, PC + 0x100, 0x3000, "/lib/libc.so"};

    machine.mappings = &library;
    machine.mapping_count = 1;
    start(timer_sampling(STACK_FIELDS), NULL);
    for (uint32_t i = 0; i < 6; i++) {
        switch_to(i, 10 + i % 2);
        tick_in(usual_place());
    }
    assert_int_equal(finish().samples, 6);
    assert_int_equal(records_of(BAREPERF_TAG_MAPPING), 2);
    const uint64_t fields[] = {11, PC - 0x100, 0x200, 0x3000};
    assert_memory_equal(record_at(BAREPERF_TAG_MAPPING, 1)->numbers, fields, sizeof fields);
    assert_string_equal(record_at(BAREPERF_TAG_MAPPING, 1)->text, library.path);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_has_all_eight_fields),
        cmocka_unit_test(every_mask_gives_the_fields_that_it_asks_for),
        cmocka_unit_test(times_survive_long_pauses_and_a_clock_that_steps_back),
        cmocka_unit_test(each_start_makes_a_section_and_leaves_unread_data),
        cmocka_unit_test(a_sample_must_pass_both_filters),
        cmocka_unit_test(a_filter_holds_when_samples_do_not_name_their_task),
        cmocka_unit_test(tasks_are_named_once_and_again_after_a_rename),
        cmocka_unit_test(software_samples_carry_their_value_task_and_callers),
        cmocka_unit_test(a_software_period_takes_every_nth_event),
        cmocka_unit_test(hardware_and_raw_events_each_keep_their_own_period),
        cmocka_unit_test(a_period_beyond_half_the_counter_is_kept),
        cmocka_unit_test(a_late_overflow_says_how_late),
        cmocka_unit_test(slight_lateness_shortens_the_next_period_and_more_is_reported),
        cmocka_unit_test(jitter_spreads_periods_evenly_around_their_mean),
        cmocka_unit_test(a_deeper_walk_keeps_more_callers),
        cmocka_unit_test(a_leaf_with_no_frame_record_has_its_caller_in_the_link_register),
        cmocka_unit_test(a_walk_through_junk_stays_in_the_stack_and_ends),
        cmocka_unit_test(a_mapping_is_described_once_for_each_process),
    };
    return run_each_from_boot(tests, COUNT_OF(tests));
}
