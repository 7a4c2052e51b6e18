/*
 * Samples summed by context and stack. Its size follows the distinct stacks, not the samples, and
 * its ids and order depend on the recordings alone, not on the number of cores.
 */
#ifndef BAREPERF_PROFILE_PROFILE_H
#define BAREPERF_PROFILE_PROFILE_H

#include "profile/filter.h"
#include "profile/sources.h"

#define UNKNOWN_NAME "[unknown]"
/* The root frame of a stack that is known to be cut. */
#define CUT_NAME "[cut]"
/* The only frame of a wait whose stack could not be read. */
#define NO_STACK_NAME "[no stack]"

struct profile_options {
    struct filter filter;
    /* Frames are functions. These tell more of them apart, or fewer. */
    bool leaves_only; /* much faster */
    bool with_inlines, with_lines, with_offsets;

    bool weighs_values; /* an event with a `value_unit` sums its values in place of its periods */

    bool keeps_spots;    /* fills profile.spots */
    bool keeps_samples;  /* fills profile.samples, at a cost in memory for each */
    bool keeps_details;  /* and their `detail` */
    bool keeps_timeline; /* fills profile.runs */
    bool expects_lines;  /* every spot's line will be asked for, so DWARF is opened meanwhile */
    bool ignores_runs;   /* leaves profile.shares empty, and needs no memory for each switch */

    /* Optional, and called from many threads: false drops a sample; `tag` goes into its context. */
    bool (*classify)(void *classifier, const struct source *source, const struct sample *sample,
                     uint64_t *tag);
    /* Optional: false passes over a slice of which `classify` would drop every sample. */
    bool (*wants_slice)(void *classifier, const struct source *source, size_t slice);
    void *classifier;
};

struct total {
    uint64_t samples, period;
};

static inline void total_add(struct total *total, struct total more)
{
    total->samples += more.samples;
    total->period += more.period;
}

/* 0 where the whole is 0. */
static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Events of one name in different recordings are one. */
struct profile_event {
    struct event about;
    uint32_t fields; /* enum sample_field: what any of its samples had */
    struct total total;
};

/* Whether views list the event. */
static inline bool profile_event_is_shown(const struct profile_event *event)
{
    return event->total.samples || !event->about.is_auxiliary;
}

/* Strings are interned, so equal text has equal pointers. */
struct profile_object {
    const char *path;
    const char *name; /* the short form */
    enum object_kind kind;
    uint32_t source, id; /* in which recording's history; NO_ID for unmapped addresses */
};

/*
 * What identifies a function: its object, and where its code starts or which definition was
 * inlined. Several may be one function, as inlined copies in different compile units are.
 */
struct origin {
    const char *name;
    uint64_t place;
    uint32_t object, is_inlined; /* the key ends here */

    /* For asking a symbolizer about it. */
    const char *symbol;
    const struct source_definition *inlined;
    uint64_t start; /* of the real function that it is, or lies in */
    uint32_t source, recorded_object;
};

struct frame {
    const char *name;         /* with no name: "libz.so.1+0x3a40" for its start, or UNKNOWN_NAME */
    const char *file;         /* with_lines; else, or if unknown, NULL */
    uint64_t offset;          /* with_offsets: in the object, as recorded */
    uint32_t function_offset; /* with_offsets: from the start of the real function */
    uint32_t line;
    uint32_t object;
    uint32_t origin; /* NO_ID where only the name is known, as in text inputs and JIT code */
    bool is_named, is_inlined, is_kernel, is_return_address; /* the last, only with_offsets */

    /*
     * What views show. Each function of an object has its own: the name, and where names clash,
     * what tells them apart, as in "work [net/util.c]" or "parse(double)".
     */
    const char *function;
    const char *function_in_object; /* "memcpy in libc.so.6" if another object has one; else NULL */
};

/* The members that are known before functions_label(). */
#define FRAME_KEY_SIZE (offsetof(struct frame, is_return_address) + sizeof(bool))

static inline bool frames_differ_in_object_alone(const struct frame *a, const struct frame *b)
{
    return a->function == b->function && a->function_in_object != b->function_in_object;
}

/* A stack is its leaf frame and the stack below. A parent comes before its children. */
struct stack {
    uint32_t parent; /* NO_ID at the root */
    uint32_t frame;
};

/* Everything about a sample but its stack and time. Absent ids are NO_ID. */
struct context {
    const char *task;
    /* Filters take these too: an interrupt's name such as "irq/9", and its handler. Or NULL. */
    const char *numbered_name, *handler;
    uint64_t tag;
    uint32_t event, pid, tid, cpu, section;
    uint32_t source;
    uint32_t kind;      /* enum task_kind */
    uint32_t interrupt; /* its number, with TASK_INTERRUPT */
};

/* Who a record is about, with the history's name for it, or none. Narrows `valid`. */
struct context context_of_task(const struct history *history, uint32_t pid, uint32_t tid,
                               bool is_interrupt, uint64_t time, struct time_span *valid);

struct handlers;

/* That context, with the names that views show, interned in `names`. */
struct context context_with_names(struct context context, enum arch arch, struct handlers *handlers,
                                  struct names *names);

