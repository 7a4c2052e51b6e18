/* A way of sampling this machine. It makes perf_event records, for the live stage to take. */
#ifndef BAREPERF_RECORD_RUN_SAMPLER_H
#define BAREPERF_RECORD_RUN_SAMPLER_H

#include "record/linux/scope.h"
#include "record/run/live.h"

/* Each kind embeds this. */
struct sampler {
    const written_event_list *events; /* one for each that was asked for */
    int wake_file;                    /* readable when a step is due; or -1 */
    struct live *live;                /* set before the start */

    void (*start)(struct sampler *sampler);
    /* Passes on what has come. Returns the ns within which to call again, or UINT64_MAX. */
    uint64_t (*step)(struct sampler *sampler);
    /* Passes on the rest. Returns whether a loss can be for want of room. */
    bool (*stop)(struct sampler *sampler);
    void (*close)(struct sampler *sampler);
};

/* The events and the scope must outlive the result. */

/* Through perf_event_open: see capture_open(). It may be started again after a stop. */
struct error *event_sampler_open(event_list *events, struct scope *scope,
                                 const struct measure_options *options, struct sampler **result);
/*
 * Without it: on a timer, ptrace stops each thread that is running, and SIGCHLD makes a step due. A
 * sample's period is a share of its thread's CPU time: see cpu_ledger.h.
 *
 * The first event must be a clock, and any other be injected. With options->wants_switches, threads
 * that are seen to fall asleep or wake up give switch records.
 */
struct error *timer_sampler_open(event_list *events, struct scope *scope,
                                 const struct measure_options *options, struct sampler **result);

/* For no events: it takes no samples, and adds an event under which a file can hold other records.
 */
NEVER_NULL struct sampler *idle_sampler_open(event_list *events);

#endif
