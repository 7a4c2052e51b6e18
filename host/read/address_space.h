/*
 * What was mapped at each address of each process, at each time. A space is a balanced tree of
 * pieces, and a forked space shares its parent's until either changes them.
 */
#ifndef BAREPERF_READ_ADDRESS_SPACE_H
#define BAREPERF_READ_ADDRESS_SPACE_H

#include "read/versions.h"

struct mapping {
    uint64_t start, end; /* `end` is excluded */
    uint64_t offset;
    uint32_t object;
    bool is_shared;  /* MAP_SHARED */
    bool is_program; /* the code of one, as opposed to a library's */
};

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->offset;
}

/* A run of addresses that share their whole history. Those of one space never overlap. */
struct piece {
    uint64_t start, end;
    uint32_t layers;               /* its versions, whose values are indexes of mappings */
    uint32_t lower, higher, level; /* its place in an AA tree */
};

/* All zeros holds no spaces. A space's id is its index in `roots`. */
struct address_spaces {
    id_list roots;
    VEC(struct piece) pieces;
    size_t shared_count; /* the first pieces may be in several trees, so a change copies them */
    version_pool layers;
    VEC(struct mapping) mappings;
};

/* A new space with the maps of `parent`, or with none if that is NO_ID. */
uint32_t address_space_add(struct address_spaces *spaces, uint32_t parent);
/* Returns whether any address changed its meaning. */
bool address_space_map(struct address_spaces *spaces, uint32_t space, uint64_t time,
                       struct mapping mapping);
/* Narrows `valid` as history.h describes. */
const struct mapping *address_space_find(const struct address_spaces *spaces, uint32_t space,
                                         uint64_t address, uint64_t time, struct time_span *valid);
/* What is now mapped at `*address` or next above it, or NULL. Moves `*address` past that part. */
const struct mapping *address_space_next(const struct address_spaces *spaces, uint32_t space,
                                         uint64_t *address);
/* Replaces all spaces by the listed ones, in that order, less what was mapped over by `time`. */
void address_spaces_keep(struct address_spaces *spaces, const id_list *kept, uint64_t time);
void address_spaces_free(struct address_spaces *spaces);

#endif
