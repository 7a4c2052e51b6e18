/*
 * What `record --timeline` adds to perf.data, beside the kernel's switch records.
 *
 * After its kind and an event's id, a PERF_UPDATE_TIMELINE holds a count of names, the names with
 * their terminators, and entries. An entry is four numbers: its tag, its time, and two operands,
 * A and B. All numbers are unsigned LEB128. A time is in ns after the last entry's or after 0,
 * doubled; an odd one leads back instead. A name is its index. Each record is read by itself, and
 * an entry whose tag is not known is passed over.
 */
#ifndef BAREPERF_READ_PERF_TIMELINE_FORMAT_H
#define BAREPERF_READ_PERF_TIMELINE_FORMAT_H

/* The values of both enums are in released files. */
enum timeline_tag {
    TIMELINE_PADDING = 0,    /* ends the entries */
    TIMELINE_TASK = 1,       /* the entries that follow are about thread B of process A */
    TIMELINE_SPAN_BEGIN = 2, /* of name A */
    TIMELINE_SPAN_END = 3,
    TIMELINE_SPAN_LOSS = 4,       /* in the A ns from here, B begins and ends were dropped */
    TIMELINE_WAIT_AT_ADDRESS = 5, /* its switch at this time is a wait of kind A, for address B */
    TIMELINE_WAIT_IN_CALL = 6,    /* likewise, in what name B says, such as a system call */
    TIMELINE_READY = 7,           /* woken by thread A, or 0 if by none, to run on CPU B */
    TIMELINE_HOLDER = 8,          /* it was seen to hold the mutex at address A */
    TIMELINE_PRIORITY = 9,        /* the kernel's own number, plus 1, is A */
    TIMELINE_RUN = 10,            /* it is not measured, but had CPU B for the A ns from here */
};

enum timeline_wait {
    TIMELINE_WAIT_UNKNOWN = 0,
    TIMELINE_WAIT_MUTEX = 1,
    TIMELINE_WAIT_SEMAPHORE = 2,
    TIMELINE_WAIT_CONDITION = 3,
    TIMELINE_WAIT_FUTEX = 4,
    TIMELINE_WAIT_JOIN = 5,
    TIMELINE_WAIT_DELAY = 6,
    TIMELINE_WAIT_IO = 7,
    TIMELINE_WAIT_QUEUE = 8,
    TIMELINE_WAIT_SIGNAL = 9,
    TIMELINE_WAIT_STOPPED = 10,
};

/* The kernel's priorities run from -1 for SCHED_DEADLINE, by 0 to 98 for real time, to 139. */
enum {
    KERNEL_PRIORITY_OF_REAL_TIME_0 = 99,
    KERNEL_PRIORITY_OF_NICE_0 = 120,
    KERNEL_PRIORITY_COUNT = 140,
};

#endif
