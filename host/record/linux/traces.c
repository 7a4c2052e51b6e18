#include "record/linux/traces.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    WANTED_TRACE_BYTES = 4 << 20,
    LEAST_TRACE_BYTES = 128 << 10,
};

struct trace_notice {
    struct perf_event_header header;
    uint64_t offset, size, flags;
};

/* The PMU that fills a buffer must be the one to map it, though the ring is another event's. */
static struct error *map_trace(struct ring *ring, int file, size_t size)
{
    struct perf_event_mmap_page *control = ring->control;
    control->aux_offset = control->data_offset + control->data_size;
    control->aux_size = size;
    void *map =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)control->aux_offset);
    if (map != MAP_FAILED) {
        ring->trace = map;
        return NULL;
    }
    if (errno != EPERM && errno != ENOMEM)
        return error_errno("no trace buffer for CPU %u", ring->cpu);
    struct error *error = error_new(
        "too little locked memory for a trace buffer of %zu KB on each CPU; raise 'ulimit -l' or "
        "kernel.perf_event_mlock_kb, or end this user's other recordings",
        size / 1024);
    error->number = ENOMEM;
    return error;
}

static struct error *map_all(struct rings *rings, const descriptor_list *descriptors, size_t size)
{
    vec_each(descriptor, descriptors) {
        vec_each(ring, &rings->rings) {
            if (ring->cpu == descriptor->cpu && !ring->is_side && !ring->trace)
                TRY(map_trace(ring, descriptor->file, size));
        }
    }
    return NULL;
}

struct error *traces_open(struct rings *rings, const descriptor_list *descriptors)
{
    for (size_t size = WANTED_TRACE_BYTES;; size /= 2) {
        struct error *error = map_all(rings, descriptors, size);
        if (error)
            traces_close(rings);
        if (!error || error->number != ENOMEM || size == LEAST_TRACE_BYTES)
            return error;
        error_free(error);
        /* The kernel parts an event from its ring when the event's last mapping goes. */
        TRY(rings_connect(rings, descriptors));
    }
}

void traces_close(struct rings *rings)
{
    vec_each(ring, &rings->rings) {
        if (ring->trace)
            munmap(ring->trace, (size_t)ring->control->aux_size);
        ring->trace = NULL;
    }
}

bool traces_take(struct rings *rings, const struct perf_event_header *record,
                 const struct linux_event *event, struct record_sink *sink)
{
    const struct trace_notice *notice = (const struct trace_notice *)record;
    const struct record_origin *origin = record_origin(record);
    vec_each(ring, &rings->rings) {
        if (ring->cpu != origin->cpu || !ring->trace)
            continue;
        /* The PMU pads to the end of the buffer, so none of its records wraps around. */
        uint64_t capacity = ring->control->aux_size, start = notice->offset & (capacity - 1);
        uint64_t size = MIN(notice->size, capacity), before_end = MIN(size, capacity - start);
        event->decode_trace(event, ring->trace + start, (size_t)before_end, origin, sink);
        event->decode_trace(event, ring->trace, (size_t)(size - before_end), origin, sink);
        __atomic_store_n(&ring->control->aux_tail, notice->offset + notice->size, __ATOMIC_RELEASE);
    }
    return notice->flags & PERF_AUX_FLAG_TRUNCATED;
}
