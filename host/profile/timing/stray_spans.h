/*
 * Notices spans that begin in one thread and end in another, as a goroutine's do. Their ends can
 * pair with the begins of other instances, and nothing in a recording tells which did.
 */
#ifndef BAREPERF_PROFILE_TIMING_STRAY_SPANS_H
#define BAREPERF_PROFILE_TIMING_STRAY_SPANS_H

#include "profile/timing/episode.h"

struct stray_name {
    const char *name; /* the key */
    uint64_t lone_begins, lone_ends;
    bool has_late_end; /* one that the start of the recording does not explain */
};

/* All zeros is none. */
struct stray_spans {
    TABLE(struct stray_name) names;
    struct id_map seen; /* by name and actor: it has had a lone end */
};

/* Takes each span that is left out. */
void stray_spans_note(struct stray_spans *strays, const struct episode *span);
void stray_spans_warn(const struct stray_spans *strays);
void stray_spans_free(struct stray_spans *strays);

#endif
