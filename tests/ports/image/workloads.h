/* Work whose profile is known beforehand. */
#ifndef PORTS_WORKLOADS_H
#define PORTS_WORKLOADS_H

/* Starts the tasks "filter" and "control". Each spends 60, 30 and 10 percent of its time in the
 * leaves sixty, thirty and ten, which its own <name>_round() calls. */
void start_split(void);

/* Makes 25 allocations, 7 waits for a mutex and 9 interrupts, among things that are none of those,
 * and prints each software event's count beside the true one. */
void count_events(void);

/* The parts of that. The wait needs the task that holds the mutex. */
void start_holder(void);
/* A task that waits for the holder's mutex, in a span, and then for a semaphore, over and over. */
void start_waiter(void);
void allocate_once(void);
void wait_for_mutex_once(void);

#endif
