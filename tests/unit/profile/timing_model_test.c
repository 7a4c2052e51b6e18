/*
 * A simulated kernel takes one random step a tick, and notes the truth as it goes: each instance
 * when it ends, and who did what in every tick. It pairs nothing. Its moments, cut into slices that
 * come out of order, must give that truth.
 */
#include "profile/scripted_recording.h"
#include "profile/timing/span_diff.h"

enum {
    TICKS = 3000,
    MOST_CPUS = 3,
    MUTEXES = 2,
    HANDLERS = 3,
    DEEPEST = 3,
    HOLES = 4,
    FIRST_HANDLER = 100, /* owners of a CPU are tids, or these */
    PROFILER = 200,
    QUEUE_ADDRESS = 0x900,
    FIRST_MUTEX_ADDRESS = 0x100,
};

static const char *const span_names[] = {"a", "b", "c"};

struct instance {
    enum episode_kind kind;
    uint64_t start, end, duration;
    uint32_t who, holder;
    const char *name;
};

enum doing {
    UNBORN,
    RUNS,
    IS_READY,
    IS_BLOCKED,
};

struct simulated_task {
    enum doing doing;
    uint32_t cpu; /* that it has; in a tick of the past, that it got next */
    uint64_t since, object;
    uint32_t holder;
    bool was_woken;
    int32_t urgency;
    uint32_t depth;
    struct instance spans[DEEPEST];
};

struct simulated_cpu {
    uint32_t task, depth;
    struct instance levels[DEEPEST];
};

struct tick {
    struct simulated_task tasks[TASK_COUNT];
    uint32_t owners[MOST_CPUS];
};

struct hole {
    uint64_t start, end;
    uint32_t cpu;
};

struct world {
    uint64_t random, now;
    uint32_t cpu_count, cpu;
    struct simulated_task tasks[TASK_COUNT];
    struct simulated_cpu cpus[MOST_CPUS];
    uint32_t holders[MUTEXES];
    VEC(struct hole) holes;
    moment_list moments[MOST_CPUS];
    VEC(struct instance) instances;
    struct tick ticks[TICKS];
};

static uint32_t pick(struct world *world, uint32_t limit)
{
    return (uint32_t)random_below(&world->random, limit);
}

static struct moment *emit(struct world *world, enum moment_kind kind, uint32_t tid)
{
    static struct moment lost;
    vec_each(hole, &world->holes) {
        if (hole->cpu == world->cpu && hole->start < world->now && world->now < hole->end)
            return &lost;
    }
    vec_push(&world->moments[world->cpu], moment_at(world->now, world->cpu, kind, tid));
    return vec_last(&world->moments[world->cpu]);
}

static void complete(struct world *world, struct instance instance)
{
    instance.end = world->now;
    if (instance.kind != EPISODE_HANDLER)
        instance.duration = instance.end - instance.start;
    vec_push(&world->instances, instance);
}

static void switch_task(struct world *world)
{
    struct simulated_cpu *cpu = &world->cpus[world->cpu];
    uint32_t tid = pick(world, TASK_COUNT);
    struct simulated_task *old = &world->tasks[cpu->task], *next = &world->tasks[tid];
    tid = next->doing == IS_READY ? tid : IDLE_TID;
    if (cpu->task != IDLE_TID && old->doing == RUNS) {
        old->doing = IS_READY;
        old->since = world->now;
        old->was_woken = false;
    }
    cpu->task = tid;
    emit(world, MOMENT_SWITCH_IN, tid);
    if (tid == IDLE_TID)
        return;
    if (next->was_woken)
        complete(world,
                 (struct instance){EPISODE_WAKEUP, next->since, .who = tid, .holder = NO_ID});
    for (uint64_t tick = next->since; tick < world->now; tick++)
        world->ticks[tick].tasks[tid].cpu = world->cpu;
    next->doing = RUNS;
    next->cpu = world->cpu;
}

