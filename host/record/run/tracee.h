/* ptrace, for stopping threads briefly without changing what they do. */
#ifndef BAREPERF_RECORD_RUN_TRACEE_H
#define BAREPERF_RECORD_RUN_TRACEE_H

#include "base/error.h"

enum {
    TRACEE_REGISTER_COUNT = 34
};

/* What the scheduler has counted. All zeros if it keeps no such counts. */
struct schedule {
    uint64_t cpu_ns, queued_ns;
    uint64_t turns; /* arrivals on a CPU */
};

enum tracee_change_kind {
    TRACEE_STOPPED,     /* for a signal or a new task, or by job control */
    TRACEE_INTERRUPTED, /* stopped as it was asked to, or at its start */
    TRACEE_EXECUTED,    /* and is stopped */
    TRACEE_ENDED,
};

struct tracee_change {
    enum tracee_change_kind kind;
    uint32_t tid;
    uint32_t former_tid; /* an exec gives a thread the id of its process */
    int status;          /* from waitpid */
    struct schedule schedule;
};

/* With `inherits`, its later threads and children are attached too, and begin with a stop. */
struct error *tracee_attach(uint32_t tid, bool inherits);
void tracee_detach(uint32_t tid);

struct schedule tracee_schedule(uint32_t tid);

/* Asks for a stop. */
bool tracee_interrupt(uint32_t tid);
/* The next change, if there is one. The end of `child` is left for its parent to collect. */
bool tracee_next(uint32_t child, struct tracee_change *change);
/* Of a stopped thread: those of UNWIND_REGISTERS, in order. */
bool tracee_read_registers(uint32_t tid, uint64_t values[TRACEE_REGISTER_COUNT]);
/* Of a stopped thread: whether it is on its way back from a system call. */
bool tracee_is_in_system_call(uint32_t tid, uint64_t pc);
/* Delivers any signal that caused the stop, and leaves a stop by job control in force. */
void tracee_resume(const struct tracee_change *change);

#endif
