/*
 * While a watch is open, SIGINT, SIGTERM and SIGHUP ask for the end of a measurement instead of
 * ending this process, and a write to a closed pipe or past a size limit merely fails.
 */
#ifndef BAREPERF_RECORD_SIGNALS_H
#define BAREPERF_RECORD_SIGNALS_H

#include "base/error.h"

#include <signal.h>

struct signal_watch {
    int file;              /* readable after any of those signals, or SIGCHLD */
    int stop_signal;       /* the latest that asked for the end, or 0 */
    bool is_from_terminal; /* so the whole process group got it */
    sigset_t held, old_mask;
};

/* Close it even after a failure. */
struct error *signal_watch_open(struct signal_watch *watch);
/* Lets the rarer signals that end a process, such as SIGQUIT, ask for the end too. */
void signal_watch_widen(struct signal_watch *watch);
void signal_watch_close(struct signal_watch *watch);
/* Takes in the signals that have come, without waiting. Returns `stop_signal`. */
int signal_watch_read(struct signal_watch *watch);

#endif