static void wake(struct world *world, uint32_t tid)
{
    struct simulated_task *task = &world->tasks[tid];
    if (task->doing == IS_BLOCKED)
        complete(world,
                 (struct instance){EPISODE_WAIT, task->since, .who = tid, .holder = task->holder});
    task->doing = IS_READY;
    task->since = world->now;
    task->was_woken = true;
    emit(world, MOMENT_READY, tid)->waker = WHOEVER_RUNS;
}

static void block(struct world *world, uint32_t tid, uint64_t object, uint32_t holder)
{
    struct simulated_task *task = &world->tasks[tid];
    task->doing = IS_BLOCKED;
    task->since = world->now;
    task->object = object;
    task->holder = holder;
    struct moment *moment = emit(world, MOMENT_BLOCK, pick(world, 2) ? tid : WHOEVER_RUNS);
    moment->object = object;
    moment->wait = holder == NO_ID ? WAIT_QUEUE : WAIT_MUTEX;
    switch_task(world);
}

static void use_mutex(struct world *world, uint32_t tid)
{
    uint32_t mutex = pick(world, MUTEXES), *holder = &world->holders[mutex];
    uint64_t address = FIRST_MUTEX_ADDRESS + mutex;
    bool holds_a_later = mutex == 0 && world->holders[1] == tid; /* which could deadlock */
    if (*holder != NO_ID && *holder != tid) {
        if (!holds_a_later)
            block(world, tid, address, *holder);
        return;
    }
    *holder = *holder == tid ? NO_ID : tid;
    emit(world, MOMENT_HOLDER, *holder)->object = address;
    for (uint32_t waiter = 1; waiter < TASK_COUNT; waiter++) {
        if (world->tasks[waiter].doing == IS_BLOCKED && world->tasks[waiter].object == address)
            wake(world, waiter);
    }
}

static void use_span(struct world *world, uint32_t tid)
{
    struct simulated_task *task = &world->tasks[tid];
    uint32_t named = pick(world, 2) ? tid : WHOEVER_RUNS;
    if (task->depth == DEEPEST || (task->depth && pick(world, 2))) {
        complete(world, task->spans[--task->depth]);
        emit(world, MOMENT_SPAN_END, named)->name = task->spans[task->depth].name;
        return;
    }
    const char *name = span_names[pick(world, COUNT_OF(span_names))];
    task->spans[task->depth++] =
        (struct instance){EPISODE_SPAN, world->now, .who = tid, .holder = NO_ID, .name = name};
    emit(world, MOMENT_SPAN_BEGIN, named)->name = name;
}

static void mark_level(struct world *world, uint32_t who, bool is_entry)
{
    if (who == PROFILER)
        emit(world, is_entry ? MOMENT_PROFILER_ENTER : MOMENT_PROFILER_EXIT, NO_ID);
    else
        emit(world, is_entry ? MOMENT_HANDLER_ENTER : MOMENT_HANDLER_EXIT, who - FIRST_HANDLER);
}

static void interrupt(struct world *world, struct simulated_cpu *cpu)
{
    uint32_t who = pick(world, 4) ? FIRST_HANDLER + pick(world, HANDLERS) : PROFILER;
    for (uint32_t level = 0; level < cpu->depth; level++) {
        if (cpu->levels[level].who == who || level + 1 == DEEPEST)
            return;
    }
    cpu->levels[cpu->depth++] =
        (struct instance){EPISODE_HANDLER, world->now, .who = who, .holder = NO_ID};
    mark_level(world, who, true);
}

static void step(struct world *world)
{
    world->cpu = pick(world, world->cpu_count);
    struct simulated_cpu *cpu = &world->cpus[world->cpu];
    uint32_t roll = pick(world, 100), other = 1 + pick(world, TASK_COUNT - 1);
    const struct simulated_task *sleeper = &world->tasks[other];
    if (roll < 8) {
        interrupt(world, cpu);
    } else if (roll < 25) {
        if (sleeper->doing == UNBORN || (sleeper->doing == IS_BLOCKED && sleeper->holder == NO_ID))
            wake(world, other);
    } else if (cpu->depth) {
        struct instance *level = &cpu->levels[--cpu->depth];
        if (level->who != PROFILER)
            complete(world, *level);
        mark_level(world, level->who, false);
    } else if (roll < 38 || cpu->task == IDLE_TID) {
        switch_task(world);
    } else if (roll < 43) {
        block(world, cpu->task, QUEUE_ADDRESS, NO_ID);
    } else if (roll < 60) {
        use_mutex(world, cpu->task);
    } else if (roll < 85) {
        use_span(world, cpu->task);
    }
}

