#include "unit.h"

#include "read/history.h"

#include <stdio.h>

enum {
    PAGES = 24,
    CHANGES = 60,
    PID = 7
};

/* The plain way: the whole address space, copied after every change. */
struct model {
    struct mapping at[CHANGES + 1][PAGES];
};

static void apply_random_changes(struct history *history, struct model *model, uint64_t *seed)
{
    for (uint64_t time = 1; time <= CHANGES; time++) {
        struct mapping mapping = {.start = random_below(seed, PAGES)};
        mapping.end = mapping.start + random_below(seed, PAGES - mapping.start + 1);
        mapping.object = 1 + random_below(seed, 3);
        mapping.offset = random_below(seed, 2) ? mapping.start : 100;
        history_map(history, time, PID, mapping);
        memcpy(model->at[time], model->at[time - 1], sizeof model->at[0]);
        for (uint64_t page = mapping.start; page < mapping.end; page++)
            model->at[time][page] = mapping;
    }
}

static void assert_agrees(const struct mapping *found, const struct mapping *expected,
                          uint64_t page)
{
    assert_int_equal(found ? found->object : 0, expected->object);
    if (found)
        assert_int_equal(mapping_offset(found, page), mapping_offset(expected, page));
}

static void every_answer_holds_over_the_span_that_it_names(void **state)
{
    for (uint64_t round = 0; round < 50; round++) {
        uint64_t seed = round;
        struct history history = {0};
        struct model *model = mem_new(struct model);
        apply_random_changes(&history, model, &seed);
        uint32_t space = history_space(&history, PID, 0, &ALL_TIME);
        for (uint64_t time = 0; time <= CHANGES; time++) {
            for (uint64_t page = 0; page < PAGES; page++) {
                struct time_span valid = ALL_TIME;
                const struct mapping *found = history_mapping(&history, space, page, time, &valid);
                assert_true(span_holds(valid, time));
                for (uint64_t other = valid.first; other <= MIN(valid.last, CHANGES); other++)
                    assert_agrees(found, &model->at[other][page], page);
            }
        }
        free(model);
        history_free(&history);
    }
}

static void mapping_the_same_pages_again_adds_nothing(void **state)
{
    struct history history = {0};
    history_map(&history, 1, PID, (struct mapping){.start = 0, .end = 1000});
    uint64_t generation = history.generation;
    for (uint64_t page = 0; page < 1000; page++)
        history_map(&history, 2 + page, PID, (struct mapping){page, page + 1, page, 0, false});
    assert_int_equal(history.generation, generation);
    history_free(&history);
}

static void a_reused_pid_starts_from_its_new_parent(void **state)
{
    struct history history = {0};
    history_name_task(&history, 1, PID, "old");
    history_map(&history, 1, PID, (struct mapping){.end = 10, .object = 1});
    history_name_task(&history, 2, 1, "shell");
    history_fork(&history, 5, PID, PID, 1, 1);
    assert_string_equal(history_task_name(&history, PID, 4, &ALL_TIME), "old");
    assert_string_equal(history_task_name(&history, PID, 5, &ALL_TIME), "shell");
    assert_non_null(history_locate(&history, MODE_USER, PID, 3, 4));
    assert_null(history_locate(&history, MODE_USER, PID, 3, 5));
    history_free(&history);
}

static void each_process_of_a_family_keeps_its_own_maps(void **state)
{
    enum {
        PROCESSES = 12,
        ROUNDS = 3000,
        KEPT_TIME = 40
    };
    uint64_t seed = 1;
    struct history history = {0};
    struct mapping(*at)[PROCESSES][PAGES] = mem_resize(NULL, ROUNDS + 1, sizeof *at);
    memset(at[0], 0, sizeof at[0]);
    for (uint32_t pid = 0; pid < PROCESSES; pid++)
        history_exec(&history, 0, pid);
    unsigned expiries = 0;
    for (uint64_t now = 1; now <= ROUNDS; now++) {
        memcpy(at[now], at[now - 1], sizeof at[0]);
        uint32_t pid = random_below(&seed, PROCESSES);
        uint32_t parent = random_below(&seed, 5 * PROCESSES);
        if (parent < PROCESSES && parent != pid) {
            history_fork(&history, now, pid, pid, parent, parent);
            memcpy(at[now][pid], at[now][parent], sizeof at[0][0]);
        } else {
            struct mapping mapping = {.start = random_below(&seed, PAGES), .object = (uint32_t)now};
            mapping.end = mapping.start + 1 + random_below(&seed, 4);
            history_map(&history, now, pid, mapping);
            for (uint64_t page = mapping.start; page < MIN(mapping.end, PAGES); page++)
                at[now][pid][page] = mapping;
        }
        uint64_t oldest = now - MIN(now, KEPT_TIME);
        expiries += history_expire(&history, oldest);
        uint64_t time = oldest + random_below(&seed, now - oldest + 1);
        for (pid = 0; pid < PROCESSES; pid++) {
            for (uint64_t page = 0; page < PAGES; page++)
                assert_agrees(history_locate(&history, MODE_USER, pid, page, time),
                              &at[time][pid][page], page);
        }
    }
    assert_true(expiries > 5);
    free(at);
    history_free(&history);
}

static void what_expires_follows_the_window_and_not_the_past(void **state)
{
    enum {
        WORKER = PID + 1,
        WINDOW = 100
    };
    struct history history = {0};
    history_name_task(&history, 0, PID, "leader");
    history_map(&history, 0, PID, (struct mapping){.end = 10, .object = 1});
    history_fork(&history, 0, PID, WORKER, PID, PID);
    history_exit(&history, 0, PID);
    for (uint32_t now = WINDOW; now < 50000; now++) {
        char name[16];
        snprintf(name, sizeof name, "job%u", now);
        history_name_task(&history, now, WORKER, name);
        history_fork(&history, now, now, now, PID, WORKER);
        history_map(&history, now, now, (struct mapping){.start = 20, .end = 30, .object = 2});
        history_exit(&history, now, now);
        history_expire(&history, now - WINDOW);
        assert_true(history_size(&history) + history.task_names.texts.count < 30 * WINDOW);

        uint32_t then = MAX(now - WINDOW, WINDOW);
        snprintf(name, sizeof name, "job%u", then);
        assert_string_equal(history_task_name(&history, then, then, &ALL_TIME), name);
        assert_string_equal(history_task_name(&history, WORKER, then, &ALL_TIME), name);
        assert_non_null(history_locate(&history, MODE_USER, then, 3, then));
        assert_non_null(history_locate(&history, MODE_USER, PID, 3, now));
    }
    history_free(&history);
}

static void the_idle_task_stays_idle_when_renamed_but_its_children_are_not(void **state)
{
    struct history history = {0};
    history_describe_task(&history, 0, 0, (struct task){"swapper", TASK_IDLE});
    history_name_task(&history, 1, 0, "swapper/1");
    history_fork(&history, 2, PID, PID, 0, 0);
    assert_int_equal(history_task(&history, 0, 3, &ALL_TIME).kind, TASK_IDLE);
    assert_int_equal(history_task(&history, PID, 3, &ALL_TIME).kind, TASK_THREAD);
    history_free(&history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_answer_holds_over_the_span_that_it_names),
        cmocka_unit_test(mapping_the_same_pages_again_adds_nothing),
        cmocka_unit_test(a_reused_pid_starts_from_its_new_parent),
        cmocka_unit_test(each_process_of_a_family_keeps_its_own_maps),
        cmocka_unit_test(what_expires_follows_the_window_and_not_the_past),
        cmocka_unit_test(the_idle_task_stays_idle_when_renamed_but_its_children_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
