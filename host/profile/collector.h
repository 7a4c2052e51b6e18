/* The sums of the slices that one core reads, or of a live batch. It knows addresses, but no names.
 */
#ifndef BAREPERF_PROFILE_COLLECTOR_H
#define BAREPERF_PROFILE_COLLECTOR_H

#include "profile/profile.h"

enum location_flag {
    LOCATION_RETURN = 1 << 0, /* a return address, not a PC */
    LOCATION_KERNEL = 1 << 1,
    LOCATION_FOREIGN = 1 << 2,
    LOCATION_GIVEN = 1 << 3,    /* the offset is an index in recording.given_frames */
    LOCATION_CUT = 1 << 4,      /* no place: it marks the root of a cut stack */
    LOCATION_NO_STACK = 1 << 5, /* likewise: it stands for the stack of a wait that has none */
    LOCATION_FLAG_BITS = 6,
};

struct location {
    uint64_t offset;
    uint32_t object; /* in the recording's history, or NO_ID */
    uint32_t flags;
};

/* Like struct stack, of locations. */
struct call {
    uint32_t parent, location;
};

/* Leaves are the most varied addresses, so they stay out of the tree of calls. */
struct leaf_tally {
    uint32_t context, call, location;
    uint16_t stack_end, cut_cause; /* the key ends here */
    struct total total;
};

struct collector {
    struct sink sink;
    const struct profile_options *options;
    const struct source *source;
    struct unwinder *unwinder;
    struct collector_caches *caches;

    TABLE(struct location) locations;
    VEC(struct call) calls;
    struct id_map call_ids;
    TABLE(struct context) contexts; /* with the recording's event, and a task that may be NULL */
    TABLE(struct leaf_tally) tallies;
    struct names task_names; /* for a live recording, whose history forgets them */
    id_list fields_by_event;
    struct time_span time;
    uint64_t filtered_out;

    kept_samples samples; /* `stack` is an index in `tallies` */
    struct arena details;
    VEC(struct interval) intervals;
    VEC(struct task_switch) switches;
    VEC(struct fault) faults; /* with a context as in `contexts` */
};

NEVER_NULL struct collector *collector_new(const struct source *source,
                                           const struct profile_options *options);
void collector_free(struct collector *collector);
struct error *collector_read_slice(struct collector *collector, size_t slice);
/* For a recording that may have grown, or have forgotten its past, since the last sample. */
void collector_add_live(struct collector *collector, const struct sample *sample);
/* Brings the tallies up to date with those samples. */
void collector_flush(struct collector *collector);
/* The same, and frees what only further samples would need. */
void collector_seal(struct collector *collector);

/* fault.c: for a sample whose chain is complete. */
struct fault fault_describe(const struct source *source, const struct sample *sample,
                            uint32_t interrupted_tid);

#endif
