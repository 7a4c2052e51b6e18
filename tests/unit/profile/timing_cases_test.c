/* Timelines that no sound kernel gives, and the rules for who holds what. */
#include "profile/scripted_recording.h"
#include "profile/timing/tracker.h"

enum {
    LOCK = 0x40
};

static struct script script;

static int clear_script(void **state)
{
    (void)state;
    script_free(&script);
    return 0;
}

static struct moment *at(uint64_t time, enum moment_kind kind, uint32_t tid)
{
    moment_list *slice = script.slices.count ? vec_last(&script.slices) : vec_add(&script.slices);
    vec_push(slice, moment_at(time, 0, kind, tid));
    return vec_last(slice);
}

static void span(uint64_t time, enum moment_kind kind, const char *name)
{
    at(time, kind, WHOEVER_RUNS)->name = name;
}

static struct moment *block(uint64_t time, uint32_t tid, enum wait_kind kind, uint64_t object)
{
    struct moment *moment = at(time, MOMENT_BLOCK, tid);
    moment->wait = (uint8_t)kind;
    moment->object = object;
    return moment;
}

static const struct timing_table *table_of(enum episode_kind kind)
{
    return &(script.sources.count ? &script.timing : script_time(&script, 3))->tables[kind];
}

static const struct timing_row *only_row(enum episode_kind kind)
{
    assert_int_equal(table_of(kind)->rows.count, 1);
    return table_of(kind)->rows.items;
}

static void test_a_span_without_its_end_pairs_with_no_later_one(void **state)
{
    (void)state;
    at(0, MOMENT_SWITCH_IN, 1);
    span(10, MOMENT_SPAN_BEGIN, "outer");
    span(20, MOMENT_SPAN_BEGIN, "inner");
    span(30, MOMENT_SPAN_END, "outer");
    span(900, MOMENT_SPAN_END, "inner");
    span(950, MOMENT_SPAN_BEGIN, "outer");
    assert_int_equal(only_row(EPISODE_SPAN)->durations.total, 20);
    assert_int_equal(only_row(EPISODE_SPAN)->omitted, 1);
    assert_int_equal(table_of(EPISODE_SPAN)->omitted[OMITTED_UNMATCHED], 2);
    assert_int_equal(table_of(EPISODE_SPAN)->omitted[OMITTED_UNFINISHED], 1);
}

static void test_begins_that_never_end_do_not_pile_up(void **state)
{
    (void)state;
    char other_copy[] = "step";
    at(0, MOMENT_SWITCH_IN, 1);
    for (uint64_t time = 1; time <= 1000; time++)
        span(time, MOMENT_SPAN_BEGIN, "step");
    span(1007, MOMENT_SPAN_END, other_copy);
    assert_int_equal(only_row(EPISODE_SPAN)->durations.total, 7);
    assert_int_equal(only_row(EPISODE_SPAN)->omitted, 999);
    assert_int_equal(table_of(EPISODE_SPAN)->omitted[OMITTED_UNFINISHED], MOST_NESTED_SPANS - 1);
}

static void test_a_missed_exit_leaves_out_the_handler_around_it_too(void **state)
{
    (void)state;
    at(0, MOMENT_SWITCH_IN, 1);
    at(10, MOMENT_HANDLER_ENTER, 5);
    at(20, MOMENT_HANDLER_ENTER, 6);
    at(90, MOMENT_HANDLER_EXIT, 5);
    at(100, MOMENT_HANDLER_ENTER, 5);
    at(900, MOMENT_HANDLER_ENTER, 5);
    at(903, MOMENT_HANDLER_EXIT, 5);
    assert_int_equal(only_row(EPISODE_HANDLER)->durations.total, 3);
    assert_int_equal(table_of(EPISODE_HANDLER)->omitted[OMITTED_UNMATCHED], 3);
}

