/* What the two halves of the Chrome export share. */
#ifndef BAREPERF_EXPORT_CHROME_H
#define BAREPERF_EXPORT_CHROME_H

#include "base/json.h"
#include "export/export.h"

struct chrome_track {
    uint32_t process, thread;
};

/* Leaves its object open. */
void chrome_begin_event(struct json *json, const char *phase, struct chrome_track track);
void chrome_write_microseconds(struct json *json, const char *key, uint64_t nanoseconds);
/* Frees `name`. */
void chrome_name_track(struct json *json, const char *what, struct chrome_track track, char *name);

/* chrome_timing.c: writes to that process, in threads from that one on. */
struct error *chrome_write_timing(const struct export_job *job, struct json *json,
                                  struct chrome_track first);

#endif