static void mark_holes(struct world *world)
{
    vec_each(hole, &world->holes) {
        world->cpu = hole->cpu;
        if (world->now == hole->start)
            emit(world, MOMENT_LOSS, NO_ID)->until = hole->end;
        if (world->now == hole->end)
            emit(world, MOMENT_SWITCH_IN, world->cpus[hole->cpu].task);
    }
}

static bool is_at_edge_of_hole(const struct world *world)
{
    vec_each(hole, &world->holes) {
        if (world->now == hole->start || world->now == hole->end)
            return true;
    }
    return false;
}

static struct world *simulate(uint64_t seed, unsigned hole_count)
{
    struct world *world = mem_new(struct world);
    world->random = seed;
    world->cpu_count = 1 + seed % MOST_CPUS;
    for (uint32_t i = 0; i < MUTEXES; i++)
        world->holders[i] = NO_ID;
    for (unsigned i = 0; i < hole_count; i++) {
        uint64_t start = 1 + i * TICKS / hole_count + pick(world, 400);
        vec_push(&world->holes,
                 (struct hole){start, start + 1 + pick(world, 200), pick(world, world->cpu_count)});
    }
    for (uint32_t tid = 1; tid < TASK_COUNT; tid++) {
        struct moment *moment = emit(world, MOMENT_PRIORITY, tid);
        moment->priority.urgency = world->tasks[tid].urgency = (int32_t)pick(world, 5);
    }
    for (world->cpu = 0; world->cpu < world->cpu_count; world->cpu++)
        emit(world, MOMENT_SWITCH_IN, IDLE_TID);
    for (world->now = 1; world->now < TICKS; world->now++) {
        if (is_at_edge_of_hole(world))
            mark_holes(world);
        else
            step(world);
        struct tick *tick = &world->ticks[world->now];
        memcpy(tick->tasks, world->tasks, sizeof tick->tasks);
        for (uint32_t i = 0; i < world->cpu_count; i++) {
            struct simulated_cpu *cpu = &world->cpus[i];
            tick->owners[i] = cpu->depth ? cpu->levels[cpu->depth - 1].who : cpu->task;
            if (cpu->depth)
                cpu->levels[cpu->depth - 1].duration++;
        }
    }
    return world;
}

/* Each CPU's moments stay in order, but one CPU may be far ahead of another. */
static const struct timing *analyse(struct world *world, struct script *script)
{
    size_t taken[MOST_CPUS] = {0}, left = 0;
    for (uint32_t cpu = 0; cpu < world->cpu_count; cpu++)
        left += world->moments[cpu].count;
    for (vec_add(&script->slices); left;) {
        uint32_t cpu = pick(world, world->cpu_count);
        size_t wanted = pick(world, 120);
        size_t count = MIN(wanted, world->moments[cpu].count - taken[cpu]);
        moment_list *slice = pick(world, 2) ? vec_add(&script->slices) : vec_last(&script->slices);
        vec_append(slice, world->moments[cpu].items + taken[cpu], count);
        taken[cpu] += count;
        left -= count;
    }
    return script_time(script, 4);
}

static void world_free(struct world *world, struct script *script)
{
    for (uint32_t cpu = 0; cpu < MOST_CPUS; cpu++)
        vec_free(&world->moments[cpu]);
    vec_free(&world->holes);
    vec_free(&world->instances);
    free(world);
    script_free(script);
}

static uint32_t who_is(const struct timing *timing, uint32_t id)
{
    if (id == NO_ID)
        return NO_ID;
    const struct actor *actor = &timing->cast.actors.items[id];
    return actor->kind == TASK_INTERRUPT ? FIRST_HANDLER + actor->interrupt : actor->tid;
}

