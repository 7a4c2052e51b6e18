/* The file of a program that has yet to start. */
#ifndef BAREPERF_RECORD_LINUX_PROGRAM_H
#define BAREPERF_RECORD_LINUX_PROGRAM_H

#include "base/error.h"

/* The file that execvp() would run, to free(); or NULL. */
char *program_find(const char *name);
/* What gives the program more rights than its user has, as in "is set-user-ID"; or NULL. */
const char *program_privilege(const char *path);
/* Fails if the kernel would close every event as the program starts, which would leave zeros. */
struct error *program_check(const char *name);

#endif
