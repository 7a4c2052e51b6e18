/*
 * Counts pairs of ticks on two CPUs, a few microseconds apart, that are both at the memory with one
 * of them writing. Threads that go there independently make as many such pairs as they do over a
 * span of milliseconds. Threads that take turns make almost none.
 */
#include "c2c/clock/simultaneity.h"

#include "base/sort.h"

#include <math.h>

enum {
    MICROSECOND = 1000,
    NARROWEST_WINDOW = 8 * MICROSECOND,
    ALWAYS_ALLOWED_WINDOW = 32 * MICROSECOND,
    CLOSER_RATIO = 4,
    ONE_PERIOD_WINDOW = 512 * MICROSECOND,
    WIDEST_WINDOW = 2048 * MICROSECOND,
    BACKGROUND_WINDOW = 8192 * MICROSECOND,
    MOST_BACKGROUND_SUBJECTS = 2000,
    FEWEST_EXPECTED_PAIRS = 6,
    ENOUGH_EXPECTED_PAIRS = 30,
    FEWEST_WATCHED_PAIRS = 4,
    FEWEST_CHANGES_OF_HANDS = 8,
    /* An access that does not stall is caught this much less often than one that does. */
    PASSING_WEIGHT = 6,
    /* Other threads that take less than one part in so many of a thread's time do it no harm. */
    HARMLESS_RATIO = 30,
    DOMINANT_RATIO = 10,
    REGULAR_RATIO = 2,
    FEWEST_REGULAR_VISITS = 20,
    SHORTEST_TURN = 100 * MICROSECOND,
    /* A sample holds its thread up for so long, and with it the end of its turn. */
    SAMPLE_DELAY = 10 * MICROSECOND,
};

/* How far from a half the share of conflicts may be, for two threads that take turns. */
static const double TURNS_SLACK = 0.15;
static const double STANDARD_DEVIATIONS = 2.5;

/* The ticks of other threads on other CPUs near the subjects, and those that conflict with them. */
struct neighbours {
    uint64_t before, after, conflicts;
    uint64_t elsewhere; /* those that are not at the memory */
};

struct simultaneity_test simultaneity_test_new(const struct timeline *timeline)
{
    return (struct simultaneity_test){timeline, mem_array(uint8_t, timeline->ticks.count),
                                      mem_array(uint32_t, timeline->clock_ticks_by_thread.count)};
}

void simultaneity_test_free(struct simultaneity_test *test)
{
    free(test->kind_by_tick);
    free(test->visits_by_thread);
}

static void meet(const struct simultaneity_test *test, size_t subject, size_t other,
                 struct neighbours *found)
{
    const struct tick *own = &test->timeline->ticks.items[subject];
    const struct tick *near = &test->timeline->ticks.items[other];
    if (near->kind != TICK_CLOCK || near->thread == own->thread || near->cpu == own->cpu ||
        !test->visits_by_thread[near->thread])
        return;
    *(other < subject ? &found->before : &found->after) += 1;
    unsigned kind = test->kind_by_tick[other];
    found->elsewhere += !kind;
    found->conflicts += kind && (kind | test->kind_by_tick[subject]) & ACCESS_WRITE;
}

static struct neighbours find_neighbours(const struct simultaneity_test *test,
                                         const id_list *subjects, uint64_t window, size_t stride)
{
    const tick_list *ticks = &test->timeline->ticks;
    struct neighbours found = {0};
    for (size_t i = 0; i < subjects->count; i += stride) {
        size_t subject = subjects->items[i];
        uint64_t time = ticks->items[subject].time;
        for (size_t at = subject; at-- > 0 && time - ticks->items[at].time <= window;)
            meet(test, subject, at, &found);
        for (size_t at = subject + 1; at < ticks->count && ticks->items[at].time - time <= window;
             at++)
            meet(test, subject, at, &found);
    }
    return found;
}

/* The neighbours whatever the timing, within a few milliseconds. */
static struct neighbours find_background(const struct simultaneity_test *test,
                                         const id_list *subjects)
{
    return find_neighbours(test, subjects, BACKGROUND_WINDOW,
                           subjects->count / MOST_BACKGROUND_SUBJECTS + 1);
}

/* The chance that a neighbour conflicts. */
static double background_rate(const struct simultaneity_test *test, const id_list *subjects)
{
    struct neighbours found = find_background(test, subjects);
    return found.conflicts ? (double)found.conflicts / (double)(found.before + found.after) : 0;
}

