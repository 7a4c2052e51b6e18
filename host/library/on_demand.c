#include "library/on_demand.h"

/* Past this, on a long run, nothing more is held back. */
enum {
    HOLDING_LIMIT = 16 << 20
};

/* How a name and a map both begin. */
struct task_record {
    struct perf_event_header header;
    uint32_t pid, tid;
};

/* The result is valid until the next call. */
static struct held_process *process_of(struct on_demand *held, uint32_t pid)
{
    uint32_t *index = id_map_at(&held->index_by_pid, pid);
    if (*index == NO_ID) {
        *index = (uint32_t)held->processes.count;
        vec_add(&held->processes);
    }
    return &held->processes.items[*index];
}

static void hold(struct on_demand *held, struct out *records,
                 const struct perf_event_header *record)
{
    out_bytes(records, record, record->size);
    held->bytes_taken += record->size;
}

static struct record_origin *last_origin(struct out *records, size_t end)
{
    return (struct record_origin *)(records->data + end) - 1;
}

/* They get the time of the record that needs them, since earlier rounds are closed. */
static void release_process(struct held_process *process, uint64_t time, struct backlog *backlog)
{
    struct out *records = &process->records;
    for (size_t at = 0; at < records->size;) {
        const struct perf_event_header *record = (const void *)(records->data + at);
        at += record->size;
        last_origin(records, at)->time = time;
        backlog_add(backlog, record);
    }
    records->size = 0;
    process->is_released = true;
}

/* The child of a held process gets copies of its maps, and of the forking thread's name. */
static void inherit(struct on_demand *held, const struct fork_record *fork)
{
    const struct out parents = process_of(held, fork->parent_pid)->records;
    struct out *records = &process_of(held, fork->pid)->records;
    for (size_t at = 0; at < parents.size;) {
        const struct task_record *record = (const void *)(parents.data + at);
        at += record->header.size;
        if (record->header.type != PERF_RECORD_MMAP2 &&
            !(record->header.type == PERF_RECORD_COMM && record->tid == fork->parent_tid))
            continue;
        hold(held, records, &record->header);
        struct task_record *copy = (void *)(records->data + records->size - record->header.size);
        struct record_origin *origin = last_origin(records, records->size);
        copy->pid = copy->tid = origin->pid = origin->tid = fork->pid;
    }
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

void on_demand_add(struct on_demand *held, const struct perf_event_header *record,
                   struct backlog *backlog)
{
    bool is_kernels = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (record->type == PERF_RECORD_MMAP2 && is_kernels) {
        hold(held, vec_add(&held->kernel_maps), record);
        return;
    }
    if (is_sample && is_kernels)
        release_kernel_maps(held, record, backlog);

    /* The origin of a fork is the parent. A new process may have the id of an old one. */
    const struct fork_record *fork = (const struct fork_record *)record;
    bool starts_process = record->type == PERF_RECORD_FORK && fork->pid != fork->parent_pid;
    if (starts_process) {
        struct held_process *child = process_of(held, fork->pid);
        child->records.size = 0;
        child->is_released = false;
    }
    struct held_process *process = process_of(
        held, is_sample ? ((const struct sample_head *)record)->pid : record_origin(record)->pid);
    if (is_sample || held->bytes_taken > HOLDING_LIMIT)
        release_process(process, record_time(record), backlog);

    if (process->is_released || record->type == PERF_RECORD_LOST) {
        backlog_add(backlog, record);
    } else if (starts_process) {
        inherit(held, fork);
    } else if (record->type != PERF_RECORD_EXIT) {
        if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
            process->records.size = 0;
        hold(held, &process->records, record);
    }
}

void on_demand_clear(struct on_demand *held)
{
    vec_each(process, &held->processes)
        out_abandon(&process->records);
    vec_each(record, &held->kernel_maps)
        out_abandon(record);
    vec_free(&held->processes);
    vec_free(&held->kernel_maps);
    id_map_free(&held->index_by_pid);
    *held = (struct on_demand){0};
}
