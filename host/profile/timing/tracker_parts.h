/* What the tracker's files share. Adding an agent or a core moves the others, so ids are passed. */
#ifndef BAREPERF_PROFILE_TIMING_TRACKER_PARTS_H
#define BAREPERF_PROFILE_TIMING_TRACKER_PARTS_H

#include "profile/timing/tracker.h"

static inline struct agent *agent_at(const struct tracker *tracker, uint32_t id)
{
    return &tracker->state.agents.items[id];
}

/* In place: copying one whose members were just written would stall the processor. */
static inline void episode_begin(struct episode *episode, enum episode_kind kind, uint64_t start,
                                 uint32_t agent)
{
    static const struct episode blank = {.actor = NO_ID,
                                         .other = NO_ID,
                                         .object = NO_ID,
                                         .cpu = NO_ID,
                                         .section = NO_ID,
                                         .row = NO_ID,
                                         .other_agent = NO_ID};
    *episode = blank;
    episode->start = start;
    episode->agent = agent;
    episode->kind = (uint8_t)kind;
}

/* Gives the time since the core's last change to its owner. Call it before each change. */
static inline void core_settle(struct tracker *tracker, struct core *core)
{
    if (core->depth)
        core->levels[core->depth - 1].own_time += tracker->state.now - core->since;
    if (tracker->held && tracker->state.now > core->since)
        tracker->held(tracker, core);
    core->since = tracker->state.now;
}

/* Ends an episode now. Its duration is set already. */
static inline void announce(struct tracker *tracker, struct episode *episode,
                            const struct episode *longest_wait)
{
    if (!(tracker->wanted_kinds >> episode->kind & 1))
        return;
    episode->end = tracker->state.now;
    if (episode->agent != NO_ID)
        episode->actor = tracker_actor(tracker, episode->agent);
    if (episode->other_agent != NO_ID)
        episode->other = tracker_actor(tracker, episode->other_agent);
    tracker->ended(tracker, episode, longest_wait);
}

/* tracker.c. */
struct core *core_of(struct tracker *tracker, const struct moment *moment);
/* `tid` may be WHOEVER_RUNS, and NO_ID gives NO_ID. */
uint32_t agent_of(struct tracker *tracker, const struct moment *moment, uint32_t tid,
                  bool is_handler);
const char *tracker_intern(struct tracker *tracker, const char *name);

/* track_tasks.c. */
void tasks_switch_in(struct tracker *tracker, const struct moment *moment);
void tasks_switch_out(struct tracker *tracker, const struct moment *moment);
void tasks_make_ready(struct tracker *tracker, const struct moment *moment);
void tasks_block(struct tracker *tracker, const struct moment *moment);
void tasks_end(struct tracker *tracker, const struct moment *moment);
void tasks_set_holder(struct tracker *tracker, const struct moment *moment);
void tasks_set_priority(struct tracker *tracker, const struct moment *moment);
void tasks_name_object(struct tracker *tracker, const struct moment *moment);
/* Leaves its state unknown, and takes it off its core. */
void tasks_forget(struct tracker *tracker, uint32_t id, enum omission why);

/* track_holders.c. The first id is of a blocked agent; the second may be NO_ID. */
void holders_learn(struct tracker *tracker, uint32_t id, uint32_t holder);
/* Its wait ends now: gives that its `other`. */
void holders_settle(struct tracker *tracker, uint32_t id, uint32_t waker);

/* track_nests.c: handlers and spans. */
void handlers_enter(struct tracker *tracker, struct core *core, uint32_t agent);
void handlers_exit(struct tracker *tracker, struct core *core, uint32_t agent);
void handlers_note_switch(struct tracker *tracker, struct core *core);
void handlers_abandon(struct tracker *tracker, struct core *core, enum omission why);
void spans_begin(struct tracker *tracker, const struct moment *moment);
void spans_end(struct tracker *tracker, const struct moment *moment);
/* They stay open, so that their ends pair with nothing else, but they will be left out. */
void spans_spoil(struct agent *agent);
void spans_abandon(struct tracker *tracker, uint32_t id, enum omission why);

#endif
