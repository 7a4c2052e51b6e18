#include "profile/timing/stray_spans.h"

#include "base/notice.h"

#include <inttypes.h>

void stray_spans_note(struct stray_spans *strays, const struct episode *span)
{
    if (span->omission != OMITTED_UNMATCHED && span->omission != OMITTED_UNFINISHED)
        return;
    uint32_t id =
        table_intern(&strays->names, &(struct stray_name){.name = span->name}, sizeof span->name);
    struct stray_name *stray = &strays->names.items[id];
    if (span->duration || span->omission == OMITTED_UNFINISHED) {
        stray->lone_begins++;
        return;
    }
    stray->lone_ends++;
    uint32_t *seen = id_map_at(&strays->seen, id_pair(id, span->actor));
    stray->has_late_end |= *seen != NO_ID;
    *seen = id;
}

void stray_spans_warn(const struct stray_spans *strays)
{
    vec_each(stray, &strays->names) {
        if (stray->has_late_end && stray->lone_begins)
            notice_warning("%" PRIu64 " ends of the span '%s' have no begin in their thread, and "
                           "%" PRIu64 " begins have no end, so the instances that were timed may "
                           "pair the wrong ones; end a span in the thread that began it (in Go, "
                           "call runtime.LockOSThread)",
                           stray->lone_ends, stray->name, stray->lone_begins);
    }
}

void stray_spans_free(struct stray_spans *strays)
{
    table_free(&strays->names);
    id_map_free(&strays->seen);
}
