/* The events that `c2c record` adds to the clock, by which the report knows them. */
#ifndef BAREPERF_ACCESS_PROBE_EVENTS_H
#define BAREPERF_ACCESS_PROBE_EVENTS_H

/* The registers just before an instruction whose address the clock's samples had lost. */
#define BREAKPOINT_EVENT "c2c-breakpoint"
/* The registers at one of several quick accesses to a watched word, which is the address. */
#define WATCHPOINT_EVENT "c2c-watchpoint"
/* The address is the thread's pointer to its thread-local variables. */
#define THREAD_POINTER_EVENT "c2c-thread-pointer"

#endif
