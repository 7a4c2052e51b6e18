/* The data of a profile's page: its samples here, and the other parts in files of their own. */
#include "base/parallel.h"
#include "view/html/writer.h"
#include "view/summary.h"

#include <inttypes.h>

struct entry_rows {
    struct packed rows;
    uint64_t last_time;
};

static void add_entry(void *owner, const struct site_entry *entry)
{
    struct entry_rows *entries = owner;
    packed_add_row(&entries->rows, entry->time - entries->last_time, entry->site,
                   entry->total.samples, entry->total.period);
    entries->last_time = entry->time;
}

static void write_events(struct page_writer *writer, const struct overview *overview,
                         uint32_t first)
{
    struct json *json = &writer->json;
    json_begin_array(json, "events");
    for (uint32_t id = 0; id < overview->profile->events.count; id++) {
        const struct profile_event *event = &overview->profile->events.items[id];
        if (!event->total.samples && id != first)
            continue;
        page_begin_event(writer, NULL, &event->about);
        json_bool(json, "is_first", id == first);
        json_bool(json, "is_block", event->about.kind == EVENT_BLOCK);
        json_bool(json, "is_wait", event->about.kind == EVENT_WAIT && event->fields & HAS_TIME);
        json_bool(json, "is_on_cpu",
                  event->about.kind == EVENT_CLOCK || event->about.kind == EVENT_CYCLES);
        json_unsigned(json, "slot_ns", overview_slot_ns(overview, id));
        struct entry_rows entries = {.rows.names = {"time", "site", "samples", "period"}};
        overview_each_entry(overview, id, add_entry, &entries);
        packed_finish(&entries.rows, json, "entries");
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_sites(struct page_writer *writer, struct overview *overview,
                        const uint32_t *instructions)
{
    struct packed rows = {.names = {"task", "section", "node", "instruction"}};
    uint32_t task = NO_ID;
    for (size_t id = 0; id < overview->sites.count; id++) {
        const struct spot *site = &overview->sites.items[id];
        const struct context *context = &overview->profile->contexts.items[site->context];
        if (!id || site->context != site[-1].context)
            task = overview_task(overview, context);
        packed_add_row(&rows, task, packed_optional(context->section),
                       overview_node(overview, site->context, site->stack), instructions[id]);
    }
    packed_finish(&rows, &writer->json, "sites");
}

/* The two long parts of a page. The events use none of the writer's texts, so they can go apart. */
struct long_parts {
    const struct html_page *page;
    const struct overview *overview;
    struct page_writer *writer;
    uint32_t *instructions;
    struct out events;
};

static struct error *write_long_part(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct long_parts *parts = context;
    if (index == 0) {
        parts->instructions = page_write_code(parts->writer, parts->overview, parts->page->options);
    } else {
        struct page_writer apart = {.json = {.out = &parts->events, .needs_comma = true}};
        write_events(&apart, parts->overview, parts->page->event);
        out_abandon(&apart.scratch);
    }
    return NULL;
}

static void write_tasks(struct page_writer *writer, const struct overview *overview)
{
    struct json *json = &writer->json;
    json_begin_array(json, "tasks");
    vec_each(task, &overview->tasks) {
        json_begin_object(json, NULL);
        page_write_text(writer, "name", task->name);
        page_write_word(writer, "word", task->name);
        if (task->tid == NO_ID)
            json_null(json, "tid");
        else
            json_unsigned(json, "tid", task->tid);
        json_string(json, "kind", task_kind_name(task->kind));
        json_end_object(json);
    }
    json_end_array(json);
}

/* The page's times count from the start, which is a string since it may need over 53 bits. */
static void write_time(struct json *json, struct time_span time)
{
    char *start = mem_format("%" PRIu64, time.first);
    json_string(json, "start_ns", start);
    json_unsigned(json, "duration_ns", time.last - time.first);
    free(start);
}

void page_write_profile(const struct html_page *page, struct out *out)
{
    struct page_writer writer = page_begin(out);
    json_bool(&writer.json, "weighs_samples", page->weighs_samples);
    json_bool(&writer.json, "with_source", page->options->with_source);
    page_write_summary(&writer, page);

    struct overview overview;
    overview_build(&overview, page->profile, page_timeline_extent(page));
    write_time(&writer.json, overview.time);
    page_write_flame(&writer, &overview.flame, overview.node_order);
    struct long_parts parts = {.page = page, .overview = &overview, .writer = &writer};
    error_free(parallel_for(2, write_long_part, &parts));
    write_sites(&writer, &overview, parts.instructions);
    free(parts.instructions);
    out_bytes(out, parts.events.data, parts.events.size);
    out_abandon(&parts.events);
    page_write_timeline(&writer, &overview, page->timing);
    write_tasks(&writer, &overview);
    overview_free(&overview);
    page_end(&writer);
}
