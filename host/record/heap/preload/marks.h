/*
 * Which blocks were recorded, so that only their releases are. There is one bit for each address at
 * which a block can start. Those bits are spread as widely as the heap is, so a small table of
 * counts stands before them, which rules out most blocks. A test takes no lock.
 */
#ifndef BAREPERF_RECORD_HEAP_PRELOAD_MARKS_H
#define BAREPERF_RECORD_HEAP_PRELOAD_MARKS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MARK_COUNTS = 1 << 15,
    MARK_GRAIN_BITS = 3,   /* no allocator aligns to less */
    MARK_REGION_BITS = 29, /* a region's bits are mapped when it gets its first mark */
    MARK_REGION_COUNT = 1 << (48 - MARK_REGION_BITS),
    MARK_WORDS = 1 << (MARK_REGION_BITS - MARK_GRAIN_BITS - 6),
};

typedef _Atomic uint64_t mark_word;

extern __attribute__((visibility("hidden"))) mark_word *_Atomic mark_regions[MARK_REGION_COUNT];

/* Of the marks whose addresses end alike. One that reaches UINT8_MAX stays there. */
extern __attribute__((visibility("hidden"))) _Atomic uint8_t mark_counts[MARK_COUNTS];

static inline _Atomic uint8_t *mark_count_of(const void *block)
{
    return &mark_counts[(uintptr_t)block / 16 % MARK_COUNTS];
}

static inline mark_word *_Atomic *mark_region_of(const void *block)
{
    return &mark_regions[((uintptr_t)block >> MARK_REGION_BITS) % MARK_REGION_COUNT];
}

static inline mark_word *mark_word_of(mark_word *region, const void *block)
{
    return &region[((uintptr_t)block >> MARK_GRAIN_BITS) / 64 % MARK_WORDS];
}

static inline unsigned mark_bit_of(const void *block)
{
    return ((uintptr_t)block >> MARK_GRAIN_BITS) % 64;
}

static inline bool is_marked(const void *block)
{
    if (__builtin_expect(!atomic_load_explicit(mark_count_of(block), memory_order_relaxed), 1))
        return false;
    mark_word *region = atomic_load_explicit(mark_region_of(block), memory_order_relaxed);
    return region && atomic_load_explicit(mark_word_of(region, block), memory_order_relaxed) >>
                             mark_bit_of(block) &
                         1;
}

/* False if there is no memory for it. */
bool mark(const void *block);
/* Only of a block that is marked. */
void unmark(const void *block);

#endif
