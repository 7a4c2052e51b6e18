#include "view/html/page_data.h"

#include "base/notice.h"
#include "base/text.h"
#include "profile/flame.h"
#include "view/c2c/view.h"
#include "view/html/packed.h"
#include "view/summary.h"

/* Past these sizes, time gets coarser so that the page stays small. No sample is left out. */
enum {
    MOST_EXACT_SAMPLES = 500000,
    MOST_EXACT_RUNS = 200000,
    ENTRY_BUDGET = 4000000,
    FEWEST_SLOTS = 256,
    MOST_SLOTS = 1 << 30,
    MERGED_RUN_STEPS = 4096,
};

struct task {
    const char *name;
    uint32_t source, tid;
    uint64_t samples, run_time;
};

/* One run, or several of one task. */
struct stretch {
    uint64_t start, end, pauses;
    uint32_t task;
};

struct writer {
    const struct profile *profile;
    struct json json;
    struct out scratch;
    struct time_span time;
    uint64_t slot_ns;
    TABLE(struct task) tasks;
    uint32_t *task_of_context;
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

static void write_quality(struct writer *writer)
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
    vec_each(warning, notice_warnings())
        write_text(writer, NULL, *warning);
    json_end_array(json);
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

static void divide_time(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    writer->time = profile->time;
    vec_each(run, &profile->runs) {
        writer->time.first = MIN(writer->time.first, run->start);
        writer->time.last = MAX(writer->time.last, run->end);
    }
    writer->time.first = MIN(writer->time.first, writer->time.last);
    uint64_t slots = MOST_SLOTS;
    if (profile->samples.count > MOST_EXACT_SAMPLES)
        slots = MAX(ENTRY_BUDGET / MAX(profile->tallies.count, 1), FEWEST_SLOTS);
    writer->slot_ns = (writer->time.last - writer->time.first) / slots + 1;
    json_unsigned(&writer->json, "duration_ns", writer->time.last - writer->time.first);
    json_unsigned(&writer->json, "slot_ns", writer->slot_ns);
}

static uint32_t task_of(struct writer *writer, const struct context *context)
{
    struct task task = {.name = context->task, .source = context->source, .tid = context->tid};
    return table_intern(&writer->tasks, &task, offsetof(struct task, samples));
}

static int compare_tasks(const void *left, const void *right)
{
    const struct task *a = left;
    const struct task *b = right;
    int order = COMPARE(b->samples, a->samples);
    order = order ? order : COMPARE(b->run_time, a->run_time);
    order = order ? order : COMPARE(id_pair(a->source, a->tid), id_pair(b->source, b->tid));
    return order ? order : strcmp(a->name, b->name);
}

/* Numbers the tasks that have samples or runs, the busiest first. */
static void rank_tasks(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    const struct context *contexts = profile->contexts.items;
    bool *is_used = mem_array(bool, profile->contexts.count);
    vec_each(tally, &profile->tallies) {
        uint32_t task = task_of(writer, &contexts[tally->context]);
        writer->tasks.items[task].samples += tally->total.samples;
        is_used[tally->context] = true;
    }
    vec_each(run, &profile->runs) {
        uint32_t task = task_of(writer, &contexts[run->context]);
        writer->tasks.items[task].run_time += run->end - run->start;
        is_used[run->context] = true;
    }
    __auto_type unranked = writer->tasks;
    memset(&writer->tasks, 0, sizeof writer->tasks);
    vec_sort(&unranked, compare_tasks);
    vec_each(task, &unranked)
        (void)table_intern(&writer->tasks, task, offsetof(struct task, samples));
    table_free(&unranked);
    writer->task_of_context = mem_array(uint32_t, profile->contexts.count);
    for (size_t i = 0; i < profile->contexts.count; i++)
        writer->task_of_context[i] = is_used[i] ? task_of(writer, &contexts[i]) : 0;
    free(is_used);
}

static const char *kind_of(const struct task *task)
{
    if (task->tid >> 24 == FIRST_INTERRUPT_TID >> 24)
        return "interrupt";
    return !strcasecmp(task->name, "idle") || text_starts_with(task->name, "swapper") ? "idle"
                                                                                      : "task";
}

static void write_tasks(struct writer *writer)
{
    struct json *json = &writer->json;
    struct id_map namesakes = {0};
    vec_each(task, &writer->tasks)
        ++*id_map_at(&namesakes, (uintptr_t)task->name); /* NO_ID wraps to 0 */
    json_begin_array(json, "tasks");
    vec_each(task, &writer->tasks) {
        bool needs_tid = id_map_get(&namesakes, (uintptr_t)task->name) && task->tid != NO_ID;
        char *label = mem_format("%s (%u)", task->name, task->tid);
        json_begin_object(json, NULL);
        write_text(writer, "name", task->name);
        write_text(writer, "label", needs_tid ? label : task->name);
        json_string(json, "kind", kind_of(task));
        json_end_object(json);
        free(label);
    }
    json_end_array(json);
    id_map_free(&namesakes);

    json_begin_array(json, "contexts");
    for (size_t i = 0; i < writer->profile->contexts.count; i++) {
        const struct context *context = &writer->profile->contexts.items[i];
        json_begin_array(json, NULL);
        json_unsigned(json, NULL, context->event);
        json_unsigned(json, NULL, writer->task_of_context[i]);
        if (context->section == NO_ID)
            json_null(json, NULL);
        else
            json_unsigned(json, NULL, context->section);
        json_end_array(json);
    }
    json_end_array(json);
}

static void write_functions(struct writer *writer, const struct flame *flame)
{
    struct json *json = &writer->json;
    struct names objects = {0};
    json_break_line(json);
    json_begin_array(json, "functions");
    vec_each(function, &flame->functions) {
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

/* Depth first, each with the number of nodes that end before it. Renumbers `node_of_tally`. */
static void write_nodes(struct writer *writer, const struct flame *flame, uint32_t *node_of_tally)
{
    uint32_t *order = flame_order(flame);
    uint32_t *place_of = mem_array(uint32_t, flame->nodes.count);
    struct packed rows = {0};
    uint32_t open_count = 0;
    for (uint32_t place = 0; place < flame->nodes.count; place++) {
        const struct flame_node *node = &flame->nodes.items[order[place]];
        const uint64_t row[] = {open_count - node->depth, node->function << 1 | node->is_inlined};
        packed_add_row(&rows, row, COUNT_OF(row));
        open_count = node->depth + 1;
        place_of[order[place]] = place;
    }
    packed_finish(&rows, &writer->json, "nodes");
    for (size_t i = 0; i < writer->profile->tallies.count; i++)
        node_of_tally[i] = place_of[node_of_tally[i]];
    free(place_of);
    free(order);
}

static uint64_t slot_of(const struct writer *writer, const struct kept_sample *sample)
{
    uint64_t time = MIN(MAX(sample->time, writer->time.first), writer->time.last);
    return (time - writer->time.first) / writer->slot_ns;
}

/* An entry sums the samples of one tally in one slot of time. */
static void write_entries(struct writer *writer, const uint32_t *node_of_tally)
{
    const struct profile *profile = writer->profile;
    struct id_map tally_ids = {0};
    for (uint32_t i = 0; i < profile->tallies.count; i++) {
        const struct tally *tally = &profile->tallies.items[i];
        *id_map_at(&tally_ids, id_pair(tally->context, tally->stack)) = i;
    }
    struct total *sums = mem_array(struct total, profile->tallies.count);
    id_list in_slot = {0};
    struct packed rows = {0};
    uint64_t written_slot = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct kept_sample *sample = &profile->samples.items[i];
        uint32_t id = id_map_get(&tally_ids, id_pair(sample->context, sample->stack));
        if (!sums[id].samples)
            vec_push(&in_slot, id);
        total_add(&sums[id], kept_sample_total(sample));
        uint64_t slot = slot_of(writer, sample);
        if (i + 1 < profile->samples.count && slot_of(writer, sample + 1) == slot)
            continue;
        vec_each(tally, &in_slot) {
            const uint64_t row[] = {slot - written_slot, profile->tallies.items[*tally].context,
                                    node_of_tally[*tally], sums[*tally].samples,
                                    sums[*tally].period};
            packed_add_row(&rows, row, COUNT_OF(row));
            sums[*tally] = (struct total){0};
            written_slot = slot;
        }
        in_slot.count = 0;
    }
    packed_finish(&rows, &writer->json, "entries");
    vec_free(&in_slot);
    free(sums);
    id_map_free(&tally_ids);
}

/* When there are too many, a task's runs that lie close together become one, with pauses in it. */
static void write_runs(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    uint64_t step = (writer->time.last - writer->time.first) / MERGED_RUN_STEPS;
    bool merges = profile->runs.count > MOST_EXACT_RUNS;
    VEC(struct stretch) stretches = {0};
    size_t *count_at_newest = mem_array(size_t, writer->tasks.count);
    vec_each(run, &profile->runs) {
        uint32_t task = writer->task_of_context[run->context];
        struct stretch *newest =
            merges && count_at_newest[task] ? &stretches.items[count_at_newest[task] - 1] : NULL;
        if (newest && run->end - newest->start <= step) {
            newest->pauses += run->start - MIN(run->start, newest->end);
            newest->end = MAX(newest->end, run->end);
        } else {
            vec_push(&stretches, (struct stretch){run->start, run->end, 0, task});
            count_at_newest[task] = stretches.count;
        }
    }
    struct packed rows = {0};
    uint64_t previous = writer->time.first;
    vec_each(stretch, &stretches) {
        const uint64_t row[] = {stretch->start - previous, stretch->task,
                                stretch->end - stretch->start, stretch->pauses};
        packed_add_row(&rows, row, COUNT_OF(row));
        previous = stretch->start;
    }
    packed_finish(&rows, &writer->json, "runs");
    free(count_at_newest);
    vec_free(&stretches);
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
    write_quality(&writer);
    write_events(&writer, page->event);
    write_counts(&writer);
    divide_time(&writer);
    rank_tasks(&writer);
    write_tasks(&writer);

    struct flame flame = {0};
    uint32_t *node_of_tally = flame_add(&flame, page->profile);
    write_functions(&writer, &flame);
    write_nodes(&writer, &flame, node_of_tally);
    flame_free(&flame);
    write_entries(&writer, node_of_tally);
    write_runs(&writer);
    json_end_object(&writer.json);

    free(node_of_tally);
    free(writer.task_of_context);
    table_free(&writer.tasks);
    out_abandon(&writer.scratch);
}
