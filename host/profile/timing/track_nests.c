/* What nests: handlers and the profiler on a CPU, and spans in a task or a handler. */
#include "profile/timing/tracker_parts.h"

enum {
    /* A handler may itself choose the next task, but it does not go on choosing. */
    MOST_SWITCHES_IN_HANDLER = 2
};

static void announce_level(struct tracker *tracker, const struct core *core,
                           const struct open_level *open, uint32_t level)
{
    bool is_profiler = open->agent == core->profiler;
    struct episode episode;
    episode_begin(&episode, is_profiler ? EPISODE_PROFILER : EPISODE_HANDLER, open->start,
                  is_profiler ? NO_ID : open->agent);
    episode.duration = open->own_time;
    episode.cpu = core->cpu;
    episode.section = core->section;
    episode.omission = open->omission;
    episode.depth = (uint8_t)level;
    announce(tracker, &episode, NULL);
}

static void close_level(struct tracker *tracker, struct core *core, uint32_t level,
                        enum omission why)
{
    struct open_level *open = &core->levels[level];
    open->omission = open->omission ? open->omission : (uint8_t)why;
    if (agent_at(tracker, open->agent)->spans.count)
        spans_abandon(tracker, open->agent, why ? why : OMITTED_UNMATCHED);
    announce_level(tracker, core, open, level);
    if (level < --core->depth)
        memmove(open, open + 1, (core->depth - level) * sizeof *open);
}

/* It ended at some unknown time, so the own time of what it interrupted is unknown too. */
static void drop_level(struct tracker *tracker, struct core *core, uint32_t level)
{
    if (level && !core->levels[level - 1].omission)
        core->levels[level - 1].omission = OMITTED_UNMATCHED;
    close_level(tracker, core, level, OMITTED_UNMATCHED);
}

/* The innermost; NO_ID if it is not open. */
static uint32_t level_of(const struct core *core, uint32_t agent)
{
    for (uint32_t level = core->depth; level-- > 0;) {
        if (core->levels[level].agent == agent)
            return level;
    }
    return NO_ID;
}

void handlers_enter(struct tracker *tracker, struct core *core, uint32_t agent)
{
    /* A handler does not interrupt itself, so it must have ended unseen. */
    uint32_t level = agent == core->profiler ? NO_ID : level_of(core, agent);
    if (level != NO_ID || core->depth == MOST_NESTED_HANDLERS)
        drop_level(tracker, core, level == NO_ID ? 0 : level);
    bool is_blind = tracker->state.now < MAX(core->blind_until, tracker->state.all_blind_until);
    core->levels[core->depth++] = (struct open_level){
        .start = tracker->state.now, .agent = agent, .omission = is_blind ? OMITTED_FOR_LOSS : 0};
    if (agent_at(tracker, agent)->never_exits)
        close_level(tracker, core, core->depth - 1, OMITTED_UNMATCHED);
}

void handlers_exit(struct tracker *tracker, struct core *core, uint32_t agent)
{
    uint32_t level = level_of(core, agent);
    if (level == NO_ID) {
        if (core->knows_handlers)
            announce_level(
                tracker, core,
                &(struct open_level){tracker->state.now, 0, agent, .omission = OMITTED_UNMATCHED},
                0);
        return;
    }
    while (core->depth > level + 1)
        drop_level(tracker, core, core->depth - 1);
    close_level(tracker, core, level, OMITTED_NOT);
}

void handlers_note_switch(struct tracker *tracker, struct core *core)
{
    for (uint32_t level = core->depth; level-- > 0;) {
        if (++core->levels[level].switches > MOST_SWITCHES_IN_HANDLER)
            drop_level(tracker, core, level);
    }
    /* The first switch after a hole may itself be in a handler that began in the hole. */
    core->knows_handlers |= core->task != core->unknown_task;
}

void handlers_abandon(struct tracker *tracker, struct core *core, enum omission why)
{
    while (core->depth)
        close_level(tracker, core, core->depth - 1, why);
    core->knows_handlers = false;
}

