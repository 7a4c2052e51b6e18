/*
 * Values that change over time. A value's history is a list of versions, named by the id of its
 * newest. A version never changes, so lists may share their older part.
 */
#ifndef BAREPERF_READ_VERSIONS_H
#define BAREPERF_READ_VERSIONS_H

#include "base/id_map.h"
#include "base/vec.h"

/* Both ends are included. */
struct time_span {
    uint64_t first, last;
};

#define ALL_TIME ((struct time_span){0, UINT64_MAX})

static inline bool span_holds(struct time_span span, uint64_t time)
{
    return time >= span.first && time <= span.last;
}

static inline void span_narrow(struct time_span *span, struct time_span other)
{
    span->first = MAX(span->first, other.first);
    span->last = MIN(span->last, other.last);
}

struct version {
    uint64_t since;
    uint32_t value;
    uint32_t older;       /* or NO_ID */
    uint32_t skip, depth; /* a much older one, which makes a search logarithmic */
};

typedef VEC(struct version) version_pool;

/* Returns the list with `value` from `since` on. NO_ID is the empty list. */
uint32_t versions_add(version_pool *pool, uint32_t newest, uint64_t since, uint32_t value);

/* The value at a time, or NO_ID. Narrows `valid` to a span over which that holds. */
static inline uint32_t versions_find(const version_pool *pool, uint32_t newest, uint64_t time,
                                     struct time_span *valid)
{
    for (uint32_t id = newest; id != NO_ID;) {
        const struct version *version = &pool->items[id];
        if (version->since <= time) {
            valid->first = MAX(valid->first, version->since);
            return version->value;
        }
        valid->last = MIN(valid->last, version->since - 1);
        bool can_skip = version->depth && pool->items[version->skip].since > time;
        id = can_skip ? version->skip : version->older;
    }
    return NO_ID;
}

/* Copies lists to another pool, without the versions that were replaced by `time`. */
struct version_copier {
    const version_pool *from;
    version_pool *to;
    uint64_t time;
    uint32_t (*copy_value)(void *context, uint32_t value);
    void *context;

    struct id_map copies; /* so that shared parts stay shared; free it when done */
};

/* Returns the copy, in which the oldest version holds from time 0. */
uint32_t versions_copy(struct version_copier *copier, uint32_t newest);

#endif
