/* The timeline's part of a page: runs, episodes, the latency tables and the heap's size. */
#include "base/sort.h"
#include "profile/heap.h"
#include "view/html/writer.h"
#include "view/latency/view.h"

enum {
    /* Of runs, and of episodes. A browser holds about this many, so the timeline ends there. */
    MOST_INTERVALS = 2000000
};

/* An episode that goes into the page. */
struct listed {
    uint64_t start;
    uint64_t shortness; /* falls as the duration rises */
    uint64_t table_row;
    uint32_t episode, id; /* in the timing, and in the page */
};

struct timeline_writer {
    struct page_writer *writer;
    struct overview *overview;
    const struct timing *timing;
    VEC(struct listed) listed;
    uint32_t *task_of_actor;
    uint64_t cut; /* no interval that starts from here on is listed, but for the worst cases */
};

static uint64_t page_time(const struct timeline_writer *self, uint64_t time)
{
    struct time_span whole = self->overview->time;
    return MIN(MAX(time, whole.first), whole.last) - whole.first;
}

static uint32_t task_of_actor(struct timeline_writer *self, uint32_t id)
{
    if (id == NO_ID)
        return NO_ID;
    const struct actor *actor = &self->timing->cast.actors.items[id];
    if (!self->task_of_actor[id])
        self->task_of_actor[id] =
            1 + overview_task(
                    self->overview,
                    &(struct context){.task = actor->task, .tid = actor->tid, .kind = actor->kind});
    return self->task_of_actor[id] - 1;
}

static bool is_same_episode(const struct episode *a, const struct episode *b)
{
    return a->kind == b->kind && a->actor == b->actor && a->start == b->start && a->end == b->end;
}

static bool is_worst_case(const struct timing *timing, const struct episode *episode)
{
    if (episode->row == NO_ID)
        return false;
    vec_each(worst, &timing->tables[episode->kind].rows.items[episode->row].worst) {
        if (is_same_episode(&worst->episode, episode))
            return true;
    }
    return false;
}

static void list_episodes(struct timeline_writer *self)
{
    const struct episode *episodes = self->timing->episodes.items;
    for (uint32_t i = 0; i < self->timing->episodes.count; i++)
        vec_push(&self->listed, (struct listed){episodes[i].start, ~episodes[i].duration,
                                                id_pair(episodes[i].kind, episodes[i].row), i, 0});
    vec_sort_by(&self->listed, start);

    const struct profile *profile = self->overview->profile;
    if (profile->runs.count > MOST_INTERVALS)
        self->cut = profile->runs.items[MOST_INTERVALS].start;
    if (self->listed.count > MOST_INTERVALS)
        self->cut = MIN(self->cut, self->listed.items[MOST_INTERVALS].start);
    vec_keep(entry, &self->listed,
             entry->start < self->cut || is_worst_case(self->timing, &episodes[entry->episode]));
    if (self->cut == UINT64_MAX)
        json_null(&self->writer->json, "cut_ns");
    else
        json_unsigned(&self->writer->json, "cut_ns", page_time(self, self->cut));
}

static void write_runs(struct timeline_writer *self)
{
    const struct profile *profile = self->overview->profile;
    struct packed rows = {.names = {"start", "length", "task", "cpu"}};
    uint64_t previous = self->overview->time.first;
    vec_each(run, &profile->runs) {
        if (run->start >= self->cut)
            break;
        const struct context *context = &profile->contexts.items[run->context];
        packed_add_row(&rows, run->start - previous, run->end - run->start,
                       overview_task(self->overview, context), packed_optional(context->cpu));
        previous = run->start;
    }
    packed_finish(&rows, &self->writer->json, "runs");
}

static const char *remark_on(const struct episode *episode)
{
    static const char *const omissions[OMISSION_COUNT] = {
        [OMITTED_FOR_LOSS] = "It ran into lost data, so it lasted longer and counts in no table.",
        [OMITTED_FOR_REBOOT] = "The target restarted before it ended, so it counts in no table.",
        [OMITTED_UNMATCHED] = "One of its ends was not recorded, so it counts in no table.",
        [OMITTED_UNFINISHED] = "The recording stopped before it ended, so it counts in no table.",
    };
    if (episode->kind != EPISODE_LOSS)
        return omissions[episode->omission];
    return episode->omission == OMITTED_FOR_REBOOT ? "The target restarted." : "Records were lost.";
}

