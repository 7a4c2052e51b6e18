#include "record/linux/traces.h"

#include <sys/mman.h>

enum {
    WANTED_TRACE_BYTES = 4 << 20,
    LEAST_TRACE_BYTES = 128 << 10,
};

struct trace_notice {
    struct perf_event_header header;
    uint64_t offset, size, flags;
};

static struct error *map_trace(struct ring *ring, int file)
{
    struct perf_event_mmap_page *control = ring->control;
    control->aux_offset = control->data_offset + control->data_size;
    for (size_t size = WANTED_TRACE_BYTES; size >= LEAST_TRACE_BYTES; size /= 2) {
        control->aux_size = size;
        void *map =
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)control->aux_offset);
        if (map != MAP_FAILED) {
            ring->trace = map;
            return NULL;
        }
    }
    return error_errno("no trace buffer for CPU %u", ring->cpu);
}

struct error *traces_open(struct rings *rings, const descriptor_list *descriptors)
{
    vec_each(descriptor, descriptors) {
        vec_each(ring, &rings->rings) {
            if (ring->cpu == descriptor->cpu && !ring->trace)
                TRY(map_trace(ring, descriptor->file));
        }
    }
    return NULL;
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
