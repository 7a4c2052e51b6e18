#include "read/perf/timeline.h"

#include "base/notice.h"
#include "base/text.h"
#include "read/perf/file.h"
#include "read/perf/timeline_format.h"

#include <inttypes.h>

struct entry {
    uint64_t tag, time, a, b;
};

/* Whether it is an update of this kind. Then `body` gets what follows the event's id. */
static bool opens_update(const struct perf_record *record, enum perf_update kind,
                         struct cursor *body)
{
    *body = record->body;
    return record->type == PERF_TOOL_EVENT_UPDATE && cursor_u64(body) == kind &&
           cursor_take(body, sizeof(uint64_t));
}

/* `entry` holds the last one, or zeros. */
static bool next_entry(struct cursor *body, struct entry *entry)
{
    entry->tag = cursor_left(body) ? cursor_uleb128(body) : TIMELINE_PADDING;
    if (entry->tag == TIMELINE_PADDING)
        return false;
    uint64_t step = cursor_uleb128(body);
    entry->time += step & 1 ? -(step >> 1) : step >> 1;
    entry->a = cursor_uleb128(body);
    entry->b = cursor_uleb128(body);
    return !body->overran;
}

static bool has_name(const struct entry *entry, uint64_t name_count)
{
    if (entry->tag == TIMELINE_SPAN_BEGIN || entry->tag == TIMELINE_SPAN_END)
        return entry->a < name_count;
    return entry->tag != TIMELINE_WAIT_IN_CALL || entry->b < name_count;
}

static bool is_switch(const struct perf_record *record)
{
    return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static struct perf_trailer trailer_of(const struct perf_file *file,
                                      const struct perf_record *record)
{
    uint32_t event = perf_event_of(file, record);
    return event == NO_ID ? (struct perf_trailer){0, NO_ID, NO_ID, NO_ID}
                          : perf_decode_trailer(&file->events.items[event].layout, record);
}

static struct moment moment_at(struct perf_trailer place, uint32_t section)
{
    return (struct moment){.time = place.time,
                           .pid = place.pid,
                           .tid = place.tid,
                           .cpu = place.cpu,
                           .section = section,
                           .waker = NO_ID};
}

static void scan_entries(struct perf_file *file, struct cursor body)
{
    struct perf_timeline *timeline = &file->timeline;
    uint64_t name_count = cursor_uleb128(&body);
    for (uint64_t i = 0; i < name_count && !body.overran; i++) {
        const char *name = cursor_string(&body);
        size_t length = strlen(name);
        *id_map_at(&timeline->name_of_hash, hash_bytes(name, length)) =
            names_id(&file->recording->history.names, name, length);
    }
    bool has_names = true;
    for (struct entry entry = {0}; !body.overran && next_entry(&body, &entry);)
        has_names &= has_name(&entry, name_count);
    timeline->damaged_records += body.overran || !has_names;
}

/* The hole in a CPU's ring begins after the last record that got into it. */
static void scan_progress(struct perf_file *file, const struct perf_record *record,
                          uint32_t section)
{
    struct perf_timeline *timeline = &file->timeline;
    struct perf_trailer place = trailer_of(file, record);
    uint32_t index =
        table_intern(&timeline->cpus, &(struct cpu_progress){.cpu = place.cpu}, sizeof place.cpu);
    uint64_t since = timeline->cpus.items[index].time;
    timeline->cpus.items[index].time = place.time;
    if (record->type != PERF_RECORD_LOST)
        return;
    /* The recorder reports with no event's id what it learns only at the end. */
    struct cursor body = record->body;
    if (!cursor_u64(&body)) {
        place.cpu = NO_ID;
        vec_each(cpu, &timeline->cpus)
            since = MIN(since, cpu->time);
    }
    struct moment loss =
        moment_at((struct perf_trailer){MIN(since, place.time), NO_ID, NO_ID, place.cpu}, section);
    loss.kind = MOMENT_LOSS;
    loss.until = place.time;
    *id_map_at(&timeline->loss_of_record, (uintptr_t)record->body.data) =
        (uint32_t)timeline->losses.count;
    vec_push(&timeline->losses, loss);
}

void perf_timeline_scan(struct perf_file *file, const struct perf_record *record, uint32_t section)
{
    struct cursor body;
    if (file->has_switches && (is_switch(record) || record->type == PERF_RECORD_LOST))
        scan_progress(file, record, section);
    else if (opens_update(record, PERF_UPDATE_TIMELINE, &body))
        scan_entries(file, body);
    else if (opens_update(record, PERF_UPDATE_TIMELINE_LACKS, &body))
        file->timeline.lacks = names_add(&file->recording->history.names, cursor_string(&body));
    else if (opens_update(record, PERF_UPDATE_LOST_SPANS, &body))
        file->timeline.lost_spans += cursor_u64(&body);
}

void perf_timeline_tell(const struct perf_file *file)
{
    const struct perf_timeline *timeline = &file->timeline;
    const char *name = file->recording->name;
    if (timeline->lacks)
        notice_note("%s: %s", name, timeline->lacks);
    if (timeline->lost_spans)
        notice_warning("%s: %" PRIu64 " begins and ends of spans were lost while recording", name,
                       timeline->lost_spans);
    if (timeline->damaged_records)
        notice_warning("%s: the timeline has damaged records (%" PRIu64 "), so some spans and "
                       "waits may be missing",
                       name, timeline->damaged_records);
}

void perf_timeline_free(struct perf_timeline *timeline)
{
    id_map_free(&timeline->name_of_hash);
    table_free(&timeline->cpus);
    vec_free(&timeline->losses);
    id_map_free(&timeline->loss_of_record);
}

static void yield_as(struct sink *sink, struct moment *moment, enum moment_kind kind)
{
    moment->kind = (uint8_t)kind;
    sink->moment(sink, moment);
}

/* A task's first run starts at its exec, and its last ends at its exit, with no switch record. */
static void yield_switch(const struct perf_file *file, const struct perf_record *record,
                         uint32_t section, struct sink *sink)
{
    bool is_exec = record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC);
    if (!is_switch(record) && !is_exec && record->type != PERF_RECORD_EXIT)
        return;
    struct perf_trailer task = trailer_of(file, record);
    bool is_out = is_switch(record) ? (record->misc & PERF_RECORD_MISC_SWITCH_OUT) != 0 : !is_exec;
    if (task.tid == NO_ID || !task.time)
        return;
    /* The timer's switches only bracket waits, and say nothing of who had which CPU. */
    if (!file->has_switches)
        task.cpu = NO_ID;
    else if (sink->task_switch)
        sink->task_switch(
            sink, &(struct task_switch){task.time, task.pid, task.tid, task.cpu, section, is_out});
    if (!sink->moment)
        return;
    struct moment moment = moment_at(task, section);
    /* An exec ends a task too: a span of the new program is not one that the old one began. */
    if (is_exec)
        yield_as(sink, &moment, MOMENT_TASK_END);
    if (is_switch(record) && is_out && !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) &&
        task.tid != PERF_IDLE_TID)
        yield_as(sink, &moment, MOMENT_BLOCK);
    yield_as(sink, &moment, is_out ? MOMENT_SWITCH_OUT : MOMENT_SWITCH_IN);
    if (record->type == PERF_RECORD_EXIT)
        yield_as(sink, &moment, MOMENT_TASK_END);
}

