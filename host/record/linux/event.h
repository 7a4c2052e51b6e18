/*
 * Events, from their names to what perf_event_open takes.
 *
 * Nothing in this folder prints, handles signals or needs a library other than libc, since
 * libbareperf links it into users' programs.
 */
#ifndef BAREPERF_RECORD_LINUX_EVENT_H
#define BAREPERF_RECORD_LINUX_EVENT_H

#include "base/error.h"
#include "record/counts.h"
#include "record/options.h"

#include <linux/perf_event.h>

/* One of several counters that add up to an event, or one that only some CPUs have. */
struct event_part {
    uint32_t type;
    uint64_t config;
    id_list cpus; /* empty: all */
};

struct linux_event;
struct record_origin;
struct record_sink;

/* Sends what a piece of a PMU's trace holds as samples of the event. */
typedef void trace_decoder(const struct linux_event *event, const void *trace, size_t size,
                           const struct record_origin *origin, struct record_sink *sink);

/* Owns its strings and lists. */
struct linux_event {
    char *name;
    struct perf_event_attr attr;
    VEC(struct event_part) parts; /* empty if `attr` says it all */
    char *filter;                 /* for a tracepoint, or NULL */
    char *tracepoint;             /* "subsystem/name", or NULL */
    char *problem;                /* why this machine or user cannot have it, or NULL */

    enum count_role role;
    uint64_t divisor; /* the kernel's events in one of the user's: 1000 for `clock` */
    char *unit;       /* as in struct count_row */
    double scale;

    bool has_modes;       /* :u or :k was given, so the kernel's part is never dropped unasked */
    bool joins_group;     /* is scheduled together with the event before it */
    bool is_most_precise; /* attr.precise_ip is lowered until the kernel accepts it */
    bool is_uncore;       /* counts for a whole socket, never for a task */
    bool is_allocator;    /* mem-alloc, whose probe is placed when it is opened */
    bool staggers_period; /* so that the CPUs' samples drift past each other */
    bool is_wait;         /* its samples become waits, whose stacks are always unwound */
    bool watches_machine; /* on every CPU whatever the scope, with no stack; not for the file */
    bool is_delayed;      /* an exec does not start it */
    bool opens_running;   /* see attach.h */
    bool is_injected;     /* never opened: the caller makes its samples, with made_event_id() */
    trace_decoder *decode_trace; /* if its PMU writes a trace instead of samples; else NULL */

    /* Opening sets these. */
    bool omits_kernel;        /* for lack of privilege */
    bool uses_switch_records; /* context switches, for a user who may not watch the kernel */
    uint64_t stack_fields;    /* the bits of attr.sample_type that are there only for unwinding */
    bool replaces_chain;      /* the kernel's chain only helps where the stack's copy ends */
};

typedef VEC(struct linux_event) event_list;

/*
 * Appends what one item of -e names: either tool's name for an event, rNNN, pmu/terms/,
 * mem:ADDRESS, subsystem:tracepoint (with wildcards) or a {group}, each with :modifiers.
 * A mistake is a usage error. An event that is only out of reach gets a `problem`.
 * `pmu_root` stands in for /sys/bus/event_source/devices, unless it is NULL.
 */
struct error *events_parse(event_list *events, const char *text, const char *pmu_root);
/* Appends the options' events, filtered and prescaled if they say so. */
struct error *events_parse_options(event_list *events, const struct measure_options *options);
/* The length of the first item in a list with commas, such as the value of -e. */
size_t events_item_length(const char *list);
/* Appends an event of the caller's own making. The result lasts until the list grows. */
NEVER_NULL struct linux_event *events_add(event_list *events, const char *name,
                                          const struct perf_event_attr *attr);
/* Puts the period of cycles in units of 64, as ARMv7's prescaler does. Counts stay cycles. */
void events_prescale(event_list *events);
void events_free(event_list *events);

/* Frees `error`, which may be NULL, and keeps its message as the event's `problem`. */
void event_set_problem(struct linux_event *event, struct error *error);

static inline bool event_is(const struct linux_event *event, uint32_t type, uint64_t config)
{
    return event->attr.type == type && event->attr.config == config;
}

static inline bool event_is_clock(const struct linux_event *event)
{
    return event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) ||
           event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
}

/* Whether a PMU counts it, rather than the kernel. */
static inline bool event_is_hardware(const struct linux_event *event)
{
    return event->attr.type != PERF_TYPE_SOFTWARE && event->attr.type != PERF_TYPE_TRACEPOINT &&
           event->attr.type != PERF_TYPE_BREAKPOINT;
}

#endif