static void test_nothing_crosses_a_reboot_and_rows_of_both_boots_are_one(void **state)
{
    (void)state;
    for (uint64_t boot = 0; boot <= 1000; boot += 1000) {
        at(boot, MOMENT_SWITCH_IN, 1);
        span(boot + 5, MOMENT_SPAN_END, "step");
        block(boot + 10, 1, WAIT_QUEUE, LOCK);
        at(boot + 30, MOMENT_READY, 1);
        struct moment *naming = at(boot + 35, MOMENT_OBJECT_NAME, NO_ID);
        naming->object = LOCK;
        naming->name = "inbox";
        span(boot + 40, MOMENT_SPAN_BEGIN, "step");
        block(boot + 50, 1, WAIT_QUEUE, LOCK);
        at(boot + 60, MOMENT_REBOOT, NO_ID);
    }
    assert_int_equal(table_of(EPISODE_SPAN)->rows.count, 0);
    assert_int_equal(table_of(EPISODE_SPAN)->omitted[OMITTED_FOR_REBOOT], 2);
    assert_int_equal(table_of(EPISODE_WAIT)->omitted[OMITTED_FOR_REBOOT], 2);
    assert_int_equal(only_row(EPISODE_WAIT)->durations.total, 40);
    assert_string_equal(timing_object_name(&script.timing, only_row(EPISODE_WAIT)->object),
                        "inbox");
    /* It was made ready before it had left its CPU. */
    assert_int_equal(table_of(EPISODE_WAKEUP)->rows.count, 0);
}

/* Task 1 waits for what task 2 took, and `waker` ends the wait. */
static const char *holder_after(enum wait_kind kind, bool is_taker_known, uint32_t waker)
{
    script_free(&script);
    at(0, MOMENT_SWITCH_IN, 1);
    if (is_taker_known)
        at(5, MOMENT_HOLDER, 2)->object = LOCK;
    block(10, 1, kind, LOCK);
    at(10, MOMENT_SWITCH_IN, IDLE_TID);
    at(50, MOMENT_READY, 1)->waker = waker;
    const char *holder = only_row(EPISODE_WAIT)->holder;
    return holder ? holder : "none";
}

static void test_only_a_lock_has_a_holder(void **state)
{
    (void)state;
    assert_string_equal(holder_after(WAIT_MUTEX, true, 3), "t2");
    assert_string_equal(holder_after(WAIT_MUTEX, false, 3), "t3");
    assert_string_equal(holder_after(WAIT_MUTEX, false, WHOEVER_RUNS), "none");
    assert_string_equal(holder_after(WAIT_SEMAPHORE, true, 2), "t2");
    assert_string_equal(holder_after(WAIT_SEMAPHORE, true, 3), "none");
    assert_string_equal(holder_after(WAIT_SEMAPHORE, false, 3), "none");
    assert_string_equal(holder_after(WAIT_FUTEX, false, 3), "none");
}

static void test_an_inversion_is_found_among_longer_waits(void **state)
{
    (void)state;
    for (uint32_t tid = 1; tid <= 3; tid++)
        at(0, MOMENT_PRIORITY, tid)->priority.urgency = (int32_t)tid;
    at(0, MOMENT_HOLDER, 1)->object = LOCK;
    for (uint64_t round = 0; round < 10; round++) {
        uint64_t start = 1000 * round;
        at(start, MOMENT_SWITCH_IN, 3);
        block(start + 1, 3, WAIT_MUTEX, LOCK);
        at(start + 2, MOMENT_SWITCH_IN, round == 6 ? 2 : 1);
        at(start + 42, MOMENT_SWITCH_IN, 1);
        at(start + (round == 6 ? 50 : 500), MOMENT_READY, 3)->waker = WHOEVER_RUNS;
    }
    assert_int_equal(only_row(EPISODE_WAIT)->worst.items->inversion.intruder, NO_ID);
    assert_int_equal(script.timing.inversions.count, 1);
    assert_int_equal(script.timing.inversions.items->time, 40);
    assert_string_equal(timing_actor_name(&script.timing, script.timing.inversions.items->intruder),
                        "t2");
}

