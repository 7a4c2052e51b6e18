/* What was mapped at each address of one process, at each time. */
#ifndef BAREPERF_READ_ADDRESS_SPACE_H
#define BAREPERF_READ_ADDRESS_SPACE_H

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

struct mapping {
    uint64_t start, end; /* `end` is excluded */
    uint64_t offset;
    uint32_t object;
    bool is_shared; /* MAP_SHARED */
};

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->offset;
}

/* A run of addresses that share their whole history, which is a list of layers, newest first. */
struct piece {
    uint64_t start, end;
    uint32_t newest;
};

struct layer {
    struct mapping mapping;
    uint64_t since;
    uint32_t older;
};

struct address_space {
    VEC(struct piece) pieces; /* sorted, and never overlapping */
    VEC(struct layer) layers;
    uint32_t parent; /* the space that this one was forked from, or NO_ID */
    uint64_t fork_time;
};

/* Returns whether any address changed its meaning. */
bool address_space_map(struct address_space *space, uint64_t time, struct mapping mapping);
/* Leaves the parent to the caller. Narrows `valid` as history.h describes. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address,
                                         uint64_t time, struct time_span *valid);
void address_space_free(struct address_space *space);

#endif