/*
 * Short turns make some pairs too, where a window spans the end of one, so the pairs must be well
 * above that. Threads that take turns are also hardly ever both away, which doubles the evidence.
 */
static bool rules_out_short_turns(const struct simultaneity_test *test,
                                  const struct coincidence *seen)
{
    id_list absent = {0};
    for (uint32_t i = 0; i < test->timeline->ticks.count; i++) {
        const struct tick *tick = &test->timeline->ticks.items[i];
        if (tick->kind == TICK_CLOCK && test->visits_by_thread[tick->thread] &&
            !test->kind_by_tick[i])
            vec_push(&absent, i);
    }
    struct neighbours far = find_background(test, &absent);
    struct neighbours near = find_neighbours(test, &absent, seen->window_ns, 1);
    vec_free(&absent);
    double rate = (double)far.elsewhere / (double)MAX(far.before + far.after, 1);
    double expected = seen->expected + rate * (double)(near.before + near.after) / 2;
    double in_turns = expected * (double)(seen->window_ns + SAMPLE_DELAY) / SHORTEST_TURN;
    return (double)seen->observed + (double)near.elsewhere / 2 >=
           in_turns + STANDARD_DEVIATIONS * sqrt(in_turns);
}

/*
 * If two threads are each at the memory far more often than they meet there, they hand it on, as
 * they do a job. A window wider than the clock's period would take that for a meeting.
 */
static uint64_t widest_window(const struct simultaneity_test *test, double rate)
{
    size_t regulars = 0;
    for (size_t thread = 0; thread < test->timeline->clock_ticks_by_thread.count; thread++) {
        double ticks = (double)test->timeline->clock_ticks_by_thread.items[thread];
        uint32_t visits = test->visits_by_thread[thread];
        regulars += visits >= FEWEST_REGULAR_VISITS && visits > REGULAR_RATIO * rate * ticks;
    }
    return regulars >= 2 ? ONE_PERIOD_WINDOW : WIDEST_WINDOW;
}

/*
 * While one CPU is being sampled, the other runs uncontended and is seldom caught at the line. That
 * leaves fewer visits with a neighbour just before them, and fewer pairs.
 */
static double chances_among(struct neighbours found)
{
    return (double)MIN(found.before, found.after);
}

/* How often a visit closely follows one of another thread on another CPU. */
static size_t changes_of_hands(const struct simultaneity_test *test, const id_list *subjects,
                               uint64_t window)
{
    const struct tick *ticks = test->timeline->ticks.items;
    id_list in_order = {0};
    vec_append(&in_order, subjects->items, subjects->count);
    sort_by_number(in_order.items, in_order.count, sizeof *in_order.items, 0,
                   sizeof *in_order.items);
    size_t changes = 0;
    for (size_t i = 1; i < in_order.count; i++) {
        const struct tick *earlier = &ticks[in_order.items[i - 1]],
                          *later = &ticks[in_order.items[i]];
        changes += earlier->thread != later->thread && earlier->cpu != later->cpu &&
                   later->time - earlier->time <= window;
    }
    vec_free(&in_order);
    return changes;
}

static enum simultaneity judge_clock(const struct simultaneity_test *test, const id_list *subjects,
                                     struct coincidence *coincidence)
{
    double rate = background_rate(test, subjects);
    if (rate == 0)
        return NEVER_MET;
    enum simultaneity result = UNDECIDED;
    uint64_t widest = widest_window(test, rate);
    for (uint64_t window = NARROWEST_WINDOW; window <= widest; window *= 2) {
        struct neighbours found = find_neighbours(test, subjects, window, 1);
        double chances = chances_among(found);
        struct coincidence seen = {found.conflicts / 2, rate * chances, .window_ns = window};

        /* A wide window is for rare visits. With frequent ones it would only blur short turns. */
        bool is_fair =
            window <= ALWAYS_ALLOWED_WINDOW || (double)window * rate * rate <= NARROWEST_WINDOW;
        if (!is_fair && (result != UNDECIDED || window > ONE_PERIOD_WINDOW))
            break;
        if (seen.expected < FEWEST_EXPECTED_PAIRS)
            continue;
        /* Threads that take turns are each there for at most half of the time. */
        if (!is_fair && (double)seen.observed < 0.75 * chances)
            break;
        *coincidence = seen;
        result = (double)seen.observed >= seen.expected / 2 ? SIMULTANEOUS : TAKEN_IN_TURNS;
        if (seen.expected >= ENOUGH_EXPECTED_PAIRS)
            break;
    }
    /* In a window of several periods, a single handover makes many pairs. */
    if (result == SIMULTANEOUS && coincidence->window_ns > ONE_PERIOD_WINDOW &&
        changes_of_hands(test, subjects, coincidence->window_ns) < FEWEST_CHANGES_OF_HANDS)
        return UNDECIDED;
    if (coincidence->window_ns > ALWAYS_ALLOWED_WINDOW) {
        struct neighbours found =
            find_neighbours(test, subjects, coincidence->window_ns / CLOSER_RATIO, 1);
        coincidence->closer = (struct pair_count){found.conflicts / 2, rate * chances_among(found)};
    }
    bool may_be_turns =
        fabs(rate - 0.5) < TURNS_SLACK && coincidence->window_ns <= ALWAYS_ALLOWED_WINDOW;
    if (result == SIMULTANEOUS && may_be_turns && !rules_out_short_turns(test, coincidence))
        return UNDECIDED;
    return result;
}

