/* Tells what a task waits for, from its system call and the functions on its stack. */
#ifndef BAREPERF_RECORD_TIMELINE_WAIT_CAUSE_H
#define BAREPERF_RECORD_TIMELINE_WAIT_CAUSE_H

#include "read/perf/timeline_format.h"
#include "record/run/off_cpu.h"

/* Where a mutex keeps the id of the thread that holds it. */
enum holder_place {
    HOLDER_NOWHERE,
    HOLDER_IN_FUTEX, /* as the kernel demands of one with priority inheritance */
    HOLDER_IN_GLIBC_MUTEX,
};

struct wait_cause {
    enum timeline_wait kind;
    uint64_t address; /* of the futex; or 0 */
    const char *call; /* without an address: the system call, or the like; or NULL */
    enum holder_place holder_place;
};

struct wait_cause wait_cause_of(const struct task_wait *wait, struct code_names *names);
/* The thread id in the mutex now, as its process numbers them; or 0. */
uint32_t wait_cause_read_holder(const struct wait_cause *cause, uint32_t tid);

#endif
