/*
 * The heap's records. Every call of the allocator since boot has a number, recorded or not. By
 * those a reader orders the calls of all cores, and knows whether it has missed any.
 */
#include "core/memory.h"

#if BAREPERF_HEAP_RECORDS

struct heap_call {
    uint32_t number;
    uintptr_t block;
};

static uint32_t heap_calls;

static struct heap_core {
    bool is_allocating;
    struct heap_call allocation;
    struct heap_call last_written; /* since the context */
} heap_cores[BAREPERF_CPUS];

static struct heap_core *heap_core_of(const struct bareperf_writer *writer)
{
    return &heap_cores[bareperf_ring_cpu(&writer->ring)];
}

/* Interrupts are masked. */
static uint32_t heap_next_number(void)
{
#if BAREPERF_SMP
    return __atomic_fetch_add(&heap_calls, 1, __ATOMIC_RELAXED);
#else
    return heap_calls++;
#endif
}

/* Whether this core writes the heap's records now. */
static bool heap_is_recorded(const struct bareperf_cpu *cpu)
{
    uint32_t armed = BAREPERF_ARMED(BAREPERF_HEAP_EVENT);

    return armed != 0 && cpu->running && bareperf_event_at(armed - 1)->sampled &&
           !bareperf_is_frozen();
}

void bareperf_heap_forget(const struct bareperf_writer *writer)
{
    struct heap_call *last = &heap_core_of(writer)->last_written;

    last->number = 0;
    last->block = 0;
}

/* With a release, `delay` follows the other fields. */
static void heap_put_call(struct bareperf_writer *writer, uint32_t tag,
                          const struct heap_call *call, uintptr_t delay)
{
    struct heap_call *last = &heap_core_of(writer)->last_written;
    uintptr_t numbers[] = {call->number - last->number, bareperf_zigzag(call->block - last->block),
                           delay};

    bareperf_put_sized(writer, tag, numbers, tag == BAREPERF_TAG_RELEASE ? 3 : 2, NULL);
    last->number = call->number;
    last->block = call->block;
}

bool bareperf_heap_put_prefix(struct bareperf_writer *writer, uint32_t event)
{
    const struct heap_core *core = heap_core_of(writer);

    if (core->is_allocating && event + 1 == BAREPERF_ARMED(BAREPERF_HEAP_EVENT)) {
        heap_put_call(writer, BAREPERF_TAG_ALLOCATION, &core->allocation, 0);
    }
    return bareperf_ring_has_room(&writer->ring, 0);
}

uintptr_t bareperf_heap_begin_allocation(const void *block)
{
    uintptr_t saved = bareperf_arch_irq_save();
    const struct bareperf_cpu *cpu = bareperf_this_cpu();
    struct heap_core *core = &heap_cores[bareperf_cpu_number()];

    /* What a filter leaves out is not missing. */
    if (cpu->selected || !heap_is_recorded(cpu)) {
        core->is_allocating = true;
        core->allocation.number = heap_next_number();
        core->allocation.block = (uintptr_t)block;
    }
    return saved;
}

void bareperf_heap_end_allocation(uintptr_t saved)
{
    heap_cores[bareperf_cpu_number()].is_allocating = false;
    bareperf_arch_irq_restore(saved);
}

/* The delay leaves the decoder's time alone, since older readers skip this record. */
static bool heap_store_release(struct bareperf_writer *writer, const struct heap_call *call)
{
    for (uint32_t attempt = 0; attempt < 2; attempt++) {
        if (bareperf_prepare(writer, writer->event, writer->irq)) {
            uint64_t delay = bareperf_now() - writer->time;
            if (delay <= BAREPERF_MAX_DELAY) {
                heap_put_call(writer, BAREPERF_TAG_RELEASE, call, (uintptr_t)delay);
                return true;
            }
            writer->owes_context = true;
        }
    }
    return false;
}

/* No filter applies: any task may release what a selected one has allocated. */
void bareperf_heap_release(const void *block)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_writer *writer = bareperf_this_writer();
    struct bareperf_ring *ring = &writer->ring;
    struct heap_call call = {heap_next_number(), (uintptr_t)block};

    if (heap_is_recorded(bareperf_this_cpu())) {
        if (!BAREPERF_ARCH_IS_PRIVILEGED() || !bareperf_ring_enter(ring)) {
            bareperf_ring_drop(ring, BAREPERF_LOST_OTHER, true);
        } else {
            if (heap_store_release(writer, &call)) {
                bareperf_call_flush_hook();
            } else {
                bareperf_ring_drop(ring, BAREPERF_LOST_OTHER, false);
            }
            bareperf_ring_leave(ring);
        }
    }
    bareperf_arch_irq_restore(saved);
}

#endif
