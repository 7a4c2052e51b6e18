#include "record/heap/preload/marks.h"

#include <stddef.h>
#include <sys/mman.h>

mark_word *_Atomic mark_regions[MARK_REGION_COUNT];
_Atomic uint8_t mark_counts[MARK_COUNTS];

static mark_word *region_for(const void *block)
{
    const size_t size = MARK_WORDS * sizeof(mark_word);
    mark_word *region = *mark_region_of(block);
    if (region)
        return region;
    mark_word *fresh = mmap(NULL, size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (fresh == MAP_FAILED)
        return NULL;
    madvise(fresh, size, MADV_NOHUGEPAGE); /* most of it is never written */
    if (atomic_compare_exchange_strong(mark_region_of(block), &region, fresh))
        return fresh;
    munmap(fresh, size);
    return region;
}

static void change_count(const void *block, int step)
{
    uint8_t count = atomic_load_explicit(mark_count_of(block), memory_order_relaxed);
    while (count != UINT8_MAX &&
           !atomic_compare_exchange_weak(mark_count_of(block), &count, (uint8_t)(count + step)))
        continue;
}

bool mark(const void *block)
{
    mark_word *region = region_for(block);
    uint64_t bit = 1ULL << mark_bit_of(block);
    if (region && !(atomic_fetch_or(mark_word_of(region, block), bit) & bit))
        change_count(block, 1);
    return region != NULL;
}

void unmark(const void *block)
{
    uint64_t bit = 1ULL << mark_bit_of(block);
    if (atomic_fetch_and(mark_word_of(*mark_region_of(block), block), ~bit) & bit)
        change_count(block, -1);
}
