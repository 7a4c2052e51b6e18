/*
 * Follows one recording's moments, in order, and pairs them into episodes. The same moments give
 * the same ids, so a second run can look closely at what the first one found.
 */
#ifndef BAREPERF_PROFILE_TIMING_TRACKER_H
#define BAREPERF_PROFILE_TIMING_TRACKER_H

#include "profile/timing/cast.h"
#include "profile/timing/playback.h"

enum {
    MOST_NESTED_SPANS = 250,
    MOST_NESTED_HANDLERS = 32,
    MOST_OBJECTS = 1 << 16,
};

#define OTHER_OBJECTS_NAME "[other]"

enum agent_kind {
    AGENT_THREAD,
    AGENT_IDLE,    /* one for each CPU */
    AGENT_HANDLER, /* likewise */
    AGENT_UNKNOWN, /* whatever task has a CPU while that is not known */
    AGENT_PROFILER,
};

enum agent_state {
    STATE_UNKNOWN,
    STATE_RUNNING,
    STATE_READY,
    STATE_BLOCKED, /* it may yet have to leave its CPU */
};

struct open_span {
    const char *name;
    uint64_t start;
    uint32_t cpu, section;
    bool is_spoiled;
    struct episode longest_wait; /* of those with an `other`, unless its duration is 0 */
};

/* A stretch of a wait in which its lock did not change hands. */
struct tenure {
    uint32_t holder; /* an agent, or NO_ID until that is known */
    uint64_t since;
    uint64_t ready_time; /* the holder's, when it became known */
};

/* What runs: a task, or a handler on one CPU. */
struct agent {
    uint32_t tid, pid; /* a handler's tid is its number */
    uint32_t actor;
    struct time_span actor_holds;
    uint8_t kind;  /* enum agent_kind */
    uint8_t state; /* enum agent_state */
    bool has_left; /* its CPU, since it blocked */
    bool has_priority;
    bool lost_spans;       /* so an end without a begin is the loss's doing */
    bool never_exits;      /* a handler with no hook at its exit */
    bool holder_gave_back; /* what this waits for, to any of its waiters */
    int32_t urgency, priority;
    uint32_t core;              /* the one that it has, or NO_ID */
    uint32_t cpu, section;      /* where it ran last */
    uint32_t ready_index;       /* in tracker.state.ready */
    uint32_t resource;          /* what it waits for, or NO_ID */
    uint64_t ready_time;        /* in all, before `open` */
    uint64_t holder_ready_time; /* its holder's, when that became known */
    uint64_t spans_blind_until;
    struct tenure tenure; /* while it is blocked */
    struct episode open;  /* while it is ready or blocked */
    VEC(struct open_span) spans;
};

struct open_level {
    uint64_t start, own_time;
    uint32_t agent;
    uint8_t switches; /* since it began */
    uint8_t omission;
};

struct core {
    uint64_t since; /* all time before it has been given out */
    uint64_t blind_until;
    uint32_t cpu, section;
    uint32_t task, unknown_task, profiler; /* agents */
    bool knows_handlers;                   /* else some may have begun unseen */
    uint32_t depth;
    struct open_level levels[MOST_NESTED_HANDLERS]; /* outermost first */
};

/* The present state of an object. */
struct resource {
    uint64_t address, pid; /* the key */
    const char *name;
    uint32_t object; /* in the cast, or NO_ID */
    uint32_t holder; /* an agent, or NO_ID */
    uint64_t era;    /* the tracker's, when that was said */
    id_list waiters; /* agents */
};

/* All that follows from the moments so far. */
struct tracker_state {
    uint64_t now;
    uint64_t blind_until;     /* on some CPU */
    uint64_t all_blind_until; /* on every one */
    uint64_t era;             /* changes when what is known of holders becomes void */
    uint32_t boot;
    bool has_readiness;
    uint32_t task_count, newest_tid; /* of threads and idle tasks */
    VEC(struct agent) agents;
    VEC(struct core) cores;
    TABLE(struct resource) resources;
    struct id_map agent_ids, core_ids;
    uint32_t last_core;
    id_list ready; /* agents */
};

struct snapshot {
    struct turn turn;
    size_t size;
    struct tracker_state state;
};

/* In bounded memory: the longer the recording, the farther apart. All zeros is none. */
struct snapshots {
    VEC(struct snapshot) taken;
    size_t size;
    uint64_t offers;
    unsigned halvings;
};

/* One recording's timeline, and what runs over it have learnt. End with source_timeline_free(). */
struct source_timeline {
    const struct source *source;
    uint32_t index; /* of that */
    struct handlers *handlers;
    struct playback playback;
    struct snapshots snapshots;
};

/* Embed this first in a struct of your own, and set the members down to `cast`. */
struct tracker {
    struct playback_listener listener;
    /* For a span, `longest_wait` may be one of its waits. It is otherwise NULL. */
    void (*ended)(struct tracker *tracker, struct episode *episode,
                  const struct episode *longest_wait);
    /* Optional: nothing changed on the core from its `since` until now. */
    void (*held)(struct tracker *tracker, const struct core *core);
    unsigned wanted_kinds; /* a bit for each enum episode_kind that `ended` is to get */
    bool takes_snapshots;
    struct cast *cast;

    struct source_timeline *timeline;
    struct id_map name_ids;
    struct tracker_state state; /* after a run, only its numbers are left */
};

struct source_timeline source_timeline_of(const source_list *sources, uint32_t index);
void source_timeline_free(struct source_timeline *timeline);

/* Follows the moments from a snapshot, or with NULL from the start, and then ends what is open. */
struct error *tracker_run(struct tracker *tracker, struct source_timeline *timeline,
                          const struct snapshot *from, uint64_t until);

/* snapshots.c. Returns the copy's size in bytes. */
size_t tracker_state_copy(struct tracker_state *copy, const struct tracker_state *state);
void tracker_state_free(struct tracker_state *state);
void snapshots_offer(struct snapshots *snapshots, const struct tracker_state *state,
                     struct turn turn);
/* The last one before that time, or NULL. */
const struct snapshot *snapshots_before(const struct snapshots *snapshots, uint64_t time);
void snapshots_free(struct snapshots *snapshots);

/* The agent under its present name. */
uint32_t tracker_actor(struct tracker *tracker, uint32_t id);

/* For how long an agent has been ready, in all. */
static inline uint64_t tracker_ready_time(const struct tracker *tracker, const struct agent *agent)
{
    return agent->ready_time +
           (agent->state == STATE_READY ? tracker->state.now - agent->open.start : 0);
}

/* False unless both priorities are known. */
static inline bool is_less_urgent(const struct agent *agent, const struct agent *other)
{
    return agent->has_priority && other->has_priority && agent->urgency < other->urgency;
}

/* The innermost handler, or the profiler, or else the task. */
static inline uint32_t core_owner(const struct core *core)
{
    return core->depth ? core->levels[core->depth - 1].agent : core->task;
}

#endif