static enum wait_kind wait_kind_of(uint64_t recorded)
{
    static const enum wait_kind kinds[] = {
        [TIMELINE_WAIT_UNKNOWN] = WAIT_UNKNOWN,     [TIMELINE_WAIT_MUTEX] = WAIT_MUTEX,
        [TIMELINE_WAIT_SEMAPHORE] = WAIT_SEMAPHORE, [TIMELINE_WAIT_CONDITION] = WAIT_EVENT,
        [TIMELINE_WAIT_FUTEX] = WAIT_FUTEX,         [TIMELINE_WAIT_JOIN] = WAIT_JOIN,
        [TIMELINE_WAIT_DELAY] = WAIT_DELAY,         [TIMELINE_WAIT_IO] = WAIT_IO,
        [TIMELINE_WAIT_QUEUE] = WAIT_QUEUE,         [TIMELINE_WAIT_SIGNAL] = WAIT_NOTIFICATION,
        [TIMELINE_WAIT_STOPPED] = WAIT_SUSPENSION,
    };
    return recorded < COUNT_OF(kinds) ? kinds[recorded] : WAIT_UNKNOWN;
}

/* Users know a real-time task by its priority, 1 to 99, and any other by its nice value. */
static void yield_priority(struct sink *sink, struct moment *moment, uint64_t recorded)
{
    if (recorded > KERNEL_PRIORITY_COUNT)
        return;
    int32_t priority = (int32_t)recorded - 1;
    moment->priority.urgency = -priority;
    moment->priority.number = priority <= KERNEL_PRIORITY_OF_REAL_TIME_0
                                  ? KERNEL_PRIORITY_OF_REAL_TIME_0 - priority
                                  : priority - KERNEL_PRIORITY_OF_NICE_0;
    yield_as(sink, moment, MOMENT_PRIORITY);
}