static bool is_that(const struct timing *timing, const struct episode *episode,
                    const struct instance *instance)
{
    bool is_held = episode->kind == EPISODE_WAIT && episode_has_holder(episode);
    return episode->kind == instance->kind && episode->start == instance->start &&
           episode->end == instance->end && episode->duration == instance->duration &&
           who_is(timing, episode->actor) == instance->who &&
           (is_held ? who_is(timing, episode->other) : NO_ID) == instance->holder &&
           (!instance->name || strcmp(episode->name, instance->name) == 0);
}

static bool touches_hole(const struct world *world, const struct instance *instance)
{
    vec_each(hole, &world->holes) {
        if (instance->start <= hole->end && instance->end >= hole->start)
            return true;
    }
    return false;
}

/* Both lists are in the order of their ends. Returns how many true instances did not count. */
static size_t check_instances(const struct world *world, const struct timing *timing)
{
    const struct instance *next = world->instances.items, *end = next + world->instances.count;
    size_t missed = 0;
    vec_each(episode, &timing->episodes) {
        if (episode->row == NO_ID)
            continue;
        for (; next < end && !is_that(timing, episode, next); next++, missed++)
            assert_true(touches_hole(world, next));
        assert_true(next++ < end);
    }
    for (; next < end; next++, missed++)
        assert_true(touches_hole(world, next));
    return missed;
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void check_row(const struct timing *timing, const struct timing_row *row, uint32_t index)
{
    VEC(uint64_t) sorted = {0};
    uint64_t total = 0;
    vec_reserve(&sorted, TICKS);
    vec_each(episode, &timing->episodes) {
        if (episode->kind == row->kind && episode->row == index) {
            vec_push(&sorted, episode->duration);
            total += episode->duration;
        }
    }
    vec_sort(&sorted, compare_numbers);
    assert_int_equal(row->durations.count, sorted.count);
    assert_int_equal(row->durations.total, total);
    for (unsigned percent = 1; percent <= 100; percent++) {
        size_t rank = 1;
        while (rank * 100 < sorted.count * percent)
            rank++;
        assert_int_equal(distribution_percentile(&row->durations, percent), sorted.items[rank - 1]);
    }
    assert_int_equal(row->worst.count, MIN(sorted.count, 4));
    for (size_t i = 0; i < row->worst.count; i++)
        assert_int_equal(row->worst.items[i].episode.duration, sorted.items[sorted.count - 1 - i]);
    vec_free(&sorted);
}

/* Whether, in that tick, the time of `who` went to that part. */
static bool tick_fits(const struct timing *timing, const struct tick *tick, uint32_t who,
                      uint32_t cpu, const struct part *part)
{
    const struct simulated_task *task = who < TASK_COUNT ? &tick->tasks[who] : NULL;
    uint32_t other = who_is(timing, part->other);
    if (task && task->doing == IS_BLOCKED)
        return part->kind == PART_BLOCKED &&
               timing->cast.objects.items[part->object].address == task->object &&
               (task->holder == NO_ID ? other == NO_ID || part->is_only_waker
                                      : other == task->holder);
    uint32_t owner = tick->owners[task ? task->cpu : cpu];
    enum part_kind kind = owner == who             ? PART_RUNNING
                          : owner == PROFILER      ? PART_PROFILER
                          : owner >= FIRST_HANDLER ? PART_INTERRUPTED
                          : owner == IDLE_TID      ? PART_READY
                                                   : PART_PREEMPTED;
    return part->kind == kind &&
           part->was_woken == (kind == PART_PREEMPTED && task && task->was_woken) &&
           (kind == PART_PROFILER || kind == PART_READY || other == owner);
}

static void check_parts(const struct world *world, const struct timing *timing,
                        const part_list *parts, uint32_t who, const struct episode *whole)
{
    uint64_t sum = 0;
    vec_each(part, parts) {
        uint64_t expected = 0, found = 0;
        for (uint64_t time = whole->start; time < whole->end; time++)
            expected += tick_fits(timing, &world->ticks[time], who, whole->cpu, part);
        /* The model does not tell a queue's wakers apart. */
        vec_each(like, parts)
            found += like == part || (part->wait == WAIT_QUEUE && like->wait == WAIT_QUEUE)
                         ? like->time
                         : 0;
        assert_int_equal(found, expected);
        sum += part->time;
    }
    assert_int_equal(sum, whole->end - whole->start);
}

/* Each task in the chain was blocked on the next one's mutex for all of the time that is divided.
 */
static void check_holdups(const struct world *world, const struct timing *timing,
                          const struct worst_case *worst)
{
    uint32_t waiter = who_is(timing, worst->held.actor);
    assert_int_equal(worst->holdups.items->when.first, worst->held.start);
    assert_int_equal(worst->holdups.items->when.last, worst->held.end);
    vec_each(holdup, &worst->holdups) {
        uint32_t holder = who_is(timing, holdup->wait.other);
        struct episode stretch = {holdup->when.first, holdup->when.last, .cpu = holdup->wait.cpu};
        check_parts(world, timing, &holdup->parts, holder, &stretch);
        for (uint64_t time = stretch.start; time < stretch.end; time++) {
            assert_int_equal(world->ticks[time].tasks[waiter].doing, IS_BLOCKED);
            assert_int_equal(world->ticks[time].tasks[waiter].holder, holder);
        }
        waiter = holder;
    }
}

/* Returns whether there was one. */
static bool check_inversion(const struct world *world, const struct timing *timing,
                            const struct worst_case *worst)
{
    uint64_t longest = 0, named = 0;
    int32_t urgency = world->tasks[who_is(timing, worst->held.actor)].urgency;
    vec_each(holdup, &worst->holdups) {
        uint64_t times[TASK_COUNT] = {0};
        uint32_t holder = who_is(timing, holdup->wait.other);
        for (uint64_t time = holdup->when.first; time < holdup->when.last; time++) {
            const struct tick *tick = &world->ticks[time];
            uint32_t owner = tick->owners[tick->tasks[holder].cpu];
            if (tick->tasks[holder].doing == IS_READY && owner != IDLE_TID && owner < TASK_COUNT &&
                world->tasks[holder].urgency <= world->tasks[owner].urgency &&
                world->tasks[owner].urgency < urgency) {
                times[owner]++;
                longest = MAX(longest, times[owner]);
            }
        }
        if (worst->inversion.intruder != NO_ID && worst->inversion.holder == holdup->wait.other)
            named = times[who_is(timing, worst->inversion.intruder)];
    }
    longest = 100 * longest < worst->held.duration ? 0 : longest;
    assert_int_equal(worst->inversion.time, longest);
    assert_int_equal(worst->inversion.intruder != NO_ID, longest > 0);
    assert_int_equal(named, longest);
    return longest;
}

static void test_rows_and_explanations_equal_the_model(void **state)
{
    (void)state;
    size_t inversions = 0, chains = 0, cases = 0;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        struct script script = {0};
        struct world *world = simulate(seed, 0);
        const struct timing *timing = analyse(world, &script);
        assert_int_equal(check_instances(world, timing), 0);
        for (size_t kind = 0; kind < TABLE_COUNT; kind++) {
            const struct timing_table *table = &timing->tables[kind];
            assert_int_equal(table->omitted[OMITTED_UNMATCHED] + table->omitted[OMITTED_FOR_LOSS],
                             0);
            vec_each(row, &table->rows) {
                check_row(timing, row, (uint32_t)(row - table->rows.items));
                vec_each(worst, &row->worst) {
                    const struct episode *own = &worst->episode, *held = &worst->held;
                    check_parts(world, timing, &worst->parts, who_is(timing, own->actor), own);
                    cases++;
                    if (!episode_has_holder(held))
                        continue;
                    check_holdups(world, timing, worst);
                    chains += worst->holdups.count > 1;
                    inversions += check_inversion(world, timing, worst);
                }
            }
        }
        world_free(world, &script);
    }
    assert_true(cases > 5000 && inversions > 500 && chains > 100);
}

