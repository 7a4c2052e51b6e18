/* The timeline: its records and their times, what a chunk repeats, and the limits that freeze it.
 */
#include "measuring.h"

#include <stdio.h>
#include <string.h>

#define SMALL_BUFFER (600 * BAREPERF_CPUS)
#define TICKS_PER_US 25U

static const int bus_lock, other_lock;

static void start_timeline(uint32_t fields, enum bareperf_buffer_mode mode)
{
    const struct bareperf_extras extras = {.flags = BAREPERF_TIMELINE, .buffer_mode = mode};

    machine.time_hz = TICKS_PER_US * 1000000;
    start(timer_sampling(fields), &extras);
}

static void pass(uint32_t microseconds)
{
    machine.time += microseconds * TICKS_PER_US;
}

static void run_span(const char *name, uint32_t microseconds)
{
    bareperf_span_begin(name);
    pass(microseconds);
    bareperf_span_end(name);
}

static void run_handler(uint32_t number, uint32_t microseconds)
{
    bareperf_hook_irq_enter(number);
    pass(microseconds);
    bareperf_hook_irq_exit(number);
}

/* What was raised, to hold the records against. */
static struct moment {
    unsigned tag;
    uint32_t subject, irq;
    uint64_t time;
    const char *span;
} moments[3000];
static size_t moments_seen;

static void check_moment(const struct decoded *record, void *context)
{
    (void)context;
    if (record->cpu != 0 || record->tag < BAREPERF_TAG_RUN || record->tag > BAREPERF_TAG_TASK_END) {
        return;
    }
    const struct moment *moment = &moments[moments_seen++];
    assert_int_equal(record->tag, moment->tag);
    assert_int_equal(record->mark, moment->time);
    if (moment->span != NULL) {
        assert_int_equal(strlen(record->text), strnlen(moment->span, BAREPERF_SPAN_NAME_MAX));
        assert_memory_equal(record->text, moment->span, strlen(record->text));
    } else {
        assert_int_equal(record->subject, moment->subject);
    }
    if (moment->span != NULL || moment->tag == BAREPERF_TAG_READY) {
        assert_int_equal(record->irq, moment->irq);
    }
}

static struct moment raise_any(uint64_t *seed)
{
    static const uint32_t subjects[] = {0, 1, 1, 1, 2, 127, 128, 0x20001000, 0xFFFFFFF0};
    static char names[20][64];
    uint32_t subject = subjects[random_under(seed, COUNT_OF(subjects))];
    uint32_t name = random_under(seed, COUNT_OF(names));
    struct moment moment = {0, subject, random_under(seed, 4) / 3 * 16, machine.time, NULL};

    (void)snprintf(names[name], sizeof names[name], "%0*u", (int)(1 + name % 8 * name % 50), name);
    this_core()->irq = moment.irq;
    switch (random_under(seed, 7)) {
    case 0:
        moment.tag = BAREPERF_TAG_RUN;
        switch_to(subject, 0);
        break;
    case 1:
        moment.tag = BAREPERF_TAG_READY;
        bareperf_hook_ready(subject);
        break;
    case 2:
        moment.tag = BAREPERF_TAG_TASK_END;
        bareperf_hook_task_end(subject);
        break;
    case 3:
        moment.tag = BAREPERF_TAG_ENTER;
        bareperf_hook_irq_enter(subject);
        break;
    case 4:
        moment.tag = BAREPERF_TAG_LEAVE;
        bareperf_hook_irq_exit(subject);
        break;
    case 5:
        moment.tag = BAREPERF_TAG_BEGIN;
        bareperf_span_begin(moment.span = names[name]);
        break;
    default:
        moment.tag = BAREPERF_TAG_END;
        bareperf_span_end(moment.span = names[name]);
    }
    return moment;
}

TEST(any_series_comes_back_exactly_through_small_chunks_and_between_samples)
{
    uint64_t seed = 1;

    use_buffer_of(SMALL_BUFFER);
    start_timeline(ALL_FIELDS, BAREPERF_STREAMING);
    for (size_t i = 0; i < COUNT_OF(moments); i++) {
        drain();
        machine.time += random_under(&seed, 1U << random_under(&seed, 32));
        moments[i] = raise_any(&seed);
        if (random_under(&seed, 4) == 0) {
            drain();
            tick_at(CODE_START);
        }
    }
    assert_int_equal(finish().lost_other, 0);
    decode_stream(capture.bytes, capture.size, check_moment, NULL);
    assert_int_equal(moments_seen, COUNT_OF(moments));
}