static void write_episodes(struct timeline_writer *self)
{
    struct page_writer *writer = self->writer;
    struct packed rows = {.names = {"start", "length", "duration", "kind", "task", "other", "cpu",
                                    "section", "row", "depth", "isOnlyWaker", "text", "wait",
                                    "remark"}};
    uint64_t previous = 0;
    vec_each(entry, &self->listed) {
        const struct episode *episode = &self->timing->episodes.items[entry->episode];
        bool is_wait = episode->kind == EPISODE_WAIT;
        uint64_t start = page_time(self, episode->start);
        uint32_t task = task_of_actor(self, episode->actor);
        uint32_t other = task_of_actor(self, episode->other);
        uint32_t text = page_text_id(
            writer, is_wait ? timing_object_name(self->timing, episode->object) : episode->name);
        uint32_t wait = page_text_id(writer, is_wait ? wait_kind_name(episode->wait) : NULL);
        entry->id = (uint32_t)rows.row_count;
        packed_add_row(&rows, start - previous, page_time(self, episode->end) - start,
                       episode->duration, episode->kind, packed_optional(task),
                       packed_optional(other), packed_optional(episode->cpu),
                       packed_optional(episode->section), packed_optional(episode->row),
                       episode->depth, episode->is_only_waker, text, wait,
                       page_text_id(writer, remark_on(episode)));
        previous = start;
    }
    packed_finish(&rows, &writer->json, "episodes");
}

static void write_inversions(struct timeline_writer *self)
{
    struct json *json = &self->writer->json;
    json_begin_array(json, "inversion_episodes");
    vec_each(inversion, &self->timing->inversions) {
        size_t id = 0;
        while (id < self->listed.count &&
               (self->listed.items[id].start != inversion->wait.start ||
                !is_same_episode(&self->timing->episodes.items[self->listed.items[id].episode],
                                 &inversion->wait)))
            id++;
        if (id < self->listed.count)
            json_unsigned(json, NULL, id);
        else
            json_null(json, NULL);
    }
    json_end_array(json);
}

/* Each row's instances together, the longest first and of equals the earliest. */
static void write_ranking(struct timeline_writer *self)
{
    vec_keep(entry, &self->listed, (uint32_t)entry->table_row != NO_ID);
    vec_sort_by(&self->listed, shortness);
    vec_sort_by(&self->listed, table_row);
    struct packed rows = {.names = {"episode"}};
    vec_each(entry, &self->listed)
        packed_add_row(&rows, entry->id);
    packed_finish(&rows, &self->writer->json, "ranking");
}

static void write_span_names(struct page_writer *writer, const struct timing *timing)
{
    json_begin_array(&writer->json, "spans");
    vec_each(row, &timing->tables[EPISODE_SPAN].rows) {
        json_begin_object(&writer->json, NULL);
        page_write_text(writer, "name", row->name);
        page_write_word(writer, "word", row->name);
        json_unsigned(&writer->json, "text", page_text_id(writer, row->name));
        json_end_object(&writer->json);
    }
    json_end_array(&writer->json);
}

static void write_heap(struct timeline_writer *self, const struct heap_summary *heap)
{
    struct json *json = &self->writer->json;
    json_begin_object(json, "heap");
    json_unsigned(json, "peak_bytes", heap->peak.bytes);
    if (span_holds(self->overview->time, heap->peak.time))
        json_unsigned(json, "peak_ns", page_time(self, heap->peak.time));
    else
        json_null(json, "peak_ns");
    json_bool(json, "is_estimate", heap->is_estimate);
    json_bool(json, "is_uncertain", heap->loss_count);
    struct packed rows = {.names = {"time", "bytes"}};
    uint64_t previous = 0;
    vec_each(point, &heap->sizes) {
        if (point->time > self->overview->time.last)
            break;
        packed_add_row(&rows, page_time(self, point->time) - previous, point->bytes);
        previous = page_time(self, point->time);
    }
    packed_finish(&rows, json, "sizes");
    json_end_object(json);
}

struct time_span page_timeline_extent(const struct html_page *page)
{
    struct time_span time = {UINT64_MAX, 0};
    const struct heap_summary *heap = heap_sizes_of(page->profile);
    if (heap)
        time = (struct time_span){heap->sizes.items[0].time, vec_last(&heap->sizes)->time};
    vec_each(episode, &page->timing->episodes) {
        time.first = MIN(time.first, episode->start);
        time.last = MAX(time.last, episode->end);
    }
    if (page->filter->has_time)
        span_narrow(&time, (struct time_span){page->filter->first_time, page->filter->last_time});
    return time;
}

void page_write_timeline(struct page_writer *writer, struct overview *overview,
                         const struct timing *timing)
{
    struct timeline_writer self = {writer, overview, timing, .cut = UINT64_MAX,
                                   .task_of_actor = mem_array(uint32_t, timing->cast.actors.count)};
    list_episodes(&self);
    write_runs(&self);
    write_episodes(&self);
    write_inversions(&self);
    write_ranking(&self);
    write_span_names(writer, timing);
    latency_write_json(&writer->json, "latency", timing);
    if (heap_sizes_of(overview->profile))
        write_heap(&self, heap_sizes_of(overview->profile));
    vec_free(&self.listed);
    free(self.task_of_actor);
}
