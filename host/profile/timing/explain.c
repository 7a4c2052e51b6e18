/* The second pass: watches the worst cases' tasks, and their holders, and divides their time. */
#include "base/sort.h"
#include "profile/timing/steps.h"

enum {
    /* Less of a wait than this is the kernel's way to a switch, or else too little to blame. */
    LEAST_INTRUSION_PERCENT = 1,
    /* A holder's own wait for a lock is followed if it is this much of the holder's time. */
    LEAST_HOLDUP_PERCENT = 10,
};

/* Some of the time for which a task was ready. It counts if the task then gets that CPU. */
struct delay {
    uint32_t cpu;
    uint32_t kind, other;
    struct time_span when;
    uint64_t time;
    struct inversion inversion; /* with a `time` of 0 if it was none */
};

/* One agent, over one stretch of time. */
struct watch {
    uint64_t start, end;
    uint32_t agent;
    uint32_t waiter; /* the agent that this one holds up, or NO_ID */
    part_list *parts;
    struct worst_case *worst;
    bool is_of_holdup;  /* the case's last */
    struct holdup next; /* its agent's longest wait for a holder; `when` is empty if it had none */
    VEC(struct delay) delays;
    VEC(struct inversion) inversions; /* one for each intruder */
};

typedef VEC(struct watch) watch_list;

/* An agent's watches, by start. */
struct watch_queue {
    struct watch *next, *end;
    VEC(struct watch *) begun;
    uint64_t quiet_until; /* none needs attention before then */
};

struct explainer {
    struct tracker tracker;
    VEC(struct watch_queue) queues; /* by agent */
};

static const size_t PART_KEY_SIZE = offsetof(struct part, is_only_waker);

static void add_part(part_list *parts, struct part added)
{
    if (!added.time)
        return;
    vec_each(part, parts) {
        if (memcmp(part, &added, PART_KEY_SIZE) != 0)
            continue;
        if (part->kind != PART_BLOCKED)
            part->when = (struct time_span){MIN(part->when.first, added.when.first),
                                            MAX(part->when.last, added.when.last)};
        else if (added.time > part->when.last - part->when.first)
            part->when = added.when;
        part->time += added.time;
        return;
    }
    vec_push(parts, added);
}

static struct part part_of(enum part_kind kind, uint32_t other, struct time_span when)
{
    return (struct part){.kind = kind,
                         .other = other,
                         .object = NO_ID,
                         .time = when.last - when.first,
                         .when = when};
}

static uint64_t length_of(struct time_span span)
{
    return span.last - span.first;
}

/* An empty span if they do not meet. */
static struct time_span overlap(const struct watch *watch, uint64_t start, uint64_t end)
{
    start = MAX(start, watch->start);
    return (struct time_span){start, MAX(start, MIN(end, watch->end))};
}

static void update_queue(struct watch_queue *queue, uint64_t since, uint64_t now)
{
    for (; queue->next != queue->end && queue->next->start < now; queue->next++)
        vec_push(&queue->begun, queue->next);
    vec_keep(watch, &queue->begun, (*watch)->end > since);
    queue->quiet_until = queue->begun.count          ? 0
                         : queue->next == queue->end ? UINT64_MAX
                                                     : queue->next->start;
}

/* NULL if the agent has no watch that has begun, and is not over by `since`. */
static inline struct watch_queue *watches_of(struct explainer *explainer, uint32_t agent,
                                             uint64_t since)
{
    if (agent >= explainer->queues.count ||
        explainer->tracker.state.now <= explainer->queues.items[agent].quiet_until)
        return NULL;
    struct watch_queue *queue = &explainer->queues.items[agent];
    update_queue(queue, since, explainer->tracker.state.now);
    return queue->begun.count ? queue : NULL;
}

/* How others see the time that an agent takes from them. */
static struct part taken_by(struct tracker *tracker, uint32_t agent, struct time_span when)
{
    switch (tracker->state.agents.items[agent].kind) {
    case AGENT_THREAD:
        return part_of(PART_PREEMPTED, tracker_actor(tracker, agent), when);
    case AGENT_HANDLER:
        return part_of(PART_INTERRUPTED, tracker_actor(tracker, agent), when);
    case AGENT_PROFILER:
        return part_of(PART_PROFILER, NO_ID, when);
    case AGENT_IDLE:
        return part_of(PART_READY, tracker_actor(tracker, agent), when);
    default:
        return part_of(PART_READY, NO_ID, when);
    }
}

static void charge_on_core(struct explainer *explainer, const struct core *core, uint32_t agent)
{
    struct tracker *tracker = &explainer->tracker;
    if (tracker->state.agents.items[agent].state == STATE_BLOCKED)
        return;
    struct watch_queue *queue = watches_of(explainer, agent, core->since);
    if (!queue)
        return;
    vec_each(watch, &queue->begun) {
        struct time_span when = overlap(*watch, core->since, tracker->state.now);
        add_part((*watch)->parts, agent == core_owner(core)
                                      ? part_of(PART_RUNNING, tracker_actor(tracker, agent), when)
                                      : taken_by(tracker, core_owner(core), when));
    }
}