TEST(a_wait_has_its_kind_object_name_holder_and_stack)
{
    static const uintptr_t callers[] = {CODE_START + 0x300, CODE_START + 0x200};

    start_timeline(ALL_FIELDS, BAREPERF_STREAMING);
    switch_to(3, 0);
    this_core()->hook_caller = stopped_at(0, CODE_START, callers, COUNT_OF(callers));
    pass(2);
    bareperf_hook_holder(&bus_lock, 5);
    bareperf_hook_block(BAREPERF_WAIT_MUTEX, &bus_lock, "bus");
    bareperf_hook_block(BAREPERF_WAIT_MUTEX, &bus_lock, "bus");
    bareperf_hook_suspend(9);
    assert_int_equal(finish().samples, 2);

    const struct decoded *block = record_at(BAREPERF_TAG_BLOCK, 0);
    assert_int_equal(block->mark, 2 * TICKS_PER_US);
    assert_int_equal(block->numbers[1], 3);
    assert_int_equal(block->numbers[2], BAREPERF_WAIT_MUTEX);
    assert_int_equal(block->numbers[3], (uintptr_t)&bus_lock);
    assert_int_equal(record_at(BAREPERF_TAG_HOLDER, 0)->numbers[1], 5 + 1);
    assert_int_equal(records_of(BAREPERF_TAG_OBJECT_NAME), 1);
    assert_string_equal(record_at(BAREPERF_TAG_OBJECT_NAME, 0)->text, "bus");
    assert_int_equal(record_at(BAREPERF_TAG_BLOCK, 2)->numbers[1], 9);
    assert_int_equal(sample_at(0)->event, BAREPERF_STREAM_EVENT_BLOCK);
    assert_true(sample_at(0)->depth >= COUNT_OF(callers));
}

TEST(a_wait_takes_no_sample_unless_stacks_are_recorded)
{
    start_timeline(PERF_RECORD_IP, BAREPERF_STREAMING);
    bareperf_hook_block(BAREPERF_WAIT_DELAY, NULL, NULL);
    assert_int_equal(finish().samples, 0);
    assert_int_equal(records_of(BAREPERF_TAG_BLOCK), 1);
}

TEST(the_application_names_objects_until_all_places_are_taken)
{
    static const char many[BAREPERF_NAMED_OBJECTS];

    for (size_t i = 0; i < COUNT_OF(many); i++) {
        assert_int_equal(bareperf_name_object(&many[i], "one of many"), LOS_OK);
    }
    assert_int_equal(bareperf_name_object(&other_lock, "mine"), LOS_ERRNO_PERF_BUF_ERROR);
    assert_int_equal(bareperf_name_object(&many[3], NULL), LOS_OK);
    assert_int_equal(bareperf_name_object(&other_lock, "mine"), LOS_OK);
    start_timeline(0, BAREPERF_STREAMING);
    bareperf_hook_block(BAREPERF_WAIT_QUEUE, &many[3], NULL);
    bareperf_hook_block(BAREPERF_WAIT_MUTEX, &other_lock, "the kernel's");
    finish();
    assert_int_equal(records_of(BAREPERF_TAG_OBJECT_NAME), 1);
    assert_string_equal(record_at(BAREPERF_TAG_OBJECT_NAME, 0)->text, "mine");
}

TEST(a_priority_is_told_when_it_changes_and_again_in_each_chunk)
{
    start_timeline(0, BAREPERF_STREAMING);
    for (int chunk = 0; chunk < 2; chunk++) {
        bareperf_hook_ranked_switch(4, 0, -7, 7);
        bareperf_hook_priority(4, -7, 7);
        bareperf_hook_priority(4, -2, 2);
        bareperf_hook_priority(4, -7, 7);
        bareperf_flush();
        drain();
    }
    finish();
    assert_int_equal(records_of(BAREPERF_TAG_PRIORITY), BAREPERF_CPUS > 1 ? 8 : 6);
    assert_int_equal(record_at(BAREPERF_TAG_PRIORITY, 0)->numbers[2], 13); /* -7, as a signed */
}

static void tick_the_clock(void)
{
    machine.time++;
}

TEST(the_time_of_a_sample_is_recorded_as_the_profilers)
{
    start_timeline(ALL_FIELDS, BAREPERF_STREAMING);
    pass(40);
    uint64_t before = machine.time;
    machine.at_each_step = tick_the_clock;
    tick_at(CODE_START);
    machine.at_each_step = NULL;
    uint64_t after = machine.time;
    finish();

    const struct decoded *profiler = record_at(BAREPERF_TAG_PROFILER, 1); /* after the start's */
    uint64_t begun = profiler->mark + profiler->numbers[0] / 2;
    assert_in_range(begun, before, before + 15);
    assert_in_range(profiler->numbers[1], (after - before) / 2, after - begun);
}

TEST(a_full_buffer_counts_each_record_and_the_next_chunk_names_the_running_task)
{
    use_buffer_of(SMALL_BUFFER);
    start_timeline(0, BAREPERF_STREAMING);
    for (int i = 0; i < 500; i++) {
        run_handler(5, 1);
    }
    switch_to(8, 0);
    drain();
    run_handler(5, 1);
    unsigned lost = finish().lost_other;
    assert_int_equal(records_of(BAREPERF_TAG_ENTER) + records_of(BAREPERF_TAG_LEAVE) + lost, 1003);
    size_t last_on_this_core = records_of(BAREPERF_TAG_TIMELINE) - BAREPERF_CPUS;
    assert_int_equal(record_at(BAREPERF_TAG_TIMELINE, last_on_this_core)->numbers[2], 8);
}

