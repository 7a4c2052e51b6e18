/* The kernel's tracepoints. */
#ifndef BAREPERF_RECORD_LINUX_TRACEFS_H
#define BAREPERF_RECORD_LINUX_TRACEFS_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/*
 * A path to tracefs that lasts as long as the process. If it is mounted nowhere, a privileged
 * process gets a mount of its own, which no other process sees.
 */
struct error *tracefs_root(const char **root);
/* Appends each "subsystem/name" that matches the two shell patterns. */
void tracefs_match(const char *root, const char *subsystems, const char *names, text_list *found,
                   struct arena *texts);
/* A "subsystem/name" as users write it, with a colon. */
NEVER_NULL const char *tracepoint_name(const char *tracepoint, struct arena *texts);
/* What attr.config takes for a "subsystem/name". */
struct error *tracefs_id(const char *root, const char *tracepoint, uint64_t *id);

#endif
