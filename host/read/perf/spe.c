#include "read/perf/spe.h"

#include "read/perf/spe_record.h"

enum {
    AUXTRACE_OF_SPE = 4
};

/* Without timestamps, samples come after every map and name. */
#define END_OF_TIME (UINT64_MAX / 2)

static void read_clock(struct perf_spe *spe, struct cursor body)
{
    spe->clock.shift = cursor_u64(&body) & 63;
    spe->clock.factor = cursor_u64(&body);
    spe->clock.zero = cursor_u64(&body);
    uint64_t wrap_start = cursor_u64(&body), wrap_mask = cursor_u64(&body);
    cursor_u8(&body); /* whether `zero` is valid */
    bool wraps = cursor_u8(&body);
    spe->clock.wrap_start = wraps ? wrap_start : 0;
    spe->clock.wrap_mask = wraps ? wrap_mask : UINT64_MAX;
}

static void add_trace(struct perf_spe *spe, struct cursor body, struct cursor attachment)
{
    cursor_take(&body, 3 * 8 + 4); /* size, offset, reference and the buffer's index */
    struct spe_trace trace = {{attachment.data, attachment.size}, .tid = cursor_u32(&body)};
    trace.cpu = cursor_u32(&body);
    vec_push(&spe->traces, trace);
}

static void add_turn(struct perf_spe *spe, struct perf_trailer place, uint32_t pid, uint32_t tid)
{
    *id_map_at(&spe->pid_of_tid, tid) = pid;
    vec_push(&spe->turns, (struct spe_turn){place.time, place.cpu, tid});
}

static void note_task(struct perf_spe *spe, const struct perf_layout *layout,
                      const struct perf_record *record)
{
    struct cursor body = record->body;
    struct perf_trailer trailer = perf_decode_trailer(layout, record);
    bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    uint32_t pid = cursor_u32(&body), second = cursor_u32(&body);
    if (record->type == PERF_RECORD_COMM)
        *id_map_at(&spe->pid_of_tid, second) = pid;
    else if (record->type == PERF_RECORD_FORK)
        *id_map_at(&spe->pid_of_tid, cursor_u32(&body)) = pid;
    else if (record->type == PERF_RECORD_ITRACE_START ||
             (record->type == PERF_RECORD_SWITCH_CPU_WIDE && is_out))
        add_turn(spe, trailer, pid, second);
    else if (record->type == PERF_RECORD_SWITCH && !is_out)
        add_turn(spe, trailer, trailer.pid, trailer.tid);
}

void perf_spe_note(struct perf_spe *spe, const struct perf_layout *layout,
                   const struct perf_record *record, struct cursor attachment)
{
    struct cursor body = record->body;
    if (record->type == PERF_TOOL_AUXTRACE_INFO)
        spe->is_present |= cursor_u32(&body) == AUXTRACE_OF_SPE;
    else if (record->type == PERF_TOOL_TIME_CONV)
        read_clock(spe, body);
    else if (spe->is_present && record->type == PERF_TOOL_AUXTRACE)
        add_trace(spe, body, attachment);
    else if (spe->is_present && layout && record->type < PERF_TOOL_ATTR)
        note_task(spe, layout, record);
}

static int compare_turns(const void *left, const void *right)
{
    const struct spe_turn *a = left, *b = right;
    return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->time, b->time);
}

void perf_spe_finish(struct perf_spe *spe)
{
    vec_sort(&spe->turns, compare_turns);
}

static uint64_t time_of(const struct perf_spe *spe, uint64_t ticks)
{
    ticks = spe->clock.wrap_start + ((ticks - spe->clock.wrap_start) & spe->clock.wrap_mask);
    uint64_t high = ticks >> spe->clock.shift, low = ticks - (high << spe->clock.shift);
    return spe->clock.zero + high * spe->clock.factor +
           (low * spe->clock.factor >> spe->clock.shift);
}

static uint32_t running_thread(const struct perf_spe *spe, const struct spe_trace *trace,
                               uint64_t time)
{
    struct spe_turn now = {time, trace->cpu, 0};
    size_t low = 0;
    for (size_t high = spe->turns.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_turns(&spe->turns.items[middle], &now) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_known = trace->cpu != NO_ID && low && spe->turns.items[low - 1].cpu == trace->cpu;
    return is_known ? spe->turns.items[low - 1].tid : trace->tid;
}

void perf_spe_read(const struct perf_spe *spe, size_t index, uint32_t event, struct sink *sink)
{
    const struct spe_trace *trace = &spe->traces.items[index];
    struct cursor packets = cursor_over(trace->bytes.data, trace->bytes.size, false);
    struct spe_record record;
    while (spe_next_record(&packets, spe->midr, &record, &sink->unreadable)) {
        bool has_time = record.ticks && spe->clock.factor;
        uint64_t time = has_time ? time_of(spe, record.ticks) : END_OF_TIME;
        uint32_t tid = record.tid != NO_ID ? record.tid
                       : has_time          ? running_thread(spe, trace, time)
                                           : trace->tid;
        uint32_t pid = id_map_get(&spe->pid_of_tid, tid);
        sink->sample(sink,
                     &(struct sample){
                         .event = event,
                         .fields = HAS_IP | HAS_TASK | HAS_ADDRESS | HAS_WEIGHT | HAS_DATA_SOURCE |
                                   HAS_PHYSICAL_ADDRESS | (has_time ? HAS_TIME : 0) |
                                   (trace->cpu != NO_ID ? HAS_CPU : 0),
                         .pid = pid == NO_ID ? tid : pid,
                         .tid = tid,
                         .cpu = trace->cpu,
                         .time = time,
                         .period = 1,
                         .mode = record.is_kernel ? MODE_KERNEL : MODE_USER,
                         .ip = record.ip,
                         .address = record.address,
                         .physical_address = record.physical_address,
                         .data_source = record.data_source,
                         .weight = record.latency,
                         .branch_hardware_index = UINT64_MAX,
                     });
    }
}

void perf_spe_free(struct perf_spe *spe)
{
    vec_free(&spe->traces);
    vec_free(&spe->turns);
    id_map_free(&spe->pid_of_tid);
}