/* A watchpoint waits to be hit, so it would find a thread that the clock sees taking turns. */
static bool watchpoints_confirm(const struct simultaneity_test *test, id_list *hits,
                                struct coincidence *coincidence)
{
    size_t kept = 0;
    vec_each(hit, hits) {
        uint32_t thread = test->timeline->ticks.items[*hit].thread;
        if ((uint64_t)test->visits_by_thread[thread] * HIDDEN_RATIO <=
            test->timeline->clock_ticks_by_thread.items[thread])
            hits->items[kept++] = *hit;
    }
    hits->count = kept;
    struct neighbours found = find_neighbours(test, hits, ONE_PERIOD_WINDOW, 1);
    double expected = background_rate(test, hits) * (double)(found.before + found.after);
    if (found.conflicts < FEWEST_WATCHED_PAIRS || (double)found.conflicts < 0.7 * expected)
        return false;
    *coincidence = (struct coincidence){found.conflicts, expected, ONE_PERIOD_WINDOW,
                                        .needed_watchpoint = true};
    return true;
}

/*
 * A line changes hands no more often than its other users come. If they hardly do, the time that
 * one thread spends there is the price of its own instructions.
 */
static bool is_one_threads_own(const struct simultaneity_test *test, const struct visit *visits,
                               size_t count)
{
    const struct tick *ticks = test->timeline->ticks.items;
    uint32_t owner = ticks[visits->tick].thread;
    for (const struct visit *visit = visits; visit < visits + count; visit++) {
        uint32_t thread = ticks[visit->tick].thread;
        owner = test->visits_by_thread[thread] > test->visits_by_thread[owner] ? thread : owner;
    }
    uint64_t others = 0;
    for (const struct visit *visit = visits; visit < visits + count; visit++) {
        if (ticks[visit->tick].kind == TICK_CLOCK && ticks[visit->tick].thread != owner)
            others += visit->stalled_code && visit->kind & ACCESS_READ ? 1 : PASSING_WEIGHT;
    }
    return others * DOMINANT_RATIO < test->visits_by_thread[owner] &&
           others * HARMLESS_RATIO < test->timeline->clock_ticks_by_thread.items[owner];
}

enum simultaneity simultaneity_of(struct simultaneity_test *test, const struct visit *visits,
                                  size_t count, struct coincidence *coincidence)
{
    id_list subjects = {0}, hits = {0};
    for (const struct visit *visit = visits; visit < visits + count; visit++) {
        const struct tick *tick = &test->timeline->ticks.items[visit->tick];
        if (!test->kind_by_tick[visit->tick]) {
            vec_push(tick->kind == TICK_CLOCK ? &subjects : &hits, visit->tick);
            test->visits_by_thread[tick->thread] += tick->kind == TICK_CLOCK;
        }
        test->kind_by_tick[visit->tick] |= visit->kind;
    }
    enum simultaneity result = is_one_threads_own(test, visits, count)
                                   ? NEVER_MET
                                   : judge_clock(test, &subjects, coincidence);
    if (result <= UNDECIDED && watchpoints_confirm(test, &hits, coincidence))
        result = SIMULTANEOUS;

    for (const struct visit *visit = visits; visit < visits + count; visit++) {
        test->kind_by_tick[visit->tick] = 0;
        test->visits_by_thread[test->timeline->ticks.items[visit->tick].thread] = 0;
    }
    vec_free(&subjects);
    vec_free(&hits);
    return result;
}
