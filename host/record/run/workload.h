/* What is measured, and for how long: a command, or tasks that already run. */
#ifndef BAREPERF_RECORD_RUN_WORKLOAD_H
#define BAREPERF_RECORD_RUN_WORKLOAD_H

#include "record/clock.h"
#include "record/linux/scope.h"
#include "record/run/left_out.h"
#include "record/signals.h"

#include <sys/resource.h>

#define NO_TIMEOUT UINT64_MAX

struct workload {
    const struct measure_options *options;
    struct signal_watch signals;
    struct rlimit old_file_limit; /* which the command gets back */
    text_list environment; /* "NAME=value" for the command, lasting until workload_prepare() */

    /* The rest is about the current run. */
    struct scope scope;
    struct left_out left_out;
    pid_t child; /* or 0 */
    int gate;    /* a socket to the child, until it is released */
    int witness; /* an event whose time enabled is the CPU time that events could see; or -1 */
    bool has_child_ended, has_timed_out;
    int status; /* as a shell would give it */
    struct rusage usage;
    uint64_t start_ns;
};

/* Watches for signals, and raises the limit on descriptors. Close it even after a failure. */
struct error *workload_open(struct workload *workload, const struct measure_options *options);
void workload_close(struct workload *workload);

/*
 * Begins a run: makes a child for the command, if there is one, and resolves the scope. Call
 * workload_end() even after a failure. With `guards_output`, the command's standard output goes
 * to standard error.
 */
struct error *workload_prepare(struct workload *workload, bool guards_output);
/* Lets the child run the command, and starts the clock. */
void workload_release(struct workload *workload);
/* Waits for the command to replace the child, and fails if it could not. */
struct error *workload_confirm(struct workload *workload);
/* Waits for any of the files, of which -1 is none. Returns false once the run is over. */
bool workload_wait(struct workload *workload, uint64_t timeout_ns, int file, int other_file);
/* Ends the command, if it still runs, and returns its status. */
int workload_end(struct workload *workload);

#endif
