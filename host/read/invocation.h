/* What the command line that made a recording says about it. */
#ifndef BAREPERF_READ_INVOCATION_H
#define BAREPERF_READ_INVOCATION_H

#include "base/vec.h"

/* The value of a long flag, given as "FLAG VALUE" or "FLAG=VALUE"; or NULL. */
const char *invocation_value(const text_list *words, const char *flag);
bool invocation_has(const text_list *words, const char *flag);

/*
 * Linux perf's "-p PID sleep 5" attaches to a process, but here -p is the period. Warns of that,
 * with the command that was meant: `program`, and then the `words` with -P.
 */
void invocation_warn_of_attaching(const char *program, const char *const *words, size_t count,
                                  uint32_t pid);

#endif
