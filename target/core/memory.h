/* What heap.c and depth.c add to the rest of the library. Without their options, it is nothing. */
#ifndef BAREPERF_CORE_MEMORY_H
#define BAREPERF_CORE_MEMORY_H

#include "bareperf_memory.h"
#include "core/writer.h"

#if (BAREPERF_HEAP_RECORDS || BAREPERF_STACK_RECORDS) && BAREPERF_CLASSIC_FORMAT
#error "The classic format has no records of heaps or stacks: turn CLASSIC_FORMAT off"
#endif
#if BAREPERF_HEAP_RECORDS && !BAREPERF_SW_PMU
#error "BAREPERF_HEAP_RECORDS needs BAREPERF_SW_PMU"
#endif
#if BAREPERF_STACK_RECORDS && !(BAREPERF_TASKS && BAREPERF_BACKTRACE)
#error "BAREPERF_STACK_RECORDS needs BAREPERF_TASKS and BAREPERF_BACKTRACE"
#endif

/* The most that the records before a sample take. Frame pointers get an eighth of a chunk. */
#define BAREPERF_ALLOCATION_BYTES (BAREPERF_WORD == 8 ? 17U : 12U)
#define BAREPERF_STACK_USE_BYTES (12U + (BAREPERF_SLICES ? 0 : bareperf_rings->slot_size / 8))
#define BAREPERF_MEMORY_PREFIX_BYTES                                                               \
    ((BAREPERF_HEAP_RECORDS ? BAREPERF_ALLOCATION_BYTES : 0) +                                     \
     (BAREPERF_STACK_RECORDS ? BAREPERF_STACK_USE_BYTES : 0))

/* As the decoder does at a context. */
void bareperf_heap_forget(const struct bareperf_writer *writer);
void bareperf_depth_forget(const struct bareperf_writer *writer);

/* These commit a record that belongs to the next sample, and return whether room is left. */
bool bareperf_heap_put_prefix(struct bareperf_writer *writer, uint32_t event);
bool bareperf_depth_put_prefix(struct bareperf_writer *writer, const struct bareperf_regs *regs);

/* A walk by the table tells the frame pointer of each frame whose size the table lacks. */
void bareperf_depth_begin_walk(void);
void bareperf_depth_note_frame(uintptr_t fp);

/* High-water marks: one that is due, for the reader of the buffer; and all, after the stop. */
void bareperf_depth_put_next_mark(void);
void bareperf_depth_put_all_marks(void);

BAREPERF_INLINE bool bareperf_is_heap_event(uint32_t type, uint32_t id)
{
    return BAREPERF_HEAP_RECORDS && type == PERF_EVENT_TYPE_SW && id == BAREPERF_HEAP_EVENT;
}

BAREPERF_INLINE void bareperf_memory_forget(const struct bareperf_writer *writer)
{
    if (BAREPERF_HEAP_RECORDS) {
        bareperf_heap_forget(writer);
    }
    if (BAREPERF_STACK_RECORDS) {
        bareperf_depth_forget(writer);
    }
}

BAREPERF_INLINE bool bareperf_memory_put_prefixes(struct bareperf_writer *writer, uint32_t event,
                                                  const struct bareperf_regs *regs)
{
    return (!BAREPERF_STACK_RECORDS || bareperf_depth_put_prefix(writer, regs)) &&
           (!BAREPERF_HEAP_RECORDS || bareperf_heap_put_prefix(writer, event));
}

#endif
