/* A typed array that grows. All zeros is an empty one. Growing moves the items. */
#ifndef BAREPERF_BASE_VEC_H
#define BAREPERF_BASE_VEC_H

#include "base/memory.h"

#include <string.h>

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

typedef VEC(const char *) text_list;
typedef VEC(uint32_t) id_list;

static inline NEVER_NULL void *vec_grown(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (__builtin_expect(items && needed <= *capacity, 1))
        return items;
    *capacity = MAX(needed, MAX(*capacity * 2, 8));
    return mem_resize(items, *capacity, size);
}

/* Makes room for `extra` more items. */
#define vec_reserve(vec, extra)                                                                    \
    ((vec)->items =                                                                                \
         vec_grown((vec)->items, &(vec)->capacity, (vec)->count + (extra), sizeof(*(vec)->items)))

#define vec_push(vec, ...)                                                                         \
    do {                                                                                           \
        __typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                           \
        vec_reserve(vec, 1);                                                                       \
        (vec)->items[(vec)->count++] = pushed_;                                                    \
    } while (0)

/* Adds a zeroed item and yields a pointer to it. */
#define vec_add(vec)                                                                               \
    ((__typeof__((vec)->items))(vec_reserve(vec, 1),                                               \
                                memset(&(vec)->items[(vec)->count++], 0, sizeof(*(vec)->items))))

#define vec_append(vec, source, how_many)                                                          \
    do {                                                                                           \
        size_t added_ = (how_many);                                                                \
        if (added_) {                                                                              \
            vec_reserve(vec, added_);                                                              \
            memcpy((vec)->items + (vec)->count, source, added_ * sizeof(*(vec)->items));           \
            (vec)->count += added_;                                                                \
        }                                                                                          \
    } while (0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* Declares `item`, a pointer to each item in turn. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared
#define vec_each(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *item = (vec)->items;                                           \
         item && item < (vec)->items + (vec)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

/* Keeps, in order, each `item` for which the condition holds. */
#define vec_keep(item, vec, condition)                                                             \
    do {                                                                                           \
        size_t kept_ = 0;                                                                          \
        vec_each(item, vec) {                                                                      \
            if (condition)                                                                         \
                (vec)->items[kept_++] = *(item);                                                   \
        }                                                                                          \
        (vec)->count = kept_;                                                                      \
    } while (0)

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

#endif