static void test_a_loss_costs_only_what_touches_it_and_invents_nothing(void **state)
{
    (void)state;
    size_t missed = 0, counted = 0;
    for (uint64_t seed = 1; seed <= 300; seed++) {
        struct script script = {0};
        struct world *world = simulate(seed, HOLES);
        const struct timing *timing = analyse(world, &script);
        missed += check_instances(world, timing);
        for (size_t kind = 0; kind < TABLE_COUNT; kind++)
            counted += timing->tables[kind].omitted[OMITTED_FOR_LOSS];
        world_free(world, &script);
    }
    /* What lies wholly in a hole leaves no trace to count. */
    assert_true(counted > 1000 && counted < missed);
}

static void test_a_large_set_keeps_its_ranks_within_the_stated_error(void **state)
{
    (void)state;
    uint64_t random = 7;
    struct distribution halves[2] = {{0}};
    VEC(uint64_t) all = {0};
    for (size_t i = 0; i < 3 * MOST_EXACT_DURATIONS; i++) {
        uint64_t bits = 1 + random_below(&random, 38);
        vec_push(&all, random_below(&random, 1ULL << bits));
        distribution_add(&halves[i % 4 == 0], all.items[i]);
    }
    struct distribution *set = &halves[1];
    distribution_merge(set, &halves[0]);
    distribution_finish(set);
    assert_null(set->values.items);
    vec_sort(&all, compare_numbers);
    for (size_t rank = 1; rank <= all.count; rank += 997) {
        uint64_t exact = all.items[rank - 1];
        assert_in_range(distribution_at_rank(set, (int64_t)rank), exact - exact / 256,
                        exact + exact / 256);
    }
    assert_int_equal(distribution_percentile(set, 100), *vec_last(&all));
    struct histogram_bin bins[HISTOGRAM_BINS];
    uint64_t binned = 0;
    for (size_t i = distribution_histogram(set, bins); i-- > 0;)
        binned += bins[i].count;
    assert_int_equal(binned, all.count);
    distribution_free(set);
    vec_free(&all);
}