static void note_delay(struct tracker *tracker, struct watch *watch, const struct core *core,
                       struct time_span when)
{
    struct part part = taken_by(tracker, core_owner(core), when);
    if (!part.time)
        return;
    struct delay *delay = NULL;
    vec_each(known, &watch->delays) {
        if (known->cpu == core->cpu && known->kind == part.kind && known->other == part.other)
            delay = known;
    }
    if (!delay) {
        delay = vec_add(&watch->delays);
        *delay = (struct delay){core->cpu, part.kind, part.other, .when = when};
    }
    delay->when.last = when.last;
    delay->time += part.time;

    if (watch->waiter == NO_ID || part.kind != PART_PREEMPTED)
        return;
    const struct agent *waiter = &tracker->state.agents.items[watch->waiter];
    const struct agent *holder = &tracker->state.agents.items[watch->agent];
    const struct agent *intruder = &tracker->state.agents.items[core_owner(core)];
    if (is_less_urgent(holder, waiter) && is_less_urgent(intruder, waiter) &&
        !is_less_urgent(intruder, holder))
        delay->inversion = (struct inversion){.intruder = part.other,
                                              .time = delay->inversion.time + part.time,
                                              .waiter_priority = waiter->priority,
                                              .holder_priority = holder->priority,
                                              .intruder_priority = intruder->priority};
}

static void take_core_time(struct tracker *tracker, const struct core *core)
{
    struct explainer *explainer = (struct explainer *)tracker;
    charge_on_core(explainer, core, core->task);
    for (uint32_t level = 0; level < core->depth; level++)
        charge_on_core(explainer, core, core->levels[level].agent);
    vec_each(id, &tracker->state.ready) {
        uint64_t since = tracker->state.agents.items[*id].open.start;
        struct watch_queue *queue = watches_of(explainer, *id, since);
        for (size_t i = 0; queue && i < queue->begun.count; i++) {
            struct watch *watch = queue->begun.items[i];
            note_delay(tracker, watch, core,
                       overlap(watch, MAX(since, core->since), tracker->state.now));
        }
    }
}

static void add_inversion(struct watch *watch, struct inversion added)
{
    vec_each(inversion, &watch->inversions) {
        if (inversion->intruder == added.intruder) {
            inversion->time += added.time;
            return;
        }
    }
    vec_push(&watch->inversions, added);
}

static void charge_ready(struct watch *watch, const struct episode *ready, bool is_sure)
{
    struct part rest =
        part_of(is_sure ? PART_READY : PART_AWAY, NO_ID, overlap(watch, ready->start, ready->end));
    vec_each(delay, &watch->delays) {
        if (delay->cpu != ready->cpu || delay->cpu == NO_ID)
            continue;
        struct part part = part_of(is_sure ? delay->kind : PART_AWAY, delay->other, delay->when);
        part.time = delay->time;
        part.was_woken = part.kind == PART_PREEMPTED && ready->kind == EPISODE_WAKEUP;
        rest.time -= MIN(rest.time, part.time);
        add_part(watch->parts, part);
        if (delay->inversion.time)
            add_inversion(watch, delay->inversion);
    }
    watch->delays.count = 0;
    add_part(watch->parts, rest);
}

static void charge_wait(struct watch *watch, const struct episode *wait)
{
    struct part part = part_of(PART_BLOCKED, wait->other, overlap(watch, wait->start, wait->end));
    part.when = (struct time_span){wait->start, wait->end}; /* its stack is from its start */
    part.object = wait->object;
    part.wait = wait->wait;
    part.is_only_waker = wait->is_only_waker;
    add_part(watch->parts, part);
    struct time_span held = overlap(watch, wait->held.first, wait->held.last);
    if (episode_has_holder(wait) && !wait->omission &&
        length_of(held) > length_of(watch->next.when))
        watch->next = (struct holdup){*wait, .when = held};
}

static void take_episode(struct tracker *tracker, struct episode *episode,
                         const struct episode *longest_wait)
{
    (void)longest_wait;
    struct watch_queue *queue =
        watches_of((struct explainer *)tracker, episode->agent, episode->start);
    for (size_t i = 0; queue && i < queue->begun.count; i++) {
        if (episode->kind == EPISODE_WAIT)
            charge_wait(queue->begun.items[i], episode);
        else
            charge_ready(queue->begun.items[i], episode,
                         episode->kind == EPISODE_WAKEUP || tracker->timeline->playback.has_waits);
    }
}

static int largest_first(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    return a->time != b->time   ? COMPARE(b->time, a->time)
           : a->kind != b->kind ? COMPARE(a->kind, b->kind)
                                : COMPARE(a->when.first, b->when.first);
}

