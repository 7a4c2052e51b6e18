/*
 * Chooses allocations, and records them and their releases. Nothing here changes errno.
 *
 * The bytes that a thread allocates are cut into runs of one length, and a sampling point is put at
 * a random place in each run. So every byte is as likely to be chosen as any other, whatever
 * pattern the program follows, and the error is smaller than with points that are wholly
 * independent.
 */
#ifndef BAREPERF_RECORD_HEAP_PRELOAD_TRACKER_H
#define BAREPERF_RECORD_HEAP_PRELOAD_TRACKER_H

#include "record/heap/preload/marks.h"
#include "record/heap/preload/sender.h"

/* 0 in a new thread, and whenever all is recorded. */
extern __attribute__((visibility("hidden"))) PER_THREAD size_t bytes_before_point;

/* Whether an allocation holds no point. If it does, the caller must pass its result on. */
static inline bool is_passed_over(size_t size)
{
    size_t left;
    if (__builtin_expect(__builtin_sub_overflow(bytes_before_point, MAX(size, 1), &left), 0))
        return false;
    bytes_before_point = left;
    return true;
}

static inline size_t array_size(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

/* `block` is NULL after a failure. Returns it. */
void *track_allocation(void *block, size_t size);
/* For a marked block, before the allocator has it back. */
void track_release(void *block);

/* Another thread may get the old address at once, but only the result says if it was released. */
struct move {
    void *old_block;
    uint64_t time; /* 0 if the block was not marked */
};

struct move track_move_begin(void *old_block);
void track_move_end(struct move move, bool is_released);

/* Starts, unless an allocation came first. False if there is no recorder. */
bool tracker_start(void);
/* Not so in the child of a vfork(), which borrows its parent's. */
bool tracker_has_own_heap(void);
void track_exit(void);
void track_unloading(void);

#endif
