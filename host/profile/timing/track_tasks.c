/* Each task as running, ready or blocked, and who holds what it waits for. */
#include "profile/timing/tracker_parts.h"

/* NO_ID unless it is a thread: idle tasks and handlers are never ready or blocked. */
static uint32_t thread_of(struct tracker *tracker, const struct moment *moment)
{
    uint32_t id = moment->tid == WHOEVER_RUNS ? core_of(tracker, moment)->task
                                              : agent_of(tracker, moment, moment->tid, false);
    return id != NO_ID && agent_at(tracker, id)->kind == AGENT_THREAD ? id : NO_ID;
}

static void note_process(struct agent *agent, const struct moment *moment)
{
    if (moment->pid != NO_ID && moment->pid != agent->pid && moment->tid != WHOEVER_RUNS) {
        agent->pid = moment->pid;
        agent->actor = NO_ID;
    }
}

static void begin_state(struct tracker *tracker, uint32_t id, enum episode_kind kind)
{
    struct agent *agent = agent_at(tracker, id);
    episode_begin(&agent->open, kind, tracker->state.now, id);
    if (tracker->state.now < tracker->state.blind_until)
        agent->open.omission = OMITTED_FOR_LOSS;
    agent->state = kind == EPISODE_WAIT ? STATE_BLOCKED : STATE_READY;
    if (agent->state == STATE_READY) {
        agent->ready_index = (uint32_t)tracker->state.ready.count;
        vec_push(&tracker->state.ready, id);
    }
}

static void end_state(struct tracker *tracker, uint32_t id, enum omission why)
{
    struct agent *agent = agent_at(tracker, id);
    struct episode *episode = &agent->open;
    enum agent_state state = agent->state;
    agent->state = STATE_UNKNOWN;
    if (state != STATE_READY && state != STATE_BLOCKED)
        return;
    episode->duration = tracker->state.now - episode->start;
    episode->cpu = agent->cpu;
    episode->section = agent->section;
    episode->omission = episode->omission ? episode->omission : (uint8_t)why;
    if (state == STATE_READY) {
        agent->ready_time += episode->duration;
        uint32_t moved = tracker->state.ready.items[--tracker->state.ready.count];
        tracker->state.ready.items[agent->ready_index] = moved;
        agent_at(tracker, moved)->ready_index = agent->ready_index;
    } else if (agent->resource != NO_ID) {
        vec_keep(waiter, &tracker->state.resources.items[agent->resource].waiters, *waiter != id);
        agent->resource = NO_ID;
    }
    announce(tracker, episode, NULL);
    if (state == STATE_BLOCKED && episode->other != NO_ID && agent->spans.count &&
        episode->start >= vec_last(&agent->spans)->start &&
        episode->duration > vec_last(&agent->spans)->longest_wait.duration)
        vec_last(&agent->spans)->longest_wait = *episode;
}

static void end_wait(struct tracker *tracker, uint32_t id, uint32_t waker, enum omission why)
{
    if (waker != NO_ID && (waker == id || agent_at(tracker, waker)->kind != AGENT_THREAD))
        waker = NO_ID;
    holders_settle(tracker, id, waker);
    end_state(tracker, id, why);
}

static void end_any_state(struct tracker *tracker, uint32_t id, enum omission why)
{
    if (agent_at(tracker, id)->state == STATE_BLOCKED)
        end_wait(tracker, id, NO_ID, why);
    else
        end_state(tracker, id, why);
}

static void settle_its_core(struct tracker *tracker, const struct agent *agent)
{
    if (agent->core != NO_ID)
        core_settle(tracker, &tracker->state.cores.items[agent->core]);
}

static void take_off_core(struct tracker *tracker, struct agent *agent)
{
    if (agent->core == NO_ID)
        return;
    struct core *core = &tracker->state.cores.items[agent->core];
    core_settle(tracker, core);
    core->task = core->unknown_task;
    agent->core = NO_ID;
}

void tasks_forget(struct tracker *tracker, uint32_t id, enum omission why)
{
    take_off_core(tracker, agent_at(tracker, id));
    end_any_state(tracker, id, why);
}