static void keep_inversion(struct worst_case *worst, const struct inversion *found)
{
    if (found->time <= worst->inversion.time ||
        percent_of(found->time, worst->held.duration) < LEAST_INTRUSION_PERCENT)
        return;
    worst->inversion = *found;
    worst->inversion.wait = worst->held;
    worst->inversion.holder = vec_last(&worst->holdups)->wait.other;
    worst->inversion.object = vec_last(&worst->holdups)->wait.object;
}

/* The holdups must not move while they are watched, so a case gets at most one in each round. */
static void watch_holdup(watch_list *watches, struct worst_case *worst, struct holdup holdup)
{
    worst->holdups.capacity = ++worst->holdups.count; /* there may be very many cases */
    worst->holdups.items = mem_resize(worst->holdups.items, worst->holdups.count, sizeof holdup);
    *vec_last(&worst->holdups) = holdup;
    vec_push(watches,
             (struct watch){holdup.when.first, holdup.when.last, holdup.wait.other_agent,
                            worst->held.is_only_waker ? NO_ID : worst->held.agent,
                            &vec_last(&worst->holdups)->parts, worst, .is_of_holdup = true});
}

static void finish_watch(struct watch *watch, watch_list *next_round)
{
    struct part rest = part_of(PART_UNKNOWN, NO_ID, (struct time_span){watch->start, watch->end});
    vec_each(part, watch->parts)
        rest.time -= MIN(rest.time, part->time);
    add_part(watch->parts, rest);
    vec_sort(watch->parts, largest_first);
    vec_each(inversion, &watch->inversions)
        keep_inversion(watch->worst, inversion);
    vec_free(&watch->delays);
    vec_free(&watch->inversions);
    if (watch->is_of_holdup && watch->worst->holdups.count < MOST_HOLDUPS &&
        percent_of(length_of(watch->next.when), watch->end - watch->start) >= LEAST_HOLDUP_PERCENT)
        watch_holdup(next_round, watch->worst, watch->next);
}

static void add_watches(watch_list *watches, struct worst_case *worst)
{
    const struct episode *own = &worst->episode;
    vec_push(watches, (struct watch){own->start, own->end, own->agent, NO_ID, &worst->parts,
                                     .worst = worst});
    if (worst->held.other != NO_ID)
        watch_holdup(watches, worst, (struct holdup){worst->held, .when = worst->held.held});
}

/* One run of the tracker, for `count` watches that come by start. */
static struct error *watch_together(struct timing *timing, struct source_timeline *timeline,
                                    struct watch *watches, size_t count, uint64_t until)
{
    struct explainer explainer = {.tracker = {.ended = take_episode,
                                              .held = take_core_time,
                                              .wanted_kinds = 1U << EPISODE_WAIT |
                                                              1U << EPISODE_WAKEUP |
                                                              1U << EPISODE_PREEMPTION,
                                              .cast = &timing->cast}};
    const struct snapshot *from = snapshots_before(&timeline->snapshots, watches->start);
    sort_by_number(watches, count, sizeof *watches, offsetof(struct watch, agent),
                   sizeof watches->agent);
    for (struct watch *watch = watches; watch < watches + count; watch++) {
        while (explainer.queues.count <= watch->agent)
            vec_push(&explainer.queues, (struct watch_queue){watch, .end = watch});
        vec_last(&explainer.queues)->end = watch + 1;
    }
    struct error *error = tracker_run(&explainer.tracker, timeline, from, until);
    vec_each(queue, &explainer.queues)
        vec_free(&queue->begun);
    vec_free(&explainer.queues);
    return error;
}

static struct error *watch_all(struct timing *timing, struct source_timeline *timeline,
                               watch_list watches)
{
    vec_sort_by(&watches, start);
    struct error *error = NULL;
    for (size_t first = 0, end = 0; !error && first < watches.count; first = end) {
        /* A run goes on until a snapshot offers a short cut to the next watch. */
        uint64_t until = watches.items[end++].end;
        for (; end < watches.count; end++) {
            const struct snapshot *next =
                snapshots_before(&timeline->snapshots, watches.items[end].start);
            if (next && next->turn.time > until)
                break;
            until = MAX(until, watches.items[end].end);
        }
        error = watch_together(timing, timeline, &watches.items[first], end - first, until);
    }
    return error;
}

struct error *explain_cases(struct timing *timing, struct source_timeline *timeline,
                            const case_list *cases)
{
    watch_list watches = {0};
    vec_each(worst, cases) {
        if (timing->cast.actors.items[(*worst)->episode.actor].source == timeline->index)
            add_watches(&watches, *worst);
    }
    struct error *error = NULL;
    while (watches.count) {
        error = error ? error : watch_all(timing, timeline, watches);
        watch_list next_round = {0};
        vec_each(watch, &watches)
            finish_watch(watch, &next_round);
        vec_free(&watches);
        watches = next_round;
    }
    return error;
}
