/* Chains that are told by how they differ from their own task's last. */
#include "measuring.h"

#define SAMPLES 3000
#define MAX_CALLERS 30
#define FIELDS (PERF_RECORD_CALLCHAIN | PERF_RECORD_TID | PERF_RECORD_TIMESTAMP)

static struct scene {
    uint32_t task;
    uint64_t time;
    uintptr_t pc;
    size_t depth;
    uintptr_t callers[MAX_CALLERS];
} scenes[SAMPLES];

/* Each task keeps some of its outer callers, and calls up to `changes` others. */
static void run_tasks(uint32_t tasks, uint32_t changes, uint64_t seed)
{
    const struct scene *last_of[8] = {0};

    for (struct scene *scene = scenes; scene < scenes + SAMPLES; scene++) {
        scene->task = random_under(&seed, tasks);
        const struct scene *last = last_of[scene->task];
        size_t popped = random_under(&seed, changes + 1);
        size_t kept = last != NULL && last->depth > popped ? last->depth - popped : 0;
        scene->depth = kept + random_under(&seed, changes + 1);
        scene->depth = last == NULL || scene->depth > MAX_CALLERS ? MAX_CALLERS : scene->depth;
        for (size_t i = 0; i < scene->depth; i++) {
            scene->callers[scene->depth - 1 - i] =
                i < kept ? last->callers[last->depth - 1 - i]
                         : CODE_START + 2 * random_under(&seed, 100000);
        }
        scene->pc = CODE_START + 2 * random_under(&seed, 100000);
        scene->time = machine.time += 20000 + random_under(&seed, 10000);
        last_of[scene->task] = scene;

        if (random_under(&seed, 100) == 0)
            bareperf_names_changed();
        switch_to(100 + scene->task, 0);
        struct bareperf_regs regs = stopped_at(0, scene->pc, scene->callers, scene->depth);
        bareperf_timer_interrupt(&regs, 0);
        drain();
    }
}

static void check_scene(const struct decoded *record, void *next)
{
    if (record->tag != BAREPERF_TAG_SAMPLE)
        return;
    const struct scene *scene = (*(const struct scene **)next)++;
    assert_int_equal(record->task, 100 + scene->task);
    assert_int_equal(record->ip, scene->pc);
    assert_in_range(scene->time - record->time, 0, machine.time_hz / 1000000);
    assert_chain(record, scene->callers, scene->depth);
}

static void check_run(uint32_t tasks, uint32_t changes, uint32_t flags)
{
    struct bareperf_extras extras = {.flags = flags};
    const struct scene *next = scenes;

    capture.size = 0;
    machine.time_hz = 25000000;
    start(timer_sampling(FIELDS), &extras);
    run_tasks(tasks, changes, tasks * 100 + changes);
    assert_int_equal(bareperf_stop(), LOS_OK);
    drain();
    assert_int_equal(decode_stream(capture.bytes, capture.size, check_scene, &next).malformed, 0);
    assert_ptr_equal(next, scenes + SAMPLES);
}

TEST(every_sample_keeps_its_task_time_and_callers_however_many_tasks_there_are)
{
    for (uint32_t tasks = 1; tasks <= 8; tasks++) {
        check_run(tasks, 2, 0);
        check_run(tasks, 20, tasks % 2 * BAREPERF_TIMELINE);
    }
}

TEST(a_task_does_not_repeat_its_callers_after_another_has_run)
{
    check_run(BAREPERF_STREAM_LANES, 0, 0);
    assert_in_range(capture.size / SAMPLES, 1, MAX_CALLERS / 2);
}

TEST(each_task_is_named_again_after_a_rename)
{
    start(timer_sampling(FIELDS), NULL);
    for (uint32_t turn = 0; turn < 8; turn++) {
        if (turn == 4) {
            machine.task_prefix = "renamed";
            bareperf_names_changed();
        }
        switch_to(turn % 2, 0);
        tick_at(CODE_START);
    }
    finish();
    assert_int_equal(records_of(BAREPERF_TAG_TASK_NAME), 4);
    assert_string_equal(record_at(BAREPERF_TAG_TASK_NAME, 2)->text, "renamed0");
    assert_string_equal(record_at(BAREPERF_TAG_TASK_NAME, 3)->text, "renamed1");
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sample_keeps_its_task_time_and_callers_however_many_tasks_there_are),
        cmocka_unit_test(a_task_does_not_repeat_its_callers_after_another_has_run),
        cmocka_unit_test(each_task_is_named_again_after_a_rename),
    };
    return run_each_from_boot(tests, COUNT_OF(tests));
}