/* Durations come in `steps` values. On the later side, `late` of them take ten times as long. */
static enum span_verdict verdict_on(uint64_t *random, size_t count, uint64_t steps, size_t late)
{
    struct span_diff diff = {0};
    for (size_t side = 0; side < 2; side++) {
        struct timing_row *row = vec_add(&diff.sides[side].tables[EPISODE_SPAN].rows);
        row->name = "step";
        for (size_t i = 0; i < count; i++)
            distribution_add(&row->durations,
                             (steps + random_below(random, steps)) * (side && i < late ? 10 : 1));
        distribution_finish(&row->durations);
    }
    span_diff_compare(&diff);
    enum span_verdict verdict = diff.rows.items->verdict;
    span_diff_free(&diff);
    return verdict;
}

static void test_like_spans_seldom_differ_and_a_late_tail_does(void **state)
{
    (void)state;
    uint64_t random = 3;
    size_t alarms = 0;
    for (size_t pair = 0; pair < 3000; pair++)
        alarms +=
            verdict_on(&random, pair % 2 ? 40 : 1000, pair % 3 ? 100000 : 3, 0) <= SPAN_FASTER;
    assert_in_range(alarms, 1, 30);
    assert_int_equal(verdict_on(&random, 450, 100000, 10), SPAN_SLOWER);
    assert_int_equal(verdict_on(&random, 6, 100000, 6), SPAN_SLOWER);
    assert_int_equal(verdict_on(&random, 5, 100000, 5), SPAN_TOO_FEW);
    assert_int_equal(verdict_on(&random, 20, 1, 20), SPAN_SLOWER);
    assert_int_equal(verdict_on(&random, 20, 1, 0), SPAN_NOISE);
    assert_int_equal(verdict_on(&random, 2 * MOST_EXACT_DURATIONS, 1, 2000), SPAN_SLOWER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rows_and_explanations_equal_the_model),
        cmocka_unit_test(test_a_loss_costs_only_what_touches_it_and_invents_nothing),
        cmocka_unit_test(test_a_large_set_keeps_its_ranks_within_the_stated_error),
        cmocka_unit_test(test_like_spans_seldom_differ_and_a_late_tail_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
