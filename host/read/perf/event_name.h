/* perf's names for the kernel's generic events. */
#ifndef BAREPERF_READ_PERF_EVENT_NAME_H
#define BAREPERF_READ_PERF_EVENT_NAME_H

#include "base/out.h"

#include <linux/perf_event.h>

/* Any event's name, with its modifiers, for a file that gives none. */
void perf_write_event_name(struct out *name, const struct perf_event_attr *attr);

/* The format has no other mark for this event than its name, which perf goes by too. */
#define PERF_WAIT_EVENT "offcpu-time"
/* Only what follows the name, such as ":u". */
void perf_write_event_modifiers(struct out *name, const struct perf_event_attr *attr);

#endif