static void leave(struct tracker *tracker, uint32_t id)
{
    struct agent *agent = agent_at(tracker, id);
    if (agent->kind == AGENT_UNKNOWN) {
        spans_abandon(tracker, id, agent->lost_spans ? OMITTED_FOR_LOSS : OMITTED_UNMATCHED);
        return;
    }
    take_off_core(tracker, agent);
    agent->has_left = true;
    /* It may go on to the CPU whose records are missing. */
    if (tracker->state.now < tracker->state.blind_until)
        spans_spoil(agent);
    if (agent->kind != AGENT_THREAD)
        agent->state = STATE_UNKNOWN;
    else if (agent->state == STATE_RUNNING || agent->state == STATE_UNKNOWN)
        begin_state(tracker, id, EPISODE_PREEMPTION);
}

void tasks_switch_in(struct tracker *tracker, const struct moment *moment)
{
    struct core *core = core_of(tracker, moment);
    uint32_t id =
        moment->tid >= WHOEVER_RUNS ? NO_ID : agent_of(tracker, moment, moment->tid, false);
    core_settle(tracker, core);
    core->section = moment->section;
    handlers_note_switch(tracker, core);
    if (core->task != id)
        leave(tracker, core->task);
    if (id == NO_ID)
        return;
    struct agent *agent = agent_at(tracker, id);
    take_off_core(tracker, agent);
    note_process(agent, moment);
    agent->cpu = core->cpu;
    agent->section = core->section;
    end_any_state(tracker, id, OMITTED_NOT);
    agent->state = STATE_RUNNING;
    agent->core = (uint32_t)(core - tracker->state.cores.items);
    core->task = id;
}

void tasks_switch_out(struct tracker *tracker, const struct moment *moment)
{
    uint32_t id = moment->tid == WHOEVER_RUNS ? core_of(tracker, moment)->task
                                              : agent_of(tracker, moment, moment->tid, false);
    if (id == NO_ID)
        return;
    struct agent *agent = agent_at(tracker, id);
    note_process(agent, moment);
    agent->cpu = moment->cpu;
    if (moment->kind == MOMENT_SWITCH_AWAY)
        tasks_forget(tracker, id, OMITTED_UNFINISHED);
    else
        leave(tracker, id);
}

void tasks_make_ready(struct tracker *tracker, const struct moment *moment)
{
    tracker->state.has_readiness = true;
    uint32_t id = thread_of(tracker, moment);
    if (id == NO_ID)
        return;
    uint32_t waker = agent_of(tracker, moment, moment->waker, moment->in_handler);
    if (waker != NO_ID && (agent_at(tracker, waker)->kind == AGENT_UNKNOWN ||
                           agent_at(tracker, waker)->kind == AGENT_IDLE))
        waker = NO_ID;
    struct agent *agent = agent_at(tracker, id);
    /* What began during a loss may have ended in it too. */
    if (agent->state == STATE_RUNNING || (agent->state == STATE_READY && !agent->open.omission))
        return;
    settle_its_core(tracker, agent);
    if (agent->state == STATE_BLOCKED)
        end_wait(tracker, id, waker, OMITTED_NOT);
    else
        end_state(tracker, id, OMITTED_NOT);
    if (agent->core != NO_ID) {
        agent->state = STATE_RUNNING;
        return;
    }
    begin_state(tracker, id, EPISODE_WAKEUP);
    agent->open.other_agent = waker;
}

/* Past the limit, all further objects are one. */
static uint32_t resource_of(struct tracker *tracker, const struct moment *moment)
{
    struct resource wanted = {.address = moment->object,
                              .pid = moment->is_private ? moment->pid : NO_ID,
                              .object = NO_ID,
                              .holder = NO_ID};
    const size_t key_size = offsetof(struct resource, name);
    __typeof__(tracker->state.resources) *table = &tracker->state.resources;
    if (table->count >= MOST_OBJECTS &&
        !table_index_probe(&table->index, table->items, table->count, sizeof wanted, &wanted,
                           key_size)
             ->id_plus_one) {
        wanted.address = 0;
        wanted.pid = NO_ID;
    }
    return table_intern(table, &wanted, key_size);
}

