/* Finds whom a moment is about, hands it on, and deals with holes in the record. */
#include "profile/timing/tracker_parts.h"

static uint32_t add_agent(struct tracker *tracker, enum agent_kind kind, uint32_t tid)
{
    if (kind == AGENT_THREAD || kind == AGENT_IDLE) {
        tracker->state.task_count++;
        tracker->state.newest_tid = tid;
    }
    vec_push(&tracker->state.agents, (struct agent){.tid = tid,
                                                    .pid = NO_ID,
                                                    .actor = NO_ID,
                                                    .kind = (uint8_t)kind,
                                                    .core = NO_ID,
                                                    .cpu = NO_ID,
                                                    .section = NO_ID,
                                                    .resource = NO_ID});
    return (uint32_t)tracker->state.agents.count - 1;
}

struct core *core_of(struct tracker *tracker, const struct moment *moment)
{
    if (moment->cpu != NO_ID && tracker->state.cores.count &&
        tracker->state.cores.items[tracker->state.last_core].cpu == moment->cpu)
        return &tracker->state.cores.items[tracker->state.last_core];
    /* Where CPUs were not recorded, each task has one to itself. */
    uint32_t *id = id_map_at(&tracker->state.core_ids,
                             moment->cpu == NO_ID ? id_pair(NO_ID, moment->tid) : moment->cpu);
    if (*id == NO_ID) {
        *id = (uint32_t)tracker->state.cores.count;
        struct core *core = vec_add(&tracker->state.cores);
        core->since = tracker->state.now;
        core->cpu = moment->cpu;
        core->section = moment->section;
        core->task = core->unknown_task = add_agent(tracker, AGENT_UNKNOWN, NO_ID);
        agent_at(tracker, core->task)->cpu = moment->cpu;
        core->profiler = add_agent(tracker, AGENT_PROFILER, NO_ID);
    }
    tracker->state.last_core = *id;
    return &tracker->state.cores.items[*id];
}

static bool never_exits(const struct recording *recording, uint32_t number)
{
    vec_each(exits, &recording->unended) {
        if (exits->number == number)
            return !exits->seen;
    }
    return false;
}

static uint32_t agent_on_cpu(struct tracker *tracker, enum agent_kind kind, uint32_t tid,
                             uint32_t cpu)
{
    uint32_t *id = id_map_at(&tracker->state.agent_ids, id_pair(cpu << 3 | kind, tid));
    if (*id == NO_ID) {
        *id = add_agent(tracker, kind, tid);
        agent_at(tracker, *id)->cpu = cpu;
        agent_at(tracker, *id)->never_exits =
            kind == AGENT_HANDLER && never_exits(tracker->timeline->source->recording, tid);
    }
    return *id;
}

static uint32_t whoever_runs(struct tracker *tracker, const struct core *core)
{
    for (uint32_t level = core->depth; level-- > 0;) {
        if (agent_at(tracker, core->levels[level].agent)->kind == AGENT_HANDLER)
            return core->levels[level].agent;
    }
    return core->task;
}

uint32_t agent_of(struct tracker *tracker, const struct moment *moment, uint32_t tid,
                  bool is_handler)
{
    if (tid == NO_ID)
        return NO_ID;
    if (tid == WHOEVER_RUNS)
        return whoever_runs(tracker, core_of(tracker, moment));
    if (is_handler)
        return agent_on_cpu(tracker, AGENT_HANDLER, tid, moment->cpu);
    uint32_t id = id_map_get(&tracker->state.agent_ids, tid);
    if (id != NO_ID)
        return id;
    const struct history *history = &tracker->timeline->source->recording->history;
    if (history_task(history, tid, tracker->state.now, &ALL_TIME).kind == TASK_IDLE)
        return agent_on_cpu(tracker, AGENT_IDLE, tid, moment->cpu);
    id = add_agent(tracker, AGENT_THREAD, tid);
    *id_map_at(&tracker->state.agent_ids, tid) = id;
    return id;
}

