/* The events that can be named on this machine. */
#ifndef BAREPERF_RECORD_RUN_CATALOGUE_H
#define BAREPERF_RECORD_RUN_CATALOGUE_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

struct catalogue_entry {
    const char *name;
    const char *kind; /* "Hardware event" and the like */
    const char *const *aliases;
    size_t alias_count;
    const char *reason; /* why this user cannot have it here, or NULL */
};

struct catalogue {
    VEC(struct catalogue_entry) entries;
    struct arena texts;
};

/*
 * `patterns` ends with NULL. Each is a kind, a part of a name, or a shell pattern. With none,
 * tracepoints get one entry between them, and cache events that are not there get none.
 */
void catalogue_build(struct catalogue *catalogue, char *const *patterns);
void catalogue_free(struct catalogue *catalogue);

/* Opens one of the events that every machine names, for this process. A failure says why. */
struct error *catalogue_try(const char *name);

#endif
