#include "unit.h"

#include "read/history.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_answer_holds_over_the_span_that_it_names),
        cmocka_unit_test(mapping_the_same_pages_again_adds_nothing),
        cmocka_unit_test(a_reused_pid_starts_from_its_new_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
