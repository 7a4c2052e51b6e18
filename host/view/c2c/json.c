#include "view/c2c/view.h"

static void write_counts(struct json *json, const struct memory_counts *counts)
{
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        json_unsigned(json, counter_name(counter), counts->of[counter]);
}

static void write_ids(struct json *json, const char *key, const id_list *ids)
{
    json_begin_array(json, key);
    vec_each(id, ids)
        json_unsigned(json, NULL, *id);
    json_end_array(json);
}

static void write_known(struct json *json, const char *key, bool is_known, uint64_t value)
{
    if (is_known)
        json_unsigned(json, key, value);
    else
        json_null(json, key);
}

static void write_placement(struct json *json, const struct placement *placement)
{
    write_ids(json, "memory_nodes", &placement->memory_nodes);
    json_unsigned(json, "pa_count", placement->address_changes);
}

/* Only the members that `keys` makes the same for all of the samples. */
static void write_origin(struct json *json, unsigned keys, const struct c2c_thread *thread,
                         uint64_t code_address, const struct code_site *site)
{
    if (keys & (ROW_BY_PID | ROW_BY_TID))
        write_known(json, "pid", thread->pid != NO_ID, thread->pid);
    if (keys & ROW_BY_TID) {
        write_known(json, "tid", thread->tid != NO_ID, thread->tid);
        json_string(json, "comm", thread->name);
    }
    if (keys & (ROW_BY_CODE | ROW_BY_OBJECT))
        json_string(json, "dso", site->object_name);
    if (keys & ROW_BY_CODE) {
        json_address(json, "code_address", code_address);
        json_string(json, "symbol", site->function);
        json_string(json, "file", site->file);
        write_known(json, "line", site->file, site->source_line);
    }
}

static void write_access(struct json *json, const struct c2c_report *report,
                         const struct line_access *access)
{
    json_break_line(json);
    json_begin_object(json, NULL);
    json_unsigned(json, "offset", access->offset);
    write_known(json, "size", access->size, access->size);
    json_string(json, "variable", access->name.variable);
    json_string(json, "type", access->name.type);
    json_string(json, "field", access->name.field);
    const struct code_site *site = &report->sites.items[access->site];
    struct code_site own = *access_own_site(report, access);
    own.object_name = site->object_name; /* which holds the code address */
    write_origin(json, ROW_BY_TID | ROW_BY_CODE, &access->thread, access->code_address, &own);
    json_string(json, "callee", access->caller.depth ? site->function : NULL);
    json_unsigned(json, "reads", access->reads);
    json_unsigned(json, "writes", access->writes);
    json_unsigned(json, "cost", access->cost);
    json_end_object(json);
}

static void write_hardware_row(struct json *json, const struct c2c_row *row)
{
    static const char *const names[LATENCY_KIND_COUNT] = {[LATENCY_REMOTE_HITM] = "rmt_hitm",
                                                          [LATENCY_LOCAL_HITM] = "lcl_hitm",
                                                          [LATENCY_REMOTE_PEER] = "rmt_peer",
                                                          [LATENCY_LOCAL_PEER] = "lcl_peer",
                                                          [LATENCY_OTHER_LOAD] = "load"};
    write_counts(json, &row->counts);
    write_placement(json, &row->placement);
    json_begin_object(json, "mean_cycles");
    for (size_t kind = 0; kind < LATENCY_KIND_COUNT; kind++) {
        if (row->latencies[kind].samples)
            json_real(json, names[kind], row->latencies[kind].mean);
    }
    json_end_object(json);
}

static void write_chains(struct json *json, const struct c2c_row *row)
{
    json_begin_array(json, "chains");
    vec_each(chain, &row->chains) {
        json_begin_object(json, NULL);
        json_unsigned(json, "samples", chain->samples);
        json_begin_array(json, "functions");
        vec_each(function, &chain->functions)
            json_string(json, NULL, *function);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_row(struct json *json, const struct c2c_report *report, const struct c2c_row *row)
{
    json_break_line(json);
    json_begin_object(json, NULL);
    json_unsigned(json, "offset", row->offset);
    write_origin(json, report->options.row_keys, &row->thread, row->code_address,
                 &report->sites.items[row->site]);
    json_unsigned(json, "cost", row->cost);
    if (report->method == METHOD_HARDWARE)
        write_hardware_row(json, row);
    write_ids(json, "cpus", &row->cpus);
    json_begin_array(json, "cpu_nodes");
    vec_each(share, &row->nodes)
        json_unsigned(json, NULL, share->node);
    json_end_array(json);
    if (report->options.with_chains)
        write_chains(json, row);
    json_end_object(json);
}

static void write_line(struct json *json, const struct c2c_report *report,
                       const struct c2c_line *line)
{
    static const char *const verdicts[] = {[VERDICT_FALSE_SHARING] = "false-sharing",
                                           [VERDICT_TRUE_SHARING] = "true-sharing",
                                           [VERDICT_MIXED] = "mixed"};
    json_break_line(json);
    json_begin_object(json, NULL);
    json_address(json, "address", line->address);
    json_string(json, "verdict", verdicts[line->verdict]);
    json_bool(json, "one_sided", line->is_one_sided);
    json_string(json, "variable", line->name.variable);
    json_string(json, "type", line->name.type);
    json_string(json, "advice", line->advice);
    json_unsigned(json, "cost", line->cost);
    json_unsigned(json, "line_count", line->line_count);
    if (report->method == METHOD_HARDWARE) {
        write_counts(json, &line->counts);
        write_placement(json, &line->placement);
    }
    json_begin_array(json, "accesses");
    vec_each(access, &line->accesses)
        write_access(json, report, access);
    json_end_array(json);
    json_begin_array(json, "rows");
    vec_each(row, &line->rows)
        write_row(json, report, row);
    json_end_array(json);
    json_end_object(json);
}

static void write_coverage(struct json *json, const struct c2c_report *report)
{
    const struct coverage *coverage = &report->coverage;
    json_begin_object(json, "coverage");
    json_unsigned(json, "samples", coverage->samples);
    json_unsigned(json, "with_address", coverage->with_address);
    json_unsigned(json, "side_by_side", coverage->side_by_side);
    json_unsigned(json, "threads", coverage->thread_count);
    if (report->method == METHOD_CLOCK) {
        json_unsigned(json, "address_lost", coverage->address_lost);
        json_unsigned(json, "without_code", coverage->without_code);
        json_unsigned(json, "undecided_lines", coverage->undecided);
    }
    json_end_object(json);
}

void c2c_write_json(struct json *json, const char *key, const struct c2c_report *report)
{
    static const char *const methods[] = {
        [METHOD_NONE] = NULL, [METHOD_HARDWARE] = "hardware", [METHOD_CLOCK] = "clock"};
    json_begin_object(json, key);
    json_string(json, "method", methods[report->method]);
    json_unsigned(json, "line_size", report->line_size);
    json_unsigned(json, "lost", report->lost);
    json_unsigned(json, "total_cost", report->total_cost);
    write_coverage(json, report);
    if (report->method == METHOD_HARDWARE) {
        json_break_line(json);
        json_begin_object(json, "totals");
        write_counts(json, &report->totals);
        json_end_object(json);
        json_break_line(json);
        json_begin_object(json, "shared_totals");
        json_unsigned(json, "lines", report->shared_line_count);
        write_counts(json, &report->shared_totals);
        json_end_object(json);
    }
    json_begin_array(json, "lines");
    for (size_t i = 0; i < report->contended_count; i++)
        write_line(json, report, &report->lines.items[i]);
    json_end_array(json);
    json_end_object(json);
}
