#include "write/heap_writer.h"

#include "read/perf/format.h"
#include "read/perf/heap_format.h"

enum {
    /* Leaves room in a record for its head and one more entry. */
    FULL_BYTES = 32 << 10
};

struct written_call {
    uint64_t address, caller;
};

struct step {
    uint64_t address;
    uint64_t hash; /* of the addresses from the root to here */
    uint32_t call;
};

struct heap_writer {
    uint64_t event_id, interval;
    struct record_sink *next;
    struct out record;

    VEC(struct written_call) calls; /* a call's number is its index plus one */
    struct id_map index_of_hash;
    size_t sent_call_count;
    struct out new_calls;
    /* The last stack, from its root. The next mostly repeats it, and that part needs no look-up. */
    VEC(struct step) path;

    struct out changes;
    bool has_sent, has_task;
    uint32_t heap, tid;
    uint64_t time, address;
};

static void out_sleb128(struct out *out, uint64_t bits)
{
    int64_t value = (int64_t)bits;
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        out_char(out, (char)(value | 0x80));
    out_char(out, (char)(value & 0x7f));
}

static void begin_record(struct heap_writer *writer, enum perf_heap_update kind)
{
    record_begin(&writer->record, PERF_TOOL_EVENT_UPDATE, 0);
    out_u64(&writer->record, kind);
    out_u64(&writer->record, writer->event_id);
}

static void end_record(struct heap_writer *writer, struct out *body)
{
    out_bytes(&writer->record, body->data, body->size);
    body->size = 0;
    record_send(&writer->record, NULL, writer->next);
}

static void send_calls(struct heap_writer *writer)
{
    begin_record(writer, PERF_UPDATE_HEAP_CALLS);
    out_uleb128(&writer->record, writer->sent_call_count + 1);
    out_uleb128(&writer->record, writer->calls.count - writer->sent_call_count);
    writer->sent_call_count = writer->calls.count;
    end_record(writer, &writer->new_calls);
}

/* Calls whose hashes clash are told apart, and at worst written again. */
static uint32_t call_from(struct heap_writer *writer, struct step caller, struct step step)
{
    struct written_call call = {step.address, caller.call};
    uint32_t *index = id_map_at(&writer->index_of_hash, step.hash);
    if (*index != NO_ID && memcmp(&writer->calls.items[*index], &call, sizeof call) == 0)
        return *index + 1;
    *index = (uint32_t)writer->calls.count;
    vec_push(&writer->calls, call);
    out_uleb128(&writer->new_calls, *index + 1 - caller.call);
    out_sleb128(&writer->new_calls, step.address - caller.address);
    if (writer->new_calls.size >= FULL_BYTES)
        send_calls(writer);
    return *index + 1;
}

/* The map outgrows the processor's cache. No hash depends on a look-up, so the misses overlap. */
static uint32_t call_of_site(struct heap_writer *writer, const struct heap_site *site)
{
    const struct id_map *map = &writer->index_of_hash;
    size_t length = site->depth + site->is_cut;
    size_t known = writer->path.count;
    writer->path.count = 0;
    vec_reserve(&writer->path, length);
    writer->path.count = length;
    struct step *path = writer->path.items;
    for (size_t level = 0; level < length; level++) {
        size_t index = length - 1 - level;
        uint64_t address = index < site->depth ? site->frames[index] : 0;
        if (level < known && path[level].address == address)
            continue;
        known = MIN(known, level);
        path[level] =
            (struct step){address, hash_word(address + (level ? path[level - 1].hash : 1)), 0};
        __builtin_prefetch(&map->slots[hash_word(path[level].hash) & (map->capacity - 1)]);
    }
    for (size_t level = known; level < length; level++)
        path[level].call =
            call_from(writer, level ? path[level - 1] : (struct step){0}, path[level]);
    return length ? path[length - 1].call : 0;
}

static void begin_entry(struct heap_writer *writer, enum perf_heap_tag tag, uint64_t time)
{
    out_char(&writer->changes, (char)tag);
    out_sleb128(&writer->changes, time - writer->time);
    writer->time = time;
}

static void set_task(struct heap_writer *writer, const struct heap_change *change,
                     const struct heap_site *site)
{
    if (writer->has_task && writer->heap == change->heap && writer->tid == site->tid)
        return;
    writer->has_task = true;
    writer->heap = change->heap;
    writer->tid = site->tid;
    begin_entry(writer, PERF_HEAP_TASK, change->time);
    out_uleb128(&writer->changes, change->heap);
    out_uleb128(&writer->changes, site->pid);
    out_uleb128(&writer->changes, site->tid);
}

void heap_writer_add(struct heap_writer *writer, const struct heap_change *change,
                     const struct heap_site *site)
{
    static const enum perf_heap_tag tags[] = {
        [HEAP_ALLOCATION] = PERF_HEAP_ALLOCATION,
        [HEAP_FAILURE] = PERF_HEAP_FAILURE,
        [HEAP_RELEASE] = PERF_HEAP_RELEASE,
        [HEAP_LOSS] = PERF_HEAP_LOSS,
        [HEAP_END] = PERF_HEAP_END,
    };
    struct out *out = &writer->changes;
    set_task(writer, change, site);
    begin_entry(writer, tags[change->kind], change->time);
    if (change->kind == HEAP_ALLOCATION || change->kind == HEAP_RELEASE) {
        out_sleb128(out, change->address - writer->address);
        writer->address = change->address;
    }
    if (change->kind == HEAP_ALLOCATION || change->kind == HEAP_FAILURE) {
        out_uleb128(out, change->size);
        out_uleb128(out, call_of_site(writer, site));
        if (writer->interval) {
            out_uleb128(out, change->estimated_bytes);
            out_uleb128(out, change->estimated_calls);
        }
    }
    if (out->size >= FULL_BYTES)
        heap_writer_flush(writer);
}

void heap_writer_flush(struct heap_writer *writer)
{
    if (writer->new_calls.size)
        send_calls(writer);
    if (writer->has_sent && !writer->changes.size)
        return;
    begin_record(writer, PERF_UPDATE_HEAP_CHANGES);
    out_uleb128(&writer->record, writer->interval);
    end_record(writer, &writer->changes);
    writer->has_sent = true;
    writer->has_task = false;
    writer->time = writer->address = 0;
}

void heap_writer_finish(struct heap_writer *writer)
{
    heap_writer_flush(writer);
    begin_record(writer, PERF_UPDATE_HEAP_COMPLETE);
    record_send(&writer->record, NULL, writer->next);
}

struct heap_writer *heap_writer_new(uint64_t event_id, uint64_t interval, struct record_sink *next)
{
    struct heap_writer *writer = mem_new(struct heap_writer);
    *writer = (struct heap_writer){.event_id = event_id, .interval = interval, .next = next};
    id_map_grow(&writer->index_of_hash);
    return writer;
}

void heap_writer_free(struct heap_writer *writer)
{
    if (!writer)
        return;
    out_abandon(&writer->record);
    out_abandon(&writer->new_calls);
    out_abandon(&writer->changes);
    vec_free(&writer->calls);
    id_map_free(&writer->index_of_hash);
    vec_free(&writer->path);
    free(writer);
}
