/*
 * Samples without perf_event_open: on a timer, ptrace stops each thread that is running. A sample's
 * period is the CPU time that its thread has used since its last one.
 */
#ifndef BAREPERF_RECORD_RUN_TIMER_H
#define BAREPERF_RECORD_RUN_TIMER_H

#include "record/linux/scope.h"
#include "record/run/live.h"

struct timer;

/*
 * Attaches to the scope. The first event must be a clock, and any other be injected. With
 * options->wants_switches, threads that are seen to fall asleep or wake up give switch records.
 */
struct error *timer_open(event_list *events, struct scope *scope,
                         const struct measure_options *options, struct timer **result);
/* Lets every thread go. */
void timer_close(struct timer *timer);

const written_event_list *timer_events(const struct timer *timer);
/* All records go to `live`. */
void timer_start(struct timer *timer, struct live *live);
/* Call this on SIGCHLD, and again within the ns that it returns. */
uint64_t timer_step(struct timer *timer);

#endif