uint32_t tracker_actor(struct tracker *tracker, uint32_t id)
{
    struct agent *agent = agent_at(tracker, id);
    if (agent->actor != NO_ID && span_holds(agent->actor_holds, tracker->state.now))
        return agent->actor;
    agent->actor_holds = ALL_TIME;
    struct context context =
        context_of_task(&tracker->timeline->source->recording->history, agent->pid, agent->tid,
                        agent->kind == AGENT_HANDLER, tracker->state.now, &agent->actor_holds);
    context.source = tracker->timeline->index;
    agent->actor = cast_add_actor(tracker->cast, tracker->timeline->source,
                                  tracker->timeline->handlers, context);
    return agent->actor;
}

const char *tracker_intern(struct tracker *tracker, const char *name)
{
    struct names *names = &tracker->cast->names;
    uint32_t *id = id_map_at(&tracker->name_ids, (uintptr_t)name);
    if (*id == NO_ID)
        *id = names_id(names, name ? name : UNKNOWN_NAME, strlen(name ? name : UNKNOWN_NAME));
    return names->texts.items[*id];
}

/*
 * What a CPU left unsaid may have been about any task, but for those that another CPU has. NO_ID
 * is every CPU.
 */
static void break_off(struct tracker *tracker, uint32_t cpu, enum omission why)
{
    vec_each(core, &tracker->state.cores) {
        core_settle(tracker, core);
        if (cpu == NO_ID || core->cpu == cpu)
            handlers_abandon(tracker, core, why);
    }
    for (uint32_t id = 0; id < tracker->state.agents.count; id++) {
        struct agent *agent = agent_at(tracker, id);
        bool is_elsewhere = cpu != NO_ID && agent->cpu != cpu &&
                            (agent->kind != AGENT_THREAD || agent->state == STATE_RUNNING);
        if (is_elsewhere)
            continue;
        tasks_forget(tracker, id, why);
        if (why == OMITTED_FOR_LOSS)
            spans_spoil(agent);
        else
            spans_abandon(tracker, id, why);
    }
    tracker->state.era++;
}

static void announce_hole(struct tracker *tracker, const struct moment *moment, uint32_t agent,
                          enum omission why)
{
    if (!(tracker->wanted_kinds >> EPISODE_LOSS & 1))
        return;
    struct episode hole;
    episode_begin(&hole, EPISODE_LOSS, tracker->state.now, agent);
    hole.end = why == OMITTED_FOR_LOSS ? MAX(moment->until, hole.start) : hole.start;
    hole.duration = hole.end - hole.start;
    hole.actor = agent == NO_ID ? NO_ID : tracker_actor(tracker, agent);
    hole.cpu = moment->cpu;
    hole.omission = (uint8_t)why;
    tracker->ended(tracker, &hole, NULL);
}

static void take_loss(struct tracker *tracker, const struct moment *moment)
{
    uint32_t id = agent_of(tracker, moment, moment->tid, false);
    announce_hole(tracker, moment, id, OMITTED_FOR_LOSS);
    if (id != NO_ID) {
        struct agent *agent = agent_at(tracker, id);
        agent->spans_blind_until = MAX(agent->spans_blind_until, moment->until);
        spans_spoil(agent);
        return;
    }
    uint64_t *blind_until = moment->cpu == NO_ID ? &tracker->state.all_blind_until
                                                 : &core_of(tracker, moment)->blind_until;
    *blind_until = MAX(*blind_until, moment->until);
    tracker->state.blind_until = MAX(tracker->state.blind_until, moment->until);
    break_off(tracker, moment->cpu, OMITTED_FOR_LOSS);
}

static void take_reboot(struct tracker *tracker, const struct moment *moment)
{
    announce_hole(tracker, moment, NO_ID, OMITTED_FOR_REBOOT);
    break_off(tracker, NO_ID, OMITTED_FOR_REBOOT);
    tracker->state.boot++;
    tracker->state.blind_until = tracker->state.all_blind_until = 0;
    vec_each(core, &tracker->state.cores)
        core->blind_until = 0;
    vec_each(agent, &tracker->state.agents)
        agent->has_priority = false;
    vec_each(resource, &tracker->state.resources) {
        resource->name = NULL;
        resource->object = NO_ID;
    }
}