static void test_one_tasks_lost_spans_spoil_no_other_tasks(void **state)
{
    (void)state;
    for (uint32_t tid = 1; tid <= 2; tid++) {
        at(10, MOMENT_SPAN_BEGIN, tid)->name = "step";
        at(50 + tid, MOMENT_SPAN_END, tid)->name = "step";
    }
    at(20, MOMENT_LOSS, 1)->until = 30;
    assert_int_equal(only_row(EPISODE_SPAN)->durations.total, 42);
    assert_int_equal(table_of(EPISODE_SPAN)->omitted[OMITTED_FOR_LOSS], 1);
}

static void test_objects_past_the_limit_share_a_row(void **state)
{
    (void)state;
    for (uint64_t i = 1; i <= MOST_OBJECTS + 50; i++) {
        block(2 * i, 1, WAIT_FUTEX, 8 * i);
        at(2 * i + 1, MOMENT_SWITCH_IN, 1);
    }
    const struct timing_table *waits = table_of(EPISODE_WAIT);
    assert_int_equal(waits->rows.count, MOST_OBJECTS + 1);
    assert_int_equal(vec_last(&waits->rows)->durations.count, 50);
    assert_string_equal(timing_object_name(&script.timing, vec_last(&waits->rows)->object),
                        OTHER_OBJECTS_NAME);
}

static void check_sum(const part_list *parts, const struct episode *whole)
{
    uint64_t sum = 0;
    vec_each(part, parts)
        sum += part->time;
    assert_int_equal(sum, whole->end - whole->start);
}

static void test_any_moments_at_all_give_parts_that_add_up(void **state)
{
    (void)state;
    static const uint32_t ids[] = {0, 1, 2, 3, 3, WHOEVER_RUNS, WHOEVER_RUNS, NO_ID};
    for (uint64_t seed = 1; seed <= 400; seed++) {
        uint64_t random = seed, time = 0;
        script_free(&script);
        for (int i = 0; i < 600; i++) {
            time += random_below(&random, 4);
            enum moment_kind last = random_below(&random, 8) ? MOMENT_SPAN_END : MOMENT_REBOOT;
            struct moment *moment = at(time, (enum moment_kind)random_below(&random, last + 1),
                                       ids[random_below(&random, COUNT_OF(ids))]);
            moment->cpu = random_below(&random, 20) ? (uint32_t)random_below(&random, 2) : NO_ID;
            moment->waker = ids[random_below(&random, COUNT_OF(ids))];
            moment->object = random_below(&random, 3) + (moment->kind == MOMENT_LOSS ? time : 0);
            moment->name = task_names[random_below(&random, 2)];
            moment->wait = (uint8_t)random_below(&random, 4);
            moment->in_handler = !random_below(&random, 6);
        }
        for (enum episode_kind kind = 0; kind < TABLE_COUNT; kind++) {
            const struct timing_table *table = table_of(kind);
            vec_each(row, &table->rows) {
                vec_each(worst, &row->worst) {
                    check_sum(&worst->parts, &worst->episode);
                    vec_each(holdup, &worst->holdups)
                        check_sum(&holdup->parts, &(struct episode){.start = holdup->when.first,
                                                                    .end = holdup->when.last});
                }
            }
        }
    }
}

#define TEST(name) cmocka_unit_test_teardown(name, clear_script)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_span_without_its_end_pairs_with_no_later_one),
        TEST(test_begins_that_never_end_do_not_pile_up),
        TEST(test_a_missed_exit_leaves_out_the_handler_around_it_too),
        TEST(test_nothing_crosses_a_reboot_and_rows_of_both_boots_are_one),
        TEST(test_only_a_lock_has_a_holder),
        TEST(test_an_inversion_is_found_among_longer_waits),
        TEST(test_one_tasks_lost_spans_spoil_no_other_tasks),
        TEST(test_objects_past_the_limit_share_a_row),
        TEST(test_any_moments_at_all_give_parts_that_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
