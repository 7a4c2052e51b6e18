#include "view/html/page_data.h"

#include "base/text.h"
#include "profile/overview.h"
#include "view/c2c/view.h"
#include "view/html/packed.h"
#include "view/summary.h"

struct writer {
    const struct profile *profile;
    struct json json;
    struct out scratch;
    struct overview overview;
};

/* The page shows a name as the terminal does. */
static void write_text(struct writer *writer, const char *key, const char *text)
{
    writer->scratch.size = 0;
    out_inert(&writer->scratch, text);
    json_string(&writer->json, key, out_string(&writer->scratch));
}

static void write_machine(struct writer *writer)
{
    text_list facts = {0};
    summary_list_machine(&writer->profile->sources->items[0].recording->machine, &facts);
    json_begin_array(&writer->json, "machine");
    vec_each(fact, &facts)
        write_text(writer, NULL, *fact);
    json_end_array(&writer->json);
    vec_free(&facts);
}

static void write_quality(struct writer *writer, const text_list *warnings)
{
    struct json *json = &writer->json;
    const struct quality *quality = &writer->profile->quality;
    json_unsigned(json, "lost", writer->profile->lost);
    json_bool(json, "losses_unknown", writer->profile->has_unknown_losses);
    json_begin_object(json, "quality");
    json_unsigned(json, "samples", quality->samples);
    json_unsigned(json, "named", quality->named);
    json_unsigned(json, "with_stack", quality->with_stack);
    json_unsigned(json, "whole", quality->whole);
    json_unsigned(json, "broken", quality->broken);
    json_end_object(json);
    json_begin_array(json, "warnings");
    vec_each(warning, warnings)
        write_text(writer, NULL, *warning);
    json_end_array(json);
}

static void write_remarks(struct writer *writer)
{
    struct out disturbance = {0};
    summary_write_disturbance(&disturbance, &writer->profile->disturbance);
    write_text(writer, "disturbance", out_string(&disturbance));
    out_abandon(&disturbance);

    struct names names = {0};
    text_list lines = {0};
    summary_list_faults(writer->profile, &names, &lines);
    json_begin_array(&writer->json, "faults");
    vec_each(line, &lines)
        write_text(writer, NULL, *line);
    json_end_array(&writer->json);
    vec_free(&lines);
    names_free(&names);
}

