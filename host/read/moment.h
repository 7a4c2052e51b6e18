/*
 * The timeline's records: what happened to a task, a handler, an object or a span at one time.
 *
 * A reader yields them as it finds them, and pairs nothing. They may come in any order and in any
 * slice, but those of one time keep the order in which they were yielded. Memory follows how far
 * out of order they are. A reader that lacks a kind leaves it out.
 *
 * The stack of a wait travels as a sample: that of an EVENT_WAIT, or that of an EVENT_BLOCK with
 * the task and the time of its MOMENT_BLOCK.
 */
#ifndef BAREPERF_READ_MOMENT_H
#define BAREPERF_READ_MOMENT_H

#include "base/id_map.h"

/* In place of a tid: the innermost handler on the moment's CPU, or else the task that runs there.
 */
#define WHOEVER_RUNS (NO_ID - 1)

enum moment_kind {
    /* `tid` takes `cpu`. The task that had it stays ready, unless it has blocked. */
    MOMENT_SWITCH_IN,
    /* `tid` leaves `cpu`, likewise. Needed only where the next task may go unrecorded. */
    MOMENT_SWITCH_OUT,
    /* `tid` leaves `cpu`, and whether it is then ready or blocked is not recorded. */
    MOMENT_SWITCH_AWAY,
    /* `tid` may run, thanks to `waker`. It changes nothing for a task that is ready or running. */
    MOMENT_READY,
    /*
     * `tid` starts to wait for `object`, which is of the kind `wait`. It comes before the switch.
     * A second one before the switch, or of the same time, only fills in a WAIT_UNKNOWN.
     */
    MOMENT_BLOCK,
    MOMENT_TASK_END, /* `tid` is gone, and its id may be used again */
    /*
     * `tid` holds `object` from now on; NO_ID is nobody. A semaphore's taker may be given too: it
     * counts as the holder only for a wait that the same task ends. With `is_private`, the release
     * goes unseen, so this holds only for the waits that are open now.
     */
    MOMENT_HOLDER,
    MOMENT_PRIORITY,    /* `tid` has `priority` from now on, inherited or not */
    MOMENT_OBJECT_NAME, /* `object` is called `name`: from now on, and before if it had none */

    MOMENT_HANDLER_ENTER, /* `tid` is the number of the interrupt */
    MOMENT_HANDLER_EXIT,
    /* Between these, `cpu` does the profiler's own work, in a handler or not. */
    MOMENT_PROFILER_ENTER,
    MOMENT_PROFILER_EXIT,

    MOMENT_SPAN_BEGIN, /* of `name`, in `tid` */
    MOMENT_SPAN_END,

    /*
     * Moments may be missing from `time`, that of the last one before the hole, up to `until`:
     * those of `cpu`, or with NO_ID of any. If `tid` is not NO_ID, only that task's spans are.
     */
    MOMENT_LOSS,
    /* Recording ends on `cpu`, or with NO_ID on all: a section stopped, or the program faulted. */
    MOMENT_STOP,
    /* As a stop on all CPUs, and priorities, holders and objects' names are void too. */
    MOMENT_REBOOT,
};

enum wait_kind {
    WAIT_UNKNOWN,
    WAIT_MUTEX,
    WAIT_SEMAPHORE,
    WAIT_QUEUE,
    WAIT_EVENT, /* event flags, or a condition */
    WAIT_NOTIFICATION,
    WAIT_STREAM, /* a stream or message buffer */
    WAIT_DELAY,
    WAIT_SUSPENSION,
    WAIT_FUTEX, /* a lock or a condition on Linux: which, the kernel does not know */
    WAIT_IO,
    WAIT_JOIN, /* for the end of a task or a process */
    WAIT_KIND_COUNT,
};

/* An absent id is NO_ID; other absent fields are 0. */
struct moment {
    uint64_t time; /* ns, as a sample's */
    union {
        /* An address: in process `pid` if that maps it, or else in the kernel or firmware. */
        uint64_t object;
        uint64_t until;
        struct {
            int32_t urgency; /* the higher one runs first */
            int32_t number;  /* as the kernel's users know it */
        } priority;
    };
    const char *name; /* lasts as long as the recording */
    uint32_t pid, tid, cpu, section;
    uint32_t waker;  /* of a MOMENT_READY only: a tid, WHOEVER_RUNS or NO_ID */
    uint8_t kind;    /* enum moment_kind */
    uint8_t wait;    /* enum wait_kind */
    bool in_handler; /* a span's `tid`, or the `waker`, is the number of an interrupt */
    bool is_private; /* `object` is an address of process `pid` alone, as on Linux */
};

#endif
