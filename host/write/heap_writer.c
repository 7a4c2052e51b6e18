#include "write/heap_writer.h"

#include "read/perf/format.h"
#include "read/perf/heap_format.h"

enum {
    /* Leaves room in a record for its head and one more entry. */
    FULL_BYTES = 32 << 10,
    REMEMBERED_CALLS = 1 << 15,
};

struct remembered_call {
    uint64_t hash;
    uint64_t number;
};

struct step {
    uint64_t address;
    uint64_t hash; /* of the addresses from the root to here */
    uint64_t call; /* its number, or 0 if that is not known */
};

struct heap_writer {
    uint64_t event_id, interval;
    struct record_sink *next;
    struct out record;

    /* One that is forgotten is written again, so a recording of any length needs no more memory. */
    struct remembered_call remembered[REMEMBERED_CALLS];
    uint64_t call_count, sent_call_count;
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
    out_uleb128(&writer->record, writer->call_count - writer->sent_call_count);
    writer->sent_call_count = writer->call_count;
    end_record(writer, &writer->new_calls);
}

static struct remembered_call *memory_of(struct heap_writer *writer, const struct step *step)
{
    return &writer->remembered[step->hash % REMEMBERED_CALLS];
}

static void add_call(struct heap_writer *writer, struct step caller, struct step *step)
{
    step->call = ++writer->call_count;
    *memory_of(writer, step) = (struct remembered_call){step->hash, step->call};
    out_uleb128(&writer->new_calls, step->call - caller.call);
    out_sleb128(&writer->new_calls, step->address - caller.address);
    if (writer->new_calls.size >= FULL_BYTES)
        send_calls(writer);
}

static void set_path(struct heap_writer *writer, const struct heap_site *site)
{
    size_t length = site->depth + site->is_cut;
    size_t shared = writer->path.count;
    writer->path.count = 0;
    vec_reserve(&writer->path, length);
    writer->path.count = length;
    struct step *path = writer->path.items;
    uint64_t hash = 1;
    for (size_t level = 0; level < length; level++) {
        size_t index = length - 1 - level;
        uint64_t address = index < site->depth ? site->frames[index] : 0;
        if (level >= shared || path[level].address != address) {
            shared = 0;
            path[level] = (struct step){address, hash_word(hash + address), 0};
            /* The program has run since the table was last used, so look-ups miss the cache. */
            __builtin_prefetch(memory_of(writer, &path[level]));
        }
        hash = path[level].hash;
    }
}

static uint64_t call_of_site(struct heap_writer *writer, const struct heap_site *site)
{
    set_path(writer, site);
    struct step *path = writer->path.items;
    size_t level = writer->path.count;
    for (; level && !path[level - 1].call; level--) {
        const struct remembered_call *memory = memory_of(writer, &path[level - 1]);
        if (memory->number && memory->hash == path[level - 1].hash) {
            path[level - 1].call = memory->number;
            break;
        }
    }
    for (; level < writer->path.count; level++)
        add_call(writer, level ? path[level - 1] : (struct step){0}, &path[level]);
    return level ? path[level - 1].call : 0;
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
    writer->event_id = event_id;
    writer->interval = interval;
    writer->next = next;
    return writer;
}

void heap_writer_free(struct heap_writer *writer)
{
    if (!writer)
        return;
    out_abandon(&writer->record);
    out_abandon(&writer->new_calls);
    out_abandon(&writer->changes);
    vec_free(&writer->path);
    free(writer);
}
