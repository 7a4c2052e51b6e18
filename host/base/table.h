/*
 * A VEC whose items are distinct in their leading `key_size` bytes, which must hold no padding.
 * An item's id is its index. All zeros is an empty table. vec_each works on one.
 */
#ifndef BAREPERF_BASE_TABLE_H
#define BAREPERF_BASE_TABLE_H

#include "base/id_map.h"
#include "base/vec.h"

struct table_slot {
    uint32_t hash;
    uint32_t id_plus_one;
};

struct table_index {
    struct table_slot *slots;
    size_t capacity;
};

#define TABLE(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
        struct table_index index;                                                                  \
    }

/* Makes room for one more than `count` entries. */
void table_index_grow(struct table_index *index, size_t count);

/* The slot that holds `key`, or else the free one where it belongs, with its hash filled in. */
static inline __attribute__((always_inline)) struct table_slot *
table_index_probe(struct table_index *index, const void *items, size_t count, size_t item_size,
                  const void *key, size_t key_size)
{
    if (count * 2 >= index->capacity)
        table_index_grow(index, count);
    uint32_t hash = (uint32_t)hash_bytes(key, key_size);
    for (size_t at = hash;; at++) {
        struct table_slot *slot = &index->slots[at & (index->capacity - 1)];
        if (!slot->id_plus_one) {
            slot->hash = hash;
            return slot;
        }
        if (slot->hash == hash && items &&
            memcmp((const char *)items + (slot->id_plus_one - 1) * item_size, key, key_size) == 0)
            return slot;
    }
}

/* The id of the item with the key of `*item`, which is added if there is none. */
#define table_intern(table, item, key_size)                                                        \
    __extension__({                                                                                \
        const __typeof__(*(table)->items) *wanted_ = (item);                                       \
        struct table_slot *slot_ = table_index_probe(                                              \
            &(table)->index, (table)->items, (table)->count, sizeof *wanted_, wanted_, key_size);  \
        if (!slot_->id_plus_one || !(table)->items) {                                              \
            vec_push(table, *wanted_);                                                             \
            slot_->id_plus_one = (uint32_t)(table)->count;                                         \
        }                                                                                          \
        slot_->id_plus_one - 1;                                                                    \
    })

/* Where a probe for the key starts. */
static inline __attribute__((always_inline)) const struct table_slot *
table_index_home(const struct table_index *index, const void *key, size_t key_size)
{
    static const struct table_slot none;
    return index->capacity
               ? &index->slots[(uint32_t)hash_bytes(key, key_size) & (index->capacity - 1)]
               : &none;
}

/* Some time before table_intern(), the first of these and then the second hide its two misses. */
#define table_prefetch_slot(table, item, key_size)                                                 \
    __builtin_prefetch(table_index_home(&(table)->index, item, key_size))
#define table_prefetch_item(table, item, key_size)                                                 \
    do {                                                                                           \
        uint32_t id_plus_one_ = table_index_home(&(table)->index, item, key_size)->id_plus_one;    \
        if (id_plus_one_)                                                                          \
            __builtin_prefetch(&(table)->items[id_plus_one_ - 1]);                                 \
    } while (0)

/* Keeps the items, which may then be reordered, but not added to. */
#define table_drop_index(table)                                                                    \
    (free((table)->index.slots), (table)->index = (struct table_index){0})

#define table_free(table) (table_drop_index(table), vec_free(table))

#endif
