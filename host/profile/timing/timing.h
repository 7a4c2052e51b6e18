/*
 * How long handlers, wake-ups, spans and waits took, and why the worst of them did. Unless episodes
 * are kept, its size follows the rows, not the length of the recordings.
 */
#ifndef BAREPERF_PROFILE_TIMING_TIMING_H
#define BAREPERF_PROFILE_TIMING_TIMING_H

#include "profile/timing/distribution.h"
#include "profile/timing/episode.h"

enum {
    USUAL_WORST_COUNT = 3,
    /* In each table, only the first rows have their worst cases explained. */
    MOST_EXPLAINED_ROWS = 200,
    MOST_HOLDUPS = 4,
};

struct timing_options {
    /* An episode counts if it lies wholly in the time. Filters of stacks apply to stacks only. */
    struct filter filter;
    size_t worst_count;     /* for each row; with 0, nothing is explained */
    const char *event_name; /* whose stacks explain running time; NULL for the first that can */
    bool with_inlines;
    bool keeps_episodes; /* fills timing.episodes, at a cost in memory for each */
};

enum part_kind {
    PART_RUNNING,   /* `other` is the task itself */
    PART_PREEMPTED, /* ready, while the task `other` ran */
    PART_READY, /* ready, while its CPU ran the idle task `other`, or nothing that was recorded */
    PART_AWAY,  /* ready or blocked, in a recording that does not say which, while `other` ran */
    PART_INTERRUPTED, /* by the handler `other`, while running or ready */
    PART_PROFILER,
    PART_BLOCKED, /* on `object`, whose holder is `other` */
    PART_UNKNOWN,
};

struct sampled_stack {
    uint32_t stack; /* in timing.sampled */
    struct total total;
};

/* Where some of a task's or a handler's time went. Absent ids are NO_ID. */
struct part {
    uint32_t kind; /* enum part_kind */
    uint32_t other, object;
    uint32_t wait;      /* enum wait_kind */
    uint32_t was_woken; /* so `other` had the CPU already, and took nothing; the key ends here */
    bool is_only_waker;
    uint64_t time;
    /* From the start of its first stretch to the end of its last; for a wait, its longest. */
    struct time_span when;
    uint64_t samples;                 /* of whoever had the CPU, or of the wait, in `when` */
    VEC(struct sampled_stack) stacks; /* the commonest of those */
};

typedef VEC(struct part) part_list;

/* What the `other` of a wait did meanwhile. */
struct holdup {
    struct episode wait;
    struct time_span when; /* the stretch of it that `parts` divide */
    part_list parts;
};

/* An urgent task waited, perhaps through others, for a holder that a less urgent one kept ready. */
struct inversion {
    struct episode wait;
    uint32_t holder, object; /* those of `wait`, or of the last in a chain of waits */
    uint32_t intruder; /* an actor: the one that ran longest. NO_ID if there was no inversion */
    uint64_t time;     /* for which it did */
    int32_t waiter_priority, holder_priority, intruder_priority; /* in the kernel's numbers */
};

struct worst_case {
    struct episode episode;
    part_list parts; /* the largest first; they add up to end - start */
    /* The episode itself, or a span's longest wait, that has an `other`. Else its `other` is NO_ID.
     */
    struct episode held;
    /* The first is of that wait. Each next is of the lock for which the last one's task waited. */
    VEC(struct holdup) holdups;
    struct inversion inversion;
};

struct timing_row {
    const char *name;   /* of the handler, the task or the span; for a wait, of the task */
    const char *holder; /* or NULL */
    uint32_t actor;     /* for a handler or a wake-up */
    uint32_t object;
    uint32_t kind; /* enum episode_kind */
    uint32_t wait; /* enum wait_kind; the key ends here */
    struct distribution durations;
    uint64_t omitted; /* of waits, only those whose holder was known in time */
    /* For how long an unfinished one had lasted, unless later ones show that it just lacks an end.
     */
    uint64_t longest_open;
    uint64_t latest_start;        /* of a complete one */
    VEC(struct worst_case) worst; /* the longest first, and of equals the earliest */
    /* The wait whose holder was kept from running longest, as the likeliest inversion. */
    struct worst_case *suspect;
    uint64_t suspect_delay;
};

struct timing_table {
    VEC(struct timing_row) rows; /* by falling maximum, but waits that have a holder come first */
    uint64_t omitted[OMISSION_COUNT];
};

struct timing {
    struct cast cast;
    struct timing_table tables[TABLE_COUNT];
    VEC(struct inversion) inversions; /* for each three tasks and object, the longest intrusion */
    /* In the order of their ends, for each source. They overlap the filter's time, and are uncut.
     */
    VEC(struct episode) episodes;
    struct profile sampled;
    uint64_t moment_count; /* 0 if there is no timeline */
    /* Stretches of lost records in the filter's time, and the length of those that have an end. */
    uint64_t gap_count, gap_time;
    bool has_waits;
    bool has_readiness; /* without it there are no wake-ups, and a wait lasts until the switch */
};

/* The sources must outlive the result. After a failure too, call timing_free(). */
struct error *timing_build(struct timing *timing, const source_list *sources,
                           const struct timing_options *options);
void timing_free(struct timing *timing);

/* NULL for NO_ID. */
static inline const char *timing_actor_name(const struct timing *timing, uint32_t actor)
{
    return actor == NO_ID ? NULL : timing->cast.actors.items[actor].name;
}

static inline const char *timing_object_name(const struct timing *timing, uint32_t object)
{
    return object == NO_ID ? NULL : timing->cast.objects.items[object].name;
}

#endif