static void close_span(struct tracker *tracker, uint32_t id, size_t depth, enum omission why)
{
    struct agent *agent = agent_at(tracker, id);
    struct open_span *span = &agent->spans.items[depth];
    struct episode episode;
    episode_begin(&episode, EPISODE_SPAN, span->start, id);
    episode.duration = tracker->state.now - span->start;
    episode.name = span->name;
    episode.cpu = span->cpu;
    episode.section = span->section;
    episode.omission = span->is_spoiled ? OMITTED_FOR_LOSS : (uint8_t)why;
    episode.depth = (uint8_t)depth;
    announce(tracker, &episode, span->longest_wait.duration ? &span->longest_wait : NULL);
    if (depth && span->longest_wait.duration > span[-1].longest_wait.duration)
        span[-1].longest_wait = span->longest_wait;
    if (depth < --agent->spans.count)
        memmove(span, span + 1, (agent->spans.count - depth) * sizeof *span);
}

static bool is_blind_to(const struct tracker *tracker, const struct agent *agent,
                        const struct moment *moment)
{
    if (tracker->state.now < agent->spans_blind_until ||
        tracker->state.now < tracker->state.all_blind_until)
        return true;
    if (tracker->state.now >= tracker->state.blind_until)
        return false;
    uint32_t core =
        moment->cpu == NO_ID ? agent->core : id_map_get(&tracker->state.core_ids, moment->cpu);
    return core == NO_ID || tracker->state.now < tracker->state.cores.items[core].blind_until;
}

static void push_span(struct tracker *tracker, uint32_t id, const struct moment *moment)
{
    struct agent *agent = agent_at(tracker, id);
    if (agent->pid == NO_ID && moment->pid != NO_ID && agent->kind == AGENT_THREAD) {
        agent->pid = moment->pid;
        agent->actor = NO_ID;
    }
    if (agent->spans.count == MOST_NESTED_SPANS)
        close_span(tracker, id, 0, OMITTED_UNMATCHED);
    vec_reserve(&agent->spans, 1);
    struct open_span *span = &agent->spans.items[agent->spans.count++];
    span->name = tracker_intern(tracker, moment->name);
    span->start = tracker->state.now;
    span->cpu = moment->cpu == NO_ID ? agent->cpu : moment->cpu;
    span->section = moment->section;
    span->is_spoiled = is_blind_to(tracker, agent, moment);
    span->longest_wait.duration = 0;
}

void spans_begin(struct tracker *tracker, const struct moment *moment)
{
    uint32_t id = agent_of(tracker, moment, moment->tid, moment->in_handler);
    if (id != NO_ID)
        push_span(tracker, id, moment);
}

void spans_end(struct tracker *tracker, const struct moment *moment)
{
    uint32_t id = agent_of(tracker, moment, moment->tid, moment->in_handler);
    if (id == NO_ID)
        return;
    struct agent *agent = agent_at(tracker, id);
    const char *name = tracker_intern(tracker, moment->name);
    size_t depth = agent->spans.count;
    while (depth && agent->spans.items[depth - 1].name != name)
        depth--;
    if (!depth) {
        push_span(tracker, id, moment);
        close_span(tracker, id, agent->spans.count - 1,
                   agent->lost_spans ? OMITTED_FOR_LOSS : OMITTED_UNMATCHED);
        return;
    }
    while (agent->spans.count > depth)
        close_span(tracker, id, agent->spans.count - 1, OMITTED_UNMATCHED);
    if (depth == 1 && !agent->spans.items[0].is_spoiled)
        agent->lost_spans = false;
    close_span(tracker, id, depth - 1, OMITTED_NOT);
}

void spans_spoil(struct agent *agent)
{
    agent->lost_spans = true;
    vec_each(span, &agent->spans)
        span->is_spoiled = true;
}

void spans_abandon(struct tracker *tracker, uint32_t id, enum omission why)
{
    const struct agent *agent = agent_at(tracker, id);
    while (agent->spans.count)
        close_span(tracker, id, agent->spans.count - 1, why);
}