TEST(nothing_is_recorded_without_the_flag_or_after_the_stop)
{
    start(timer_sampling(0), NULL);
    run_span("unseen", 1);
    bareperf_hook_ready(1);
    assert_int_equal(bareperf_stop(), LOS_OK);
    start_timeline(0, BAREPERF_STREAMING);
    assert_int_equal(bareperf_stop(), LOS_OK);
    run_span("unseen", 1);
    bareperf_irq_crossed(BAREPERF_IN_IRQ(1), true); /* a hook that was preempted by the stop */
    assert_int_equal(finish().lost_other, 0);
    assert_int_equal(records_of(BAREPERF_TAG_BEGIN) + records_of(BAREPERF_TAG_READY) +
                         records_of(BAREPERF_TAG_ENTER),
                     0);
}

TEST(a_span_that_passes_its_limit_is_the_last_in_a_flight_recorder)
{
    static const char same_text[] = "step";

    machine.time_hz = TICKS_PER_US * 1000000;
    use_buffer_of(4 * SMALL_BUFFER);
    assert_int_equal(bareperf_limit_span(same_text, 100), LOS_OK);
    start_timeline(0, BAREPERF_KEEP_NEWEST);
    for (int i = 0; i < 2000; i++) {
        run_span("step", 100);
        run_span("stepper", 500);
    }
    switch_to(1, 0);
    bareperf_span_begin("step");
    pass(60);
    switch_to(2, 0);
    run_span("step", 41); /* another task's instance is timed by itself */
    switch_to(1, 0);
    bareperf_span_end("step");
    uint64_t ended = machine.time;
    run_span("step", 1);
    finish();
    assert_int_equal(record_at(BAREPERF_TAG_END, records_of(BAREPERF_TAG_END) - 1)->mark, ended);
    assert_string_equal(record_at(BAREPERF_TAG_OVERRUN, 0)->text, "step");
    assert_int_equal(record_at(BAREPERF_TAG_OVERRUN, 0)->numbers[1], 100);
}

TEST(a_handlers_limit_leaves_out_nested_handlers)
{
    machine.time_hz = TICKS_PER_US * 1000000;
    assert_int_equal(bareperf_limit_irq(7, 50), LOS_OK);
    start_timeline(0, BAREPERF_KEEP_NEWEST);
    bareperf_hook_irq_enter(7);
    pass(30);
    run_handler(8, 500);
    pass(20);
    bareperf_hook_irq_exit(7);
    run_handler(7, 51);
    run_handler(7, 1);
    finish();
    assert_int_equal(records_of(BAREPERF_TAG_LEAVE), 3);
    assert_int_equal(record_at(BAREPERF_TAG_OVERRUN, 0)->numbers[2], BAREPERF_IN_IRQ(7));
}

TEST(limits_are_set_while_stopped_and_lifted_with_zero)
{
    for (uint32_t n = 0; n < BAREPERF_MAX_LIMITS; n++) {
        assert_int_equal(bareperf_limit_irq(n, 1), LOS_OK);
    }
    assert_int_equal(bareperf_limit_span("one too many", 1), REFUSED);
    assert_int_equal(bareperf_limit_span(NULL, 1), LOS_ERRNO_PERF_CONFIG_NULL);
    assert_int_equal(bareperf_limit_irq(2, 0), LOS_OK);
    start_timeline(0, BAREPERF_KEEP_NEWEST);
    assert_int_equal(bareperf_limit_irq(2, 1), LOS_ERRNO_PERF_STATUS_INVALID);
    run_handler(2, 1000);
    finish();
    assert_int_equal(records_of(BAREPERF_TAG_OVERRUN), 0);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_series_comes_back_exactly_through_small_chunks_and_between_samples),
        cmocka_unit_test(a_wait_has_its_kind_object_name_holder_and_stack),
        cmocka_unit_test(a_wait_takes_no_sample_unless_stacks_are_recorded),
        cmocka_unit_test(the_application_names_objects_until_all_places_are_taken),
        cmocka_unit_test(a_priority_is_told_when_it_changes_and_again_in_each_chunk),
        cmocka_unit_test(the_time_of_a_sample_is_recorded_as_the_profilers),
        cmocka_unit_test(
            a_full_buffer_counts_each_record_and_the_next_chunk_names_the_running_task),
        cmocka_unit_test(nothing_is_recorded_without_the_flag_or_after_the_stop),
        cmocka_unit_test(a_span_that_passes_its_limit_is_the_last_in_a_flight_recorder),
        cmocka_unit_test(a_handlers_limit_leaves_out_nested_handlers),
        cmocka_unit_test(limits_are_set_while_stopped_and_lifted_with_zero),
    };
    return run_each_from_boot(tests, COUNT_OF(tests));
}
