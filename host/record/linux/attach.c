#include "record/linux/attach.h"

#include "base/notice.h"
#include "record/clock.h"
#include "record/linux/access.h"
#include "record/linux/kernel_files.h"

#include <errno.h>
#include <sys/ioctl.h>

enum {
    MARKER_RING_BYTES = 512 << 10,
    MOST_ROUNDS = 16,
    POLL_US = 500,
    /* A task that has run for this long has finished any fork that it was in. */
    FORK_CPU_MS = 10,
    LONGEST_FORK_WAIT_MS = 500,
    LONGEST_FIRST_RUN_WAIT_MS = 2000,
};

enum marker {
    EARLIER,
    LATER,
    MARKER_COUNT,
};

/* The opening of one task's events. */
struct opening {
    uint32_t tid;
    descriptor_list markers[MARKER_COUNT];
    uint64_t cpu_ns; /* the task's, just afterwards */
    bool is_undone;
};

struct attachment {
    struct record_sink sink;
    struct scope *scope;
    const struct attacher *attacher;
    struct rings *rings;

    VEC(struct opening) openings;
    /* These give an index in `openings`: by a marker's id, and by a task that has shown a marker.
     */
    struct id_map by_id[MARKER_COUNT], by_mark[MARKER_COUNT];
    struct id_map by_task;

    bool has_opened, is_in_doubt;
    size_t refusal_count;
    struct error *refusal; /* the first */
};

/* NULL if there is none, or it was undone. */
static struct opening *find(const struct attachment *self, const struct id_map *map, uint64_t key)
{
    uint32_t index = id_map_get(map, key);
    return index == NO_ID || self->openings.items[index].is_undone ? NULL
                                                                   : &self->openings.items[index];
}

/* Of two ancestors' markers, only the newer can have come with events. */
static void take_mark(struct record_sink *sink, const struct perf_event_header *record)
{
    struct attachment *self = (struct attachment *)sink;
    const struct record_origin *origin = record_origin(record);
    self->is_in_doubt |= record->type == PERF_RECORD_LOST;
    for (int marker = 0; marker < MARKER_COUNT && record_is_switch(record); marker++) {
        const struct opening *source = find(self, &self->by_id[marker], origin->id);
        const struct opening *known = find(self, &self->by_mark[marker], origin->tid);
        if (source && (!known || known < source))
            *id_map_at(&self->by_mark[marker], origin->tid) =
                (uint32_t)(source - self->openings.items);
    }
}

static void pause_briefly(struct attachment *self)
{
    usleep(POLL_US);
    rings_drain(self->rings, &self->sink);
}

static uint64_t cpu_time_ns(uint32_t tid)
{
    return (uint64_t)kernel_number(0, "/proc/%u/task/%u/schedstat", tid, tid);
}

/* A marker must be at work before any child can inherit it, so it is never opened stopped. */
static struct error *open_marker(struct attachment *self, struct opening *opening,
                                 enum marker marker)
{
    struct linux_event event = {.attr = dummy_attr()};
    event.attr.disabled = false;
    event.attr.context_switch = event.attr.inherit = true;
    rings_prepare_attr(&event.attr);
    descriptor_list *descriptors = &opening->markers[marker];
    vec_each(cpu, &self->scope->online_cpus) {
        int file = perf_event_open(&event.attr, (int)opening->tid, (int)*cpu, -1);
        if (file < 0)
            return errno == ESRCH ? NULL : event_open_failure(&event, opening->tid, errno);
        vec_push(descriptors, (struct descriptor){file, opening->tid, *cpu, 0});
        uint64_t id = 0;
        ioctl(file, PERF_EVENT_IOC_ID, &id);
        *id_map_at(&self->by_id[marker], id) = (uint32_t)(opening - self->openings.items);
    }
    return rings_connect(self->rings, descriptors);
}

static struct error *open_task(struct attachment *self, uint32_t tid)
{
    *id_map_at(&self->by_task, tid) = (uint32_t)self->openings.count;
    struct opening *opening = vec_add(&self->openings);
    opening->tid = tid;
    struct error *error = open_marker(self, opening, EARLIER);
    if (error && (error->number == EACCES || error->number == EPERM)) {
        self->refusal = error_first(self->refusal, error);
        self->refusal_count++;
        return NULL;
    }
    if (error || !opening->markers[EARLIER].count)
        return error;

    struct scope one = *self->scope;
    one.tids = (id_list){.items = &tid, .count = 1};
    TRY(self->attacher->open(self->attacher->context, &one));
    TRY(open_marker(self, opening, LATER));
    opening->cpu_ns = cpu_time_ns(tid);
    self->has_opened = true;
    rings_drain(self->rings, &self->sink);
    return NULL;
}