struct tally {
    uint32_t context, stack;
    struct total total;
};

/* The part of a tally that fell at one instruction. Its source line is looked up on demand. */
struct spot {
    uint32_t context, stack;
    uint64_t offset, function_start; /* in the object of the stack's leaf */
    struct total total;
};

/* For an EVENT_WAIT, `time` and `period` are the end and the length of what the filter leaves. */
struct kept_sample {
    uint64_t time, period;
    union {
        uint64_t ip;
        uint32_t spot; /* in its place with keeps_spots: an index in profile.spots */
    };
    uint64_t merged;    /* as in struct sample */
    const char *detail; /* a tracepoint's fields and the like, not yet inert; or NULL */
    uint32_t context, stack;
};

typedef VEC(struct kept_sample) kept_samples;

static inline struct total kept_sample_total(const struct kept_sample *sample)
{
    return (struct total){1 + sample->merged, sample->period};
}

/* A task or an interrupt held a CPU, with nothing interrupting it. The context's event is NO_ID. */
struct run {
    uint64_t start, end;
    uint32_t context;
};

struct cpu_share {
    const char *task;
    uint32_t pid, tid;
    uint64_t kind; /* enum task_kind */
    uint64_t time, run_count;
};

struct profile_count {
    struct count count; /* its event is an index in profile.events */
    const char *task;   /* NULL for all tasks */
};

/* In samples. Stacks that are neither whole nor broken could not be judged. */
struct quality {
    uint64_t samples, named, with_stack, whole, broken;
    uint64_t broken_by[CUT_CAUSE_COUNT];
    /* A wait without a stack is neither unnamed nor broken, and what counts is its length. */
    struct total waits, stackless_waits;
};

/* Text may mark its cut stacks and still give no way to tell that any other is complete. */
static inline bool quality_knows_completeness(const struct quality *quality)
{
    return quality->whole || (quality->broken && quality->broken == quality->with_stack);
}

/* What the profiler took from the program. */
struct disturbance {
    struct sampling_cost sampling; /* over the whole of the recordings */
    /* Of an event that measures time: in all, and in or under the code that sends the data. */
    uint64_t sampled_period, sending_period;
    /* Where that code is unknown, so its period 0: the function that reads the data, or NULL. */
    const char *readers_caller;
};

struct fault_frame {
    uint64_t address;
    const char *function, *file; /* NULL if unknown */
    uint32_t line;
    bool is_inlined;
    bool was_interrupted; /* it did not call the frame before it */
};

/* Where the program stopped. It is no event's sample, and no filter removes it. */
struct fault {
    struct context context;
    struct context interrupted; /* the task beneath a handler; its tid is NO_ID if there is none */
    uint64_t time;
    bool has_time, is_whole;
    VEC(struct fault_frame) frames; /* from the leaf outwards */
};

struct profile {
    const source_list *sources;
    VEC(struct profile_event) events;
    VEC(struct profile_object) objects;
    TABLE(struct origin) origins;
    VEC(struct frame) frames;
    VEC(struct stack) stacks;
    VEC(struct context) contexts; /* by event */
    VEC(struct tally) tallies;    /* by context, then stack */
    VEC(struct spot) spots;       /* in no order, and one place may have several */
    kept_samples samples;         /* by time */
    VEC(struct run) runs;         /* by start */
    VEC(struct cpu_share) shares; /* from task switches, the largest first */
    VEC(struct profile_count) counts;
    struct time_span time;    /* of the samples; `first` is above `last` if none has a time */
    VEC(struct fault) faults; /* by time */
    struct quality quality;
    struct disturbance disturbance;
    uint64_t lost, overwritten; /* as in struct recording */
    bool has_unknown_losses;
    uint64_t filtered_out; /* samples */
    struct names names;
};

/* The sources must outlive the profile. After a failure too, call profile_free(). */
struct error *profile_build(struct profile *profile, const source_list *sources,
                            const struct profile_options *options);
void profile_free(struct profile *profile);

/* Warns of losses, broken stacks and missing names, each with its remedy. */
void profile_warn(const struct profile *profile);
/* Those that bear on a timeline, and on the few samples, perhaps none, that explain it. */
void profile_warn_of_timeline(const source_list *sources, const struct profile *sampled);

/* "cycles" also names "cycles:u". NO_ID if there is no such event. */
uint32_t profile_find_event(const struct profile *profile, const char *wanted);

/* The modes to which all its sampled events are limited, or else MODES_ALL. */
enum event_modes profile_modes(const struct profile *profile);

static inline const struct frame *profile_leaf(const struct profile *profile, uint32_t stack)
{
    return &profile->frames.items[profile->stacks.items[stack].frame];
}

/* The stack without its inlined leaves, which ends in the real function that was running. */
static inline uint32_t profile_real_stack(const struct profile *profile, uint32_t stack)
{
    while (profile_leaf(profile, stack)->is_inlined && profile->stacks.items[stack].parent != NO_ID)
        stack = profile->stacks.items[stack].parent;
    return stack;
}

/* Replaces `frames` with those of the stack, from the leaf to the root. */
void profile_stack_frames(const struct profile *profile, uint32_t stack, id_list *frames);

#endif
