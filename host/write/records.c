#include "write/records.h"

void record_begin(struct out *record, uint32_t type, uint16_t misc)
{
    struct perf_event_header header = {.type = type, .misc = misc};
    record->size = 0;
    out_bytes(record, &header, sizeof header);
}

void record_send(struct out *record, const struct record_origin *origin, struct record_sink *sink)
{
    out_repeat(record, '\0', -record->size & 7);
    if (origin)
        out_bytes(record, origin, sizeof *origin);
    if (record->size > MAX_RECORD_SIZE)
        return;
    struct perf_event_header *header = (struct perf_event_header *)record->data;
    header->size = (uint16_t)record->size;
    sink->take(sink, header);
}

void record_send_sample(struct out *record, const struct made_sample *sample,
                        struct record_sink *sink)
{
    const struct record_origin *origin = &sample->origin;
    bool is_kernel = sample->chain_length && sample->chain[0] == PERF_CONTEXT_KERNEL;
    record_begin(record, PERF_RECORD_SAMPLE,
                 is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
    out_u64(record, origin->id);
    out_u64(record, sample->ip);
    out_u32(record, origin->pid);
    out_u32(record, origin->tid);
    out_u64(record, origin->time);
    out_u32(record, origin->cpu);
    out_u32(record, 0);
    out_u64(record, sample->period);
    size_t length = MIN(sample->chain_length, (MAX_RECORD_SIZE - record->size) / 8 - 1);
    if (sample->has_chain)
        out_u64(record, length);
    out_bytes(record, sample->chain, length * sizeof *sample->chain);
    record_send(record, NULL, sink);
}