static uint32_t object_of(struct tracker *tracker, struct resource *resource, uint32_t user_pid)
{
    if (resource->object != NO_ID)
        return resource->object;
    struct awaited object = {
        .address = resource->address,
        .first_name = resource->name,
        .source = tracker->timeline->index,
        .boot = tracker->state.boot,
        .pid = (uint32_t)resource->pid,
        .user_pid = resource->pid == NO_ID ? user_pid : (uint32_t)resource->pid,
        .time = tracker->state.now,
        .name = resource->address ? resource->name : tracker_intern(tracker, OTHER_OBJECTS_NAME),
    };
    resource->object =
        table_intern(&tracker->cast->objects, &object, offsetof(struct awaited, user_pid));
    return resource->object;
}

static void describe_wait(struct tracker *tracker, uint32_t id, const struct moment *moment)
{
    struct agent *agent = agent_at(tracker, id);
    agent->open.wait = moment->wait < WAIT_KIND_COUNT ? moment->wait : WAIT_UNKNOWN;
    if (!moment->object || agent->resource != NO_ID)
        return;
    agent->resource = resource_of(tracker, moment);
    struct resource *resource = &tracker->state.resources.items[agent->resource];
    agent->open.object = object_of(tracker, resource, agent->pid);
    if (resource->era == tracker->state.era)
        holders_learn(tracker, id, resource->holder);
    if (resource->address)
        vec_push(&resource->waiters, id);
}

void tasks_block(struct tracker *tracker, const struct moment *moment)
{
    uint32_t id = thread_of(tracker, moment);
    if (id == NO_ID)
        return;
    struct agent *agent = agent_at(tracker, id);
    note_process(agent, moment);
    if (agent->state == STATE_BLOCKED &&
        (!agent->has_left || agent->open.start == tracker->state.now)) {
        if (agent->open.wait == WAIT_UNKNOWN)
            describe_wait(tracker, id, moment);
        return;
    }
    settle_its_core(tracker, agent);
    /* Another task may suspend one that is ready, which then never got to run, or is blocked. */
    bool is_away = agent->state == STATE_READY || agent->state == STATE_BLOCKED;
    end_any_state(tracker, id, agent->state == STATE_READY ? OMITTED_UNMATCHED : OMITTED_NOT);
    begin_state(tracker, id, EPISODE_WAIT);
    agent->has_left = is_away;
    agent->tenure = (struct tenure){.holder = NO_ID, .since = tracker->state.now};
    if (moment->section != NO_ID)
        agent->section = moment->section;
    describe_wait(tracker, id, moment);
}

void tasks_end(struct tracker *tracker, const struct moment *moment)
{
    uint32_t id = thread_of(tracker, moment);
    if (id == NO_ID)
        return;
    tasks_forget(tracker, id, OMITTED_UNFINISHED);
    spans_abandon(tracker, id, OMITTED_UNMATCHED);
    agent_at(tracker, id)->has_priority = false;
}

void tasks_set_holder(struct tracker *tracker, const struct moment *moment)
{
    uint32_t holder = agent_of(tracker, moment, moment->tid, false);
    if (holder != NO_ID && agent_at(tracker, holder)->kind != AGENT_THREAD)
        holder = NO_ID;
    uint32_t index = resource_of(tracker, moment);
    struct resource *resource = &tracker->state.resources.items[index];
    if (!resource->address)
        return;
    resource->holder =
        moment->is_private || tracker->state.now < tracker->state.blind_until ? NO_ID : holder;
    resource->era = tracker->state.era;
    vec_each(waiter, &resource->waiters)
        holders_learn(tracker, *waiter, holder);
}

void tasks_set_priority(struct tracker *tracker, const struct moment *moment)
{
    uint32_t id = thread_of(tracker, moment);
    if (id == NO_ID)
        return;
    /* An inversion is judged by the priorities that held while a task ran. */
    if (tracker->held) {
        vec_each(core, &tracker->state.cores)
            core_settle(tracker, core);
    }
    struct agent *agent = agent_at(tracker, id);
    agent->has_priority = true;
    agent->urgency = moment->priority.urgency;
    agent->priority = moment->priority.number;
}

void tasks_name_object(struct tracker *tracker, const struct moment *moment)
{
    if (!moment->name || !moment->name[0])
        return;
    const char *name = tracker_intern(tracker, moment->name);
    uint32_t index = resource_of(tracker, moment);
    struct resource *resource = &tracker->state.resources.items[index];
    if (!resource->address || resource->name == name)
        return;
    if (resource->name)
        resource->object = NO_ID;
    else if (resource->object != NO_ID)
        tracker->cast->objects.items[resource->object].name = name;
    resource->name = name;
}
