/* A hash map from 64-bit keys to 32-bit ids. All zeros is an empty one. */
#ifndef BAREPERF_BASE_ID_MAP_H
#define BAREPERF_BASE_ID_MAP_H

#include "base/hash.h"
#include "base/memory.h"

#define NO_ID UINT32_MAX

struct id_slot {
    uint64_t key;
    uint32_t id;
    uint32_t is_used;
};

struct id_map {
    struct id_slot *slots;
    size_t count, capacity;
};

void id_map_grow(struct id_map *map);
void id_map_free(struct id_map *map);

static inline uint64_t id_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline struct id_slot *id_map_probe(const struct id_map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t at = hash_word(key) & mask;
    while (map->slots[at].is_used && map->slots[at].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

/* NO_ID if the key is absent. */
static inline uint32_t id_map_get(const struct id_map *map, uint64_t key)
{
    const struct id_slot *slot = map->slots ? id_map_probe(map, key) : NULL;
    return slot && slot->is_used ? slot->id : NO_ID;
}

/* Where the key's id is kept, until the next insertion. A new key has NO_ID. */
static inline uint32_t *id_map_at(struct id_map *map, uint64_t key)
{
    if (map->count * 3 >= map->capacity * 2)
        id_map_grow(map);
    struct id_slot *slot = id_map_probe(map, key);
    if (!slot->is_used) {
        *slot = (struct id_slot){key, NO_ID, true};
        map->count++;
    }
    return &slot->id;
}

#endif