static void close_markers(struct opening *opening)
{
    for (int marker = 0; marker < MARKER_COUNT; marker++)
        descriptors_close(&opening->markers[marker]);
}

static void undo(struct attachment *self, struct opening *opening)
{
    self->attacher->close(self->attacher->context, opening->tid);
    close_markers(opening);
    opening->is_undone = true;
}

static bool may_be_forking(const struct opening *opening)
{
    struct task_stat stat;
    return opening->markers[LATER].count && task_read_stat(opening->tid, &stat) &&
           (stat.state == 'R' || stat.state == 'D') &&
           cpu_time_ns(opening->tid) < opening->cpu_ns + FORK_CPU_MS * NS_PER_MS;
}

/* The child of a fork that began before the opening has no events, and is not yet in /proc. */
static void await_forks(struct attachment *self, size_t first_opening)
{
    uint64_t deadline_ms = record_clock_ms() + LONGEST_FORK_WAIT_MS;
    for (size_t i = first_opening; i < self->openings.count; i++) {
        while (record_clock_ms() < deadline_ms && may_be_forking(&self->openings.items[i]))
            pause_briefly(self);
    }
}

static bool has_run(uint32_t tid)
{
    struct task_stat stat;
    return !task_read_stat(tid, &stat) || stat.state != 'R' || cpu_time_ns(tid);
}

static bool is_covered(const struct attachment *self, uint32_t tid)
{
    return find(self, &self->by_task, tid) || find(self, &self->by_mark[LATER], tid);
}

/* For a task that may have been made since the first opening. */
static struct error *cover_task(struct attachment *self, uint32_t tid, uint64_t deadline_ms)
{
    while (!is_covered(self, tid) && !has_run(tid)) {
        if (record_clock_ms() >= deadline_ms) {
            self->is_in_doubt = true;
            return NULL;
        }
        pause_briefly(self);
    }
    rings_drain(self->rings, &self->sink);
    if (is_covered(self, tid))
        return NULL;
    struct opening *ancestor = find(self, &self->by_mark[EARLIER], tid);
    if (ancestor)
        undo(self, ancestor);
    return open_task(self, tid);
}

static struct error *open_until_covered(struct attachment *self)
{
    struct scope *scope = self->scope;
    vec_each(tid, &scope->tids)
        TRY(open_task(self, *tid));
    if (!self->has_opened)
        return self->refusal_count ? NULL : error_new("the tasks to be measured have ended");
    size_t awaited = 0;
    for (int round = 0; scope->inherits && awaited < self->openings.count; round++) {
        if (round == MOST_ROUNDS) {
            self->is_in_doubt = true;
            break;
        }
        await_forks(self, awaited);
        awaited = self->openings.count;
        scope_refresh(scope);
        uint64_t deadline_ms = record_clock_ms() + LONGEST_FIRST_RUN_WAIT_MS;
        vec_each(tid, &scope->tids)
            TRY(cover_task(self, *tid, deadline_ms));
    }
    return NULL;
}

static struct error *tell_of_gaps(struct attachment *self)
{
    struct error *refusal = self->refusal;
    if (!self->has_opened) {
        self->refusal = NULL;
        return refusal;
    }
    if (refusal)
        notice_warning("%zu of the tasks %s left out: %s", self->refusal_count,
                       self->refusal_count == 1 ? "is" : "are", refusal->message);
    if (self->is_in_doubt)
        notice_warning("tasks came and went too fast to be sure that each new one is measured "
                       "exactly once");
    return NULL;
}

struct error *attach_to_selection(struct scope *scope, const struct attacher *attacher)
{
    struct rings own_rings = {0};
    if (!attacher->rings)
        TRY(rings_open(&own_rings, &scope->online_cpus, MARKER_RING_BYTES));
    struct attachment self = {.sink.take = take_mark,
                              .scope = scope,
                              .attacher = attacher,
                              .rings = attacher->rings ? attacher->rings : &own_rings};
    struct error *error = open_until_covered(&self);
    if (!error)
        error = tell_of_gaps(&self);

    vec_each(opening, &self.openings) {
        close_markers(opening);
        rings_drain(self.rings, &self.sink);
    }
    self.rings->was_crowded = false;
    rings_close(&own_rings);
    for (int marker = 0; marker < MARKER_COUNT; marker++) {
        id_map_free(&self.by_id[marker]);
        id_map_free(&self.by_mark[marker]);
    }
    id_map_free(&self.by_task);
    vec_free(&self.openings);
    error_free(self.refusal);
    return error;
}