static void write_events(struct writer *writer, uint32_t first_shown)
{
    struct json *json = &writer->json;
    json_unsigned(json, "event", first_shown);
    json_begin_array(json, "events");
    for (uint32_t id = 0; id < writer->profile->events.count; id++) {
        const struct profile_event *event = &writer->profile->events.items[id];
        json_begin_object(json, NULL);
        write_text(writer, "name", event->about.name);
        json_unsigned(json, "unit_ns", event_unit_ns(event->about.unit));
        json_bool(json, "is_bytes", event->about.unit == UNIT_BYTES);
        json_bool(json, "is_wait", event->about.kind == EVENT_WAIT && event->fields & HAS_TIME);
        json_bool(json, "is_shown", event->total.samples || id == first_shown);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_counts(struct writer *writer)
{
    json_begin_array(&writer->json, "counts");
    vec_each(counted, &writer->profile->counts) {
        struct out where = {0};
        out_text(&where, counted->task ? counted->task : "all tasks");
        if (counted->count.section != NO_ID)
            out_format(&where, ", section %u", counted->count.section);
        if (counted->count.cpu != NO_ID)
            out_format(&where, ", CPU %u", counted->count.cpu);
        json_begin_object(&writer->json, NULL);
        write_text(writer, "event", writer->profile->events.items[counted->count.event].about.name);
        write_text(writer, "where", out_string(&where));
        json_unsigned(&writer->json, "value", counted->count.value);
        json_end_object(&writer->json);
        out_abandon(&where);
    }
    json_end_array(&writer->json);
}

static void write_tasks(struct writer *writer)
{
    struct json *json = &writer->json;
    json_begin_array(json, "tasks");
    vec_each(task, &writer->overview.tasks) {
        const struct context *context = task->context;
        char *label = mem_format("%s (%u)", context->task, context->tid);
        json_begin_object(json, NULL);
        write_text(writer, "name", context->task);
        write_text(writer, "label", task->needs_tid ? label : context->task);
        json_string(json, "kind", task_kind_name(context->kind));
        json_end_object(json);
        free(label);
    }
    json_end_array(json);

    json_begin_array(json, "contexts");
    for (size_t i = 0; i < writer->profile->contexts.count; i++) {
        const struct context *context = &writer->profile->contexts.items[i];
        json_begin_array(json, NULL);
        json_unsigned(json, NULL, context->event);
        json_unsigned(json, NULL, writer->overview.task_of_context[i]);
        if (context->section == NO_ID)
            json_null(json, NULL);
        else
            json_unsigned(json, NULL, context->section);
        json_end_array(json);
    }
    json_end_array(json);
}

static void write_functions(struct writer *writer)
{
    struct json *json = &writer->json;
    struct names objects = {0};
    json_break_line(json);
    json_begin_array(json, "functions");
    vec_each(function, &writer->overview.flame.functions) {
        json_begin_array(json, NULL);
        write_text(writer, NULL, function->name);
        json_unsigned(json, NULL, names_id(&objects, function->object, strlen(function->object)));
        json_unsigned(json, NULL, function->kind);
        json_end_array(json);
    }
    json_end_array(json);
    json_begin_array(json, "objects");
    vec_each(object, &objects.texts)
        write_text(writer, NULL, *object);
    json_end_array(json);
    names_free(&objects);
}

/* Depth first, each with the number of nodes that end before it. */
static void write_nodes(struct writer *writer)
{
    const struct overview *overview = &writer->overview;
    struct packed rows = {0};
    uint32_t open_count = 0;
    for (size_t place = 0; place < overview->flame.nodes.count; place++) {
        const struct flame_node *node = &overview->flame.nodes.items[overview->node_order[place]];
        const uint64_t row[] = {open_count - node->depth, node->function << 1 | node->is_inlined};
        packed_add_row(&rows, row, COUNT_OF(row));
        open_count = node->depth + 1;
    }
    packed_finish(&rows, &writer->json, "nodes");
}

struct entry_rows {
    struct packed rows;
    uint64_t last_slot;
};

static void add_entry(void *owner, const struct slot_entry *entry)
{
    struct entry_rows *entries = owner;
    const uint64_t row[] = {entry->slot - entries->last_slot, entry->context, entry->node_place,
                            entry->total.samples, entry->total.period};
    packed_add_row(&entries->rows, row, COUNT_OF(row));
    entries->last_slot = entry->slot;
}

static void write_entries(struct writer *writer)
{
    struct entry_rows entries = {0};
    overview_each_entry(&writer->overview, add_entry, &entries);
    packed_finish(&entries.rows, &writer->json, "entries");
}

static void write_runs(struct writer *writer)
{
    struct packed rows = {0};
    uint64_t previous = writer->overview.time.first;
    vec_each(stretch, &writer->overview.stretches) {
        const uint64_t row[] = {stretch->start - previous, stretch->task,
                                stretch->end - stretch->start, stretch->pauses};
        packed_add_row(&rows, row, COUNT_OF(row));
        previous = stretch->start;
    }
    packed_finish(&rows, &writer->json, "runs");
}

void html_write_data(const struct html_page *page, struct out *out)
{
    struct writer writer = {.profile = page->profile, .json = {.out = out}};
    json_begin_object(&writer.json, NULL);
    write_text(&writer, "title", page->title);
    json_bool(&writer.json, "weighs_samples", page->weighs_samples);
    if (page->contention)
        c2c_write_json(&writer.json, "contention", page->contention);
    write_machine(&writer);
    write_quality(&writer, page->warnings);
    write_remarks(&writer);
    write_events(&writer, page->event);
    write_counts(&writer);
    overview_build(&writer.overview, page->profile);
    json_unsigned(&writer.json, "duration_ns",
                  writer.overview.time.last - writer.overview.time.first);
    json_unsigned(&writer.json, "slot_ns", writer.overview.slot_ns);
    write_tasks(&writer);
    write_functions(&writer);
    write_nodes(&writer);
    write_entries(&writer);
    write_runs(&writer);
    json_end_object(&writer.json);
    overview_free(&writer.overview);
    out_abandon(&writer.scratch);
}