/* A call stands in as an object, at an address that no process has. */
static void yield_call(struct sink *sink, struct moment *moment, const char *call)
{
    moment->object = hash_bytes(call, strlen(call)) >> 2 | UINT64_C(1) << 62;
    moment->name = call;
    yield_as(sink, moment, MOMENT_OBJECT_NAME);
    moment->name = NULL;
    yield_as(sink, moment, MOMENT_BLOCK);
}

static void yield_entry(struct sink *sink, struct moment *moment, const struct entry *entry,
                        const text_list *names)
{
    switch (entry->tag) {
    case TIMELINE_SPAN_BEGIN:
    case TIMELINE_SPAN_END:
        moment->name = names->items[entry->a];
        yield_as(sink, moment,
                 entry->tag == TIMELINE_SPAN_BEGIN ? MOMENT_SPAN_BEGIN : MOMENT_SPAN_END);
        break;
    case TIMELINE_SPAN_LOSS:
        moment->until = MAX(entry->time, entry->time + entry->a);
        yield_as(sink, moment, MOMENT_LOSS);
        break;
    case TIMELINE_WAIT_AT_ADDRESS:
        moment->wait = (uint8_t)wait_kind_of(entry->a);
        moment->object = entry->b;
        moment->is_private = entry->b != 0;
        yield_as(sink, moment, MOMENT_BLOCK);
        break;
    case TIMELINE_WAIT_IN_CALL:
        moment->wait = (uint8_t)wait_kind_of(entry->a);
        yield_call(sink, moment, names->items[entry->b]);
        break;
    case TIMELINE_READY:
        moment->waker = entry->a ? (uint32_t)entry->a : NO_ID;
        moment->cpu = (uint32_t)entry->b;
        yield_as(sink, moment, MOMENT_READY);
        break;
    case TIMELINE_HOLDER:
        moment->object = entry->a;
        moment->is_private = true;
        yield_as(sink, moment, MOMENT_HOLDER);
        break;
    case TIMELINE_PRIORITY:
        yield_priority(sink, moment, entry->a);
        break;
    case TIMELINE_RUN:
        moment->cpu = (uint32_t)entry->b;
        yield_as(sink, moment, MOMENT_SWITCH_IN);
        moment->time = MAX(entry->time, entry->time + entry->a);
        yield_as(sink, moment, MOMENT_SWITCH_AWAY);
        break;
    default:
        break;
    }
}

/* Equal names get one pointer. The file's own text lasts too, should two hashes ever collide. */
static const char *lasting_name(const struct perf_file *file, const char *name)
{
    uint32_t id = id_map_get(&file->timeline.name_of_hash, hash_bytes(name, strlen(name)));
    const char *kept = id == NO_ID ? name : file->recording->history.names.texts.items[id];
    return text_equals(kept, name) ? kept : name;
}

static void yield_entries(const struct perf_file *file, struct cursor body, uint32_t section,
                          struct sink *sink)
{
    text_list names = {0};
    for (uint64_t left = cursor_uleb128(&body); left && !body.overran; left--)
        vec_push(&names, lasting_name(file, cursor_string(&body)));
    struct perf_trailer task = {0, NO_ID, NO_ID, NO_ID};
    for (struct entry entry = {0}; !body.overran && next_entry(&body, &entry);) {
        task.time = entry.time;
        if (entry.tag == TIMELINE_TASK) {
            task.pid = (uint32_t)entry.a;
            task.tid = (uint32_t)entry.b;
        } else if (task.tid != NO_ID && has_name(&entry, names.count)) {
            struct moment moment = moment_at(task, section);
            yield_entry(sink, &moment, &entry, &names);
        }
    }
    vec_free(&names);
}

static void yield_loss(const struct perf_timeline *timeline, const struct perf_record *record,
                       struct sink *sink)
{
    uint32_t index = id_map_get(&timeline->loss_of_record, (uintptr_t)record->body.data);
    if (index != NO_ID)
        sink->moment(sink, &timeline->losses.items[index]);
}

void perf_timeline_yield(const struct perf_file *file, const struct perf_record *record,
                         uint32_t section, struct sink *sink)
{
    struct cursor body;
    if (sink->moment && opens_update(record, PERF_UPDATE_TIMELINE, &body))
        yield_entries(file, body, section, sink);
    else if (sink->moment && record->type == PERF_RECORD_LOST)
        yield_loss(&file->timeline, record, sink);
    else if (file->has_switches || file->timeline.lacks)
        yield_switch(file, record, section, sink);
}
