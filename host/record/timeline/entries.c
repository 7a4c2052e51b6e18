#include "record/timeline/entries.h"

enum {
    FULL_BYTES = MAX_RECORD_SIZE / 2
};

uint64_t entries_name(struct entries *entries, const char *name, size_t length)
{
    size_t count = entries->names.texts.count;
    uint32_t id = names_id(&entries->names, name, length);
    entries->name_bytes += id == count ? length + 1 : 0;
    return id;
}

static void put_entry(struct entries *entries, enum timeline_tag tag, uint64_t time, uint64_t a,
                      uint64_t b)
{
    uint64_t last = entries->time;
    out_uleb128(&entries->body, tag);
    out_uleb128(&entries->body, time >= last ? (time - last) << 1 : (last - time) << 1 | 1);
    out_uleb128(&entries->body, a);
    out_uleb128(&entries->body, b);
    entries->time = time;
}

void entries_add(struct entries *entries, struct task_id task, enum timeline_tag tag, uint64_t time,
                 uint64_t a, uint64_t b)
{
    if (!entries->body.size || task.pid != entries->task.pid || task.tid != entries->task.tid)
        put_entry(entries, TIMELINE_TASK, time, task.pid, task.tid);
    entries->task = task;
    put_entry(entries, tag, time, a, b);
    if (entries->body.size + entries->name_bytes >= FULL_BYTES)
        entries_flush(entries);
}

static void begin_update(struct entries *entries, enum perf_update kind)
{
    record_begin(&entries->record, PERF_TOOL_EVENT_UPDATE, 0);
    out_u64(&entries->record, kind);
    out_u64(&entries->record, entries->event_id);
}

void entries_flush(struct entries *entries)
{
    if (!entries->body.size)
        return;
    begin_update(entries, PERF_UPDATE_TIMELINE);
    out_uleb128(&entries->record, entries->names.texts.count);
    vec_each(name, &entries->names.texts)
        out_bytes(&entries->record, *name, strlen(*name) + 1);
    out_bytes(&entries->record, entries->body.data, entries->body.size);
    record_send(&entries->record, NULL, entries->next);
    names_free(&entries->names);
    entries->body.size = entries->name_bytes = entries->time = 0;
}

void entries_send_update(struct entries *entries, enum perf_update kind, const void *bytes,
                         size_t size)
{
    begin_update(entries, kind);
    out_bytes(&entries->record, bytes, size);
    record_send(&entries->record, NULL, entries->next);
}

void entries_free(struct entries *entries)
{
    names_free(&entries->names);
    out_abandon(&entries->body);
    out_abandon(&entries->record);
}
