#include "library/on_demand.h"

void on_demand_hold(struct on_demand *held, const struct perf_event_header *record)
{
    if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL) {
        out_bytes(vec_add(&held->kernel_maps), record, record->size);
        return;
    }
    uint32_t *index = id_map_at(&held->index_by_pid, record_origin(record)->pid);
    if (*index == NO_ID) {
        *index = (uint32_t)held->processes.count;
        vec_add(&held->processes);
    }
    out_bytes(&held->processes.items[*index], record, record->size);
}

/* They get the time of the record that needs them, since earlier rounds are closed. */
static void release_process(struct on_demand *held, uint32_t pid, uint64_t time,
                            struct backlog *backlog)
{
    uint32_t index = id_map_get(&held->index_by_pid, pid);
    if (index == NO_ID)
        return;
    struct out *records = &held->processes.items[index];
    for (size_t at = 0; at < records->size;) {
        const struct perf_event_header *record = (const void *)(records->data + at);
        at += record->size;
        ((struct record_origin *)(records->data + at) - 1)->time = time;
        backlog_add(backlog, record);
    }
    records->size = 0;
}

/* Any word of the sample may be an address: a map too many does no harm. */
static bool points_into(const struct perf_event_header *sample, const struct mmap2_record *map)
{
    const uint64_t *words = (const uint64_t *)sample;
    for (size_t i = 1; i < sample->size / sizeof *words; i++) {
        if (words[i] - map->start < map->size)
            return true;
    }
    return false;
}

static void release_kernel_maps(struct on_demand *held, const struct perf_event_header *sample,
                                struct backlog *backlog)
{
    vec_each(record, &held->kernel_maps) {
        const struct mmap2_record *map = (const void *)record->data;
        if (record->size && points_into(sample, map)) {
            backlog_add(backlog, &map->header);
            record->size = 0;
        }
    }
}

void on_demand_release(struct on_demand *held, const struct perf_event_header *record,
                       struct backlog *backlog)
{
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (is_sample && (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        release_kernel_maps(held, record, backlog);
    /* The origin of a fork is the parent, whose maps the child inherits. */
    uint32_t pid =
        is_sample ? ((const struct sample_head *)record)->pid : record_origin(record)->pid;
    release_process(held, pid, record_time(record), backlog);
}

void on_demand_clear(struct on_demand *held)
{
    vec_each(records, &held->processes)
        out_abandon(records);
    vec_each(record, &held->kernel_maps)
        out_abandon(record);
    vec_free(&held->processes);
    vec_free(&held->kernel_maps);
    id_map_free(&held->index_by_pid);
    *held = (struct on_demand){0};
}
