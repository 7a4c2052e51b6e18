/*
 * Files that must not outlast this process unless it completes them. While there is one, a signal
 * that ends the process removes it first. For one thread only.
 */
#ifndef BAREPERF_BASE_UNFINISHED_H
#define BAREPERF_BASE_UNFINISHED_H

struct unfinished;

/* Call it before making the file. `path` must last until unfinished_drop(). */
struct unfinished *unfinished_add(const char *path);
/* Leaves the file alone. It takes NULL too. */
void unfinished_drop(struct unfinished *file);
/* For a sudden exit. Safe in a signal handler. */
void unfinished_remove_all(void);

#endif