static void take_level(struct tracker *tracker, const struct moment *moment, bool is_profiler,
                       bool is_entry)
{
    struct core *core = core_of(tracker, moment);
    uint32_t agent =
        is_profiler ? core->profiler : agent_on_cpu(tracker, AGENT_HANDLER, moment->tid, core->cpu);
    core->section = moment->section;
    core_settle(tracker, core);
    (is_entry ? handlers_enter : handlers_exit)(tracker, core, agent);
}

static void take_moment(struct playback_listener *listener, const struct moment *moment)
{
    struct tracker *tracker = (struct tracker *)listener;
    tracker->state.now = moment->time;
    switch ((enum moment_kind)moment->kind) {
    case MOMENT_SWITCH_IN:
        tasks_switch_in(tracker, moment);
        break;
    case MOMENT_SWITCH_OUT:
    case MOMENT_SWITCH_AWAY:
        tasks_switch_out(tracker, moment);
        break;
    case MOMENT_READY:
        tasks_make_ready(tracker, moment);
        break;
    case MOMENT_BLOCK:
        tasks_block(tracker, moment);
        break;
    case MOMENT_TASK_END:
        tasks_end(tracker, moment);
        break;
    case MOMENT_HOLDER:
        tasks_set_holder(tracker, moment);
        break;
    case MOMENT_PRIORITY:
        tasks_set_priority(tracker, moment);
        break;
    case MOMENT_OBJECT_NAME:
        tasks_name_object(tracker, moment);
        break;
    case MOMENT_HANDLER_ENTER:
    case MOMENT_HANDLER_EXIT:
        take_level(tracker, moment, false, moment->kind == MOMENT_HANDLER_ENTER);
        break;
    case MOMENT_PROFILER_ENTER:
    case MOMENT_PROFILER_EXIT:
        take_level(tracker, moment, true, moment->kind == MOMENT_PROFILER_ENTER);
        break;
    case MOMENT_SPAN_BEGIN:
        spans_begin(tracker, moment);
        break;
    case MOMENT_SPAN_END:
        spans_end(tracker, moment);
        break;
    case MOMENT_LOSS:
        take_loss(tracker, moment);
        break;
    case MOMENT_STOP:
        break_off(tracker, moment->cpu, OMITTED_UNFINISHED);
        break;
    case MOMENT_REBOOT:
        take_reboot(tracker, moment);
        break;
    }
}

static void take_snapshot(struct playback_listener *listener, struct turn turn)
{
    struct tracker *tracker = (struct tracker *)listener;
    snapshots_offer(&tracker->timeline->snapshots, &tracker->state, turn);
}

struct error *tracker_run(struct tracker *tracker, struct source_timeline *timeline,
                          const struct snapshot *from, uint64_t until)
{
    tracker->listener =
        (struct playback_listener){take_moment, tracker->takes_snapshots ? take_snapshot : NULL};
    tracker->timeline = timeline;
    tracker->state = (struct tracker_state){0};
    if (from)
        tracker_state_copy(&tracker->state, &from->state);
    if (tracker->takes_snapshots)
        snapshots_free(&timeline->snapshots);
    struct error *error = playback_run(&timeline->playback, from ? from->turn : (struct turn){0},
                                       until, &tracker->listener);
    break_off(tracker, NO_ID, OMITTED_UNFINISHED);
    tracker_state_free(&tracker->state);
    id_map_free(&tracker->name_ids);
    return error;
}

struct source_timeline source_timeline_of(const source_list *sources, uint32_t index)
{
    const struct source *source = &sources->items[index];
    return (struct source_timeline){source, index, handlers_new(source),
                                    .playback.recording = source->recording};
}

void source_timeline_free(struct source_timeline *timeline)
{
    handlers_free(timeline->handlers);
    playback_free(&timeline->playback);
    snapshots_free(&timeline->snapshots);
}
