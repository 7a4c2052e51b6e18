/* Stable sorts, several times faster than qsort() on the large arrays of a profile. */
#ifndef BAREPERF_BASE_SORT_H
#define BAREPERF_BASE_SORT_H

#include "base/memory.h"

/* A radix sort by the unsigned member of 4 or 8 bytes at `key_offset`. Items are whole 32-bit
 * words. */
void sort_by_number(void *items, size_t count, size_t item_size, size_t key_offset,
                    size_t key_size);

#define vec_sort_by(vec, member)                                                                   \
    sort_by_number((vec)->items, (vec)->count, sizeof(*(vec)->items),                              \
                   offsetof(__typeof__(*(vec)->items), member), sizeof((vec)->items->member))

/*
 * The same result, for large items that come in long sorted runs, as several CPUs' samples do. It
 * needs time and memory only where the runs overlap.
 */
void merge_sort_by_number(void *items, size_t count, size_t item_size, size_t key_offset,
                          size_t key_size);

#define vec_merge_sort_by(vec, member)                                                             \
    merge_sort_by_number((vec)->items, (vec)->count, sizeof(*(vec)->items),                        \
                         offsetof(__typeof__(*(vec)->items), member),                              \
                         sizeof((vec)->items->member))

#endif
