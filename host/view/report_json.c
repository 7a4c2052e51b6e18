#include "base/json.h"
#include "view/function_json.h"
#include "view/report.h"
#include "view/summary.h"

#include <math.h>

static void write_keys(struct json *json, const struct row_table *table, const struct row *row,
                       struct out *scratch)
{
    const struct sort_keys *keys = &table->query.keys;
    for (size_t i = 0; i < keys->count; i++) {
        enum sort_key key = keys->items[i];
        if (sort_key_is_number(key))
            json_id(json, sort_key_names[key], row_number(row, key));
        else if (key == KEY_SYMBOL)
            json_function(json, row->frame->name, frame_label(table, row->frame));
        else
            json_string(json, sort_key_names[key], row_text(table, row, key, scratch));
    }
}

/* Depth first, as a flat list with depths, since readers limit how deeply JSON may nest. */
static void write_tree(struct json *json, const struct row_table *table, const struct row *row,
                       const struct report_style *style)
{
    json_begin_array(json, style->tree_kind == TREE_CALLEES ? "callees" : "callers");
    struct tree_walk walk;
    tree_walk_begin(&walk, table, row, style->tree_kind, report_least_period(table, style));
    for (struct tree_step step; tree_walk_next(&walk, &step);) {
        json_break_line(json);
        json_begin_object(json, NULL);
        json_unsigned(json, "depth", step.depth);
        json_function(json, step.frame->name, step.label);
        json_unsigned(json, "samples", step.total.samples);
        json_unsigned(json, "period", step.total.period);
        if (step.is_recursion)
            json_bool(json, "recursive", true);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_rows(struct json *json, const struct row_table *table,
                       const struct report_style *style)
{
    struct out scratch = {0};
    size_t rank = 0;
    json_begin_array(json, "rows");
    vec_each(row, &table->rows) {
        if (!report_shows_row(table, style, row, rank))
            continue;
        rank++;
        json_break_line(json);
        json_begin_object(json, NULL);
        write_keys(json, table, row, &scratch);
        json_unsigned(json, "samples", row->self.samples);
        json_unsigned(json, "period", row->self.period);
        json_unsigned(json, "children", row->children.period);
        if (row->is_inlined && sort_keys_have(&style->keys, KEY_SYMBOL))
            json_bool(json, "inlined", true);
        if (style->shows_trees)
            write_tree(json, table, row, style);
        json_end_object(json);
    }
    json_end_array(json);
    out_abandon(&scratch);
}

static void write_events(struct json *json, const struct profile *profile,
                         const struct report_style *style)
{
    json_begin_array(json, "events");
    for (uint32_t event = 0; event < profile->events.count; event++) {
        if (!report_shows_event(profile, style, event))
            continue;
        struct row_table table;
        query_run(&table, profile, &(struct query){.event = event, .keys = style->keys});
        json_break_line(json);
        json_begin_object(json, NULL);
        json_string(json, "name", profile->events.items[event].about.name);
        json_unsigned(json, "samples", table.total.samples);
        json_unsigned(json, "period", table.total.period);
        const struct event *about = &profile->events.items[event].about;
        if (about->heap_measure) {
            json_bool(json, "estimate", about->is_estimate);
            json_bool(json, "uncertain", about->is_uncertain);
        }
        write_rows(json, &table, style);
        json_end_object(json);
        row_table_free(&table);
    }
    json_end_array(json);
}

static void write_quality(struct json *json, const struct quality *quality)
{
    json_begin_object(json, "quality");
    json_unsigned(json, "samples", quality->samples);
    json_unsigned(json, "named", quality->named);
    json_unsigned(json, "stacks", quality->with_stack);
    json_unsigned(json, "complete_stacks", quality->whole);
    json_unsigned(json, "broken_stacks", quality->broken);
    if (quality->waits.samples) {
        json_unsigned(json, "waiting_ns", quality->waits.period);
        json_unsigned(json, "waiting_without_stack_ns", quality->stackless_waits.period);
    }
    json_end_object(json);
}

static void write_shares(struct json *json, const struct profile *profile)
{
    json_begin_array(json, "tasks");
    vec_each(share, &profile->shares) {
        json_break_line(json);
        json_begin_object(json, NULL);
        json_string(json, "comm", share->task);
        json_id(json, "pid", share->pid);
        json_id(json, "tid", share->tid);
        json_unsigned(json, "time_ns", share->time);
        json_unsigned(json, "runs", share->run_count);
        json_string(json, "kind", task_kind_name((enum task_kind)share->kind));
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_counts(struct json *json, const struct profile *profile)
{
    json_begin_array(json, "counts");
    vec_each(entry, &profile->counts) {
        json_break_line(json);
        json_begin_object(json, NULL);
        json_string(json, "name", profile->events.items[entry->count.event].about.name);
        json_id(json, "section", entry->count.section);
        json_id(json, "cpu", entry->count.cpu);
        json_id(json, "tid", entry->count.tid);
        json_string(json, "comm", entry->task);
        json_unsigned(json, "count", entry->count.value);
        json_end_object(json);
    }
    json_end_array(json);
}

/* Null where nothing was measured. */
static void write_disturbance(struct json *json, const struct disturbance *disturbance)
{
    const struct sampling_cost *cost = &disturbance->sampling;
    json_begin_object(json, "profiler");
    json_real(json, "cpu_percent",
              cost->spent_ns ? percent_of(cost->spent_ns, cost->elapsed_ns) : NAN);
    if (cost->spent_ns)
        json_unsigned(json, "longest_interrupt_ns", cost->longest_ns);
    else
        json_null(json, "longest_interrupt_ns");
    if (cost->halts)
        json_real(json, "halts_per_s", (double)cost->halts * 1e9 / (double)cost->elapsed_ns);
    json_real(json, "sending_percent",
              disturbance->sending_period
                  ? percent_of(disturbance->sending_period, disturbance->sampled_period)
                  : NAN);
    json_end_object(json);
}

static void write_fault(struct json *json, const struct fault *fault)
{
    json_break_line(json);
    json_begin_object(json, NULL);
    json_string(json, "comm", fault->context.task);
    json_id(json, "tid", fault->context.tid);
    json_string(json, "interrupted_comm",
                fault->interrupted.tid != NO_ID ? fault->interrupted.task : NULL);
    json_id(json, "interrupted_tid", fault->interrupted.tid);
    json_id(json, "cpu", fault->context.cpu);
    if (fault->has_time)
        json_unsigned(json, "time_ns", fault->time);
    else
        json_null(json, "time_ns");
    json_bool(json, "complete", fault->is_whole);
    json_begin_array(json, "stack");
    vec_each(frame, &fault->frames) {
        json_break_line(json);
        json_begin_object(json, NULL);
        json_address(json, "address", frame->address);
        json_string(json, "symbol", frame->function);
        json_string(json, "file", frame->file);
        json_id(json, "line", frame->file ? frame->line : NO_ID);
        json_bool(json, "inlined", frame->is_inlined);
        json_bool(json, "interrupted", frame->was_interrupted);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void report_write_json(struct out *out, const struct profile *profile,
                       const struct report_style *style)
{
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_unsigned(&json, "lost", profile->lost);
    json_bool(&json, "losses_unknown", profile->has_unknown_losses);
    json_bool(&json, "user_mode_only", profile_modes(profile) == MODES_USER);
    json_unsigned(&json, "overwritten", profile->overwritten);
    write_quality(&json, &profile->quality);
    write_disturbance(&json, &profile->disturbance);
    json_begin_array(&json, "faults");
    vec_each(fault, &profile->faults)
        write_fault(&json, fault);
    json_end_array(&json);
    write_events(&json, profile, style);
    write_shares(&json, profile);
    write_counts(&json, profile);
    json_end_object(&json);
    out_char(out, '\n');
}
