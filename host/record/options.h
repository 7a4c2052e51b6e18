/* What the flags of `stat` and `record` ask for, on Linux or on a board. */
#ifndef BAREPERF_RECORD_OPTIONS_H
#define BAREPERF_RECORD_OPTIONS_H

#include "base/vec.h"

enum call_graph {
    CALL_GRAPH_NONE,
    CALL_GRAPH_UNWOUND, /* -g: stack memory is unwound while recording */
    CALL_GRAPH_FP,      /* frame pointers, and enough stack memory to find a leaf's caller */
    CALL_GRAPH_DWARF,   /* stack memory goes into the file */
};

/* Ways to choose running processes. A process must pass all that are given. */
struct process_choice {
    text_list names;
    const char *user;
    const char *cgroup; /* or a unit of systemd */
    bool has_children;  /* those that they already have, and theirs in turn */
};

/* A tracepoint filter for the items of `events` from `first` up to `end`. */
struct event_filter {
    size_t first, end;
    const char *text;
};

/* All zeros is "no flags". A number that is 0 was not given. */
struct measure_options {
    text_list events;     /* one for each event; a {group} is one item */
    size_t latest_events; /* where those of the last -e start */
    VEC(struct event_filter) filters;
    uint64_t period;    /* in each event's own unit */
    bool may_mean_pid;  /* the period came from -p, which attaches in Linux perf */
    uint32_t meant_pid; /* then, if that is a process and the command is sleep; else 0 */
    uint64_t frequency;
    bool is_prescaled; /* cycles are counted in units of 64 */

    id_list pids, tids, cpus;
    struct process_choice choice;
    bool is_system_wide;
    bool is_per_thread; /* each thread needs events of its own */
    bool omits_children;
    bool omits_processes; /* of the children, only threads are measured */
    uint32_t omitted_tid; /* the measuring thread, in a process that measures itself */
    char **command;       /* ends with NULL; NULL if there is none */
    double duration_s;

    const char *output;
    bool is_quiet;

    /* Only `record` sets the rest. */
    bool has_sample_mask;
    uint32_t sample_mask; /* enum PerfSampleType; its call-chain bit also sets `call_graph` */
    enum call_graph call_graph;
    uint64_t stack_bytes;
    uint64_t ring_bytes; /* for each CPU */
    unsigned compression_level;
    uint32_t section;
    uint64_t delay_ms; /* before the first sample */
    bool wants_branches;
    bool is_stopped_by_request; /* by `bareperf stop` or systemd, whose signal is no news */
    bool ends_at_stop;          /* of the firmware's own measurement */
    bool wants_off_cpu;
    bool wants_switches;
    bool wants_heap;
    bool is_heap_exact;  /* every allocation is recorded */
    bool wants_timeline; /* sets `wants_switches` too */
    bool uses_timer;     /* samples through ptrace, without perf_event_open */
    bool omits_idle;     /* a clock takes no samples of an idle CPU */
    bool pauses_to_name; /* between drains, so the rings must last longer */
    bool keeps_no_files; /* no copies of programs are kept by build id */
};

static inline bool measure_chooses_processes(const struct measure_options *options)
{
    return options->choice.names.count || options->choice.user || options->choice.cgroup;
}

/* Whether it is about tasks that already run, rather than a command or whole CPUs. */
static inline bool measure_names_tasks(const struct measure_options *options)
{
    return options->pids.count || options->tids.count || measure_chooses_processes(options);
}

static inline void measure_options_free(struct measure_options *options)
{
    vec_free(&options->events);
    vec_free(&options->filters);
    vec_free(&options->choice.names);
    vec_free(&options->pids);
    vec_free(&options->tids);
    vec_free(&options->cpus);
}

#endif
