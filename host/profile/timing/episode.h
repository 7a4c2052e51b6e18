/* What pairing a timeline's moments gives: who took part, and what lasted how long. */
#ifndef BAREPERF_PROFILE_TIMING_EPISODE_H
#define BAREPERF_PROFILE_TIMING_EPISODE_H

#include "base/table.h"
#include "profile/profile.h"
#include "read/moment.h"

/* A task under one name, or an interrupt. The members are those of a sample's context. */
struct actor {
    const char *task;
    uint32_t source, pid, tid;
    uint32_t kind; /* enum task_kind; the key ends here */
    uint32_t interrupt;
    const char *numbered_name, *handler;
    const char *name; /* the task's, or for an interrupt its handler's where that is known */
};

/* Something that a task waited for. */
struct awaited {
    uint64_t address;
    const char *first_name; /* registered when it was first waited for, or NULL */
    uint32_t source, boot;
    uint32_t pid;      /* NO_ID unless the address is private to a process; the key ends here */
    uint32_t user_pid; /* the process that first waited for it */
    uint64_t time;     /* when it did */
    const char *name;  /* the registered one, else the variable, else the address */
};

/* Strings are interned in `names`. */
struct cast {
    TABLE(struct actor) actors;
    TABLE(struct awaited) objects;
    struct names names;
};

enum episode_kind {
    /* Each of these has a table. */
    EPISODE_HANDLER, /* from entry to exit */
    EPISODE_WAKEUP,  /* a task that was made ready, until it ran */
    EPISODE_SPAN,
    EPISODE_WAIT, /* a task was blocked */
    TABLE_COUNT,

    EPISODE_PREEMPTION = TABLE_COUNT, /* a task was ready, and had not just been woken */
    EPISODE_PROFILER,                 /* it has no actor */
    EPISODE_LOSS, /* nor has this, unless only one task's spans were lost; a reboot is one */
};

/* Why an episode counts in no table. Its end is then the last time at which it was known to last.
 */
enum omission {
    OMITTED_NOT,
    OMITTED_FOR_LOSS,
    OMITTED_FOR_REBOOT,
    OMITTED_UNMATCHED,  /* one of its ends was never recorded */
    OMITTED_UNFINISHED, /* its task or the recording ended first */
    OMISSION_COUNT,
};

/* Absent ids are NO_ID. */
struct episode {
    uint64_t start, end;
    uint64_t duration; /* end - start, but a handler's leaves out nested ones and the profiler */
    struct time_span held; /* of a wait with an `other`: the stretch that is charged to that */
    const char *name;      /* a span's */
    uint32_t actor;
    uint32_t other;  /* an actor: a wait's holder, or a wake-up's waker */
    uint32_t object; /* a wait's, in cast.objects */
    uint32_t cpu, section;
    uint32_t row;                /* in the table of its kind */
    uint32_t agent, other_agent; /* the tracker's ids, which outlast a change of name */
    uint8_t kind;                /* enum episode_kind */
    uint8_t omission;            /* enum omission */
    uint8_t wait;                /* enum wait_kind */
    uint8_t depth;               /* the handlers, or the actor's spans, that were open around it */
    bool is_only_waker; /* a wait has no known holder, and `other` is the task that ended it */
};

/* For a wait. */
static inline bool episode_has_holder(const struct episode *wait)
{
    return wait->other != NO_ID && !wait->is_only_waker;
}

/* "mutex", "queue" and so on. */
const char *wait_kind_name(enum wait_kind kind);

#endif
