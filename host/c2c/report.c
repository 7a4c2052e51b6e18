#include "c2c/report.h"

#include "c2c/advice.h"
#include "c2c/callers.h"
#include "c2c/chains.h"
#include "c2c/clock/lines.h"
#include "c2c/hardware/lines.h"
#include "c2c/naming/names.h"
#include "c2c/rows.h"
#include "c2c/verdict.h"

struct survey {
    struct sink sink;
    const struct recording *recording;
    bool has_samples, has_data_sources, has_accesses, has_ticks, has_chains, has_stacks;
};

static void survey_sample(struct sink *sink, const struct sample *sample)
{
    struct survey *survey = (struct survey *)sink;
    counter_set set = counters_of_sample(sample->data_source, sample->address, true);
    survey->has_samples = true;
    survey->has_data_sources |= (sample->fields & HAS_DATA_SOURCE) != 0;
    survey->has_accesses |= !(set & COUNTER_BIT(UNPARSABLE));
    survey->has_ticks |= sample_is_tick(survey->recording, sample);
    bool has_stack = sample->chain_length || sample->stacks[0].bytes.size;
    survey->has_stacks |= has_stack;
    survey->has_chains |= has_stack && sample->fields & HAS_CHAIN;
}

static struct survey survey_recording(const struct recording *recording)
{
    struct survey survey = {.sink.sample = survey_sample, .recording = recording};
    /* Whoever reads the samples in earnest will meet the same error. */
    for (size_t slice = 0; slice < recording->slice_count && !survey.has_samples; slice++)
        error_free(recording_read_slice(recording, slice, &survey.sink));
    return survey;
}

static enum c2c_method method_for(const struct survey *survey)
{
    if (survey->has_ticks && !survey->has_accesses)
        return METHOD_CLOCK;
    return survey->has_data_sources ? METHOD_HARDWARE : METHOD_NONE;
}

enum c2c_method c2c_method_of(const struct recording *recording)
{
    struct survey survey = survey_recording(recording);
    return method_for(&survey);
}

counter_set c2c_metric_counters(enum c2c_metric metric)
{
    return metric == METRIC_LOCAL_HITM    ? COUNTER_BIT(LCL_HITM)
           : metric == METRIC_REMOTE_HITM ? COUNTER_BIT(RMT_HITM)
           : metric == METRIC_PEER        ? PEER_COUNTERS
                                          : HITM_COUNTERS;
}

static struct error *find_lines(struct c2c_report *report, samples_by_line *samples)
{
    if (report->method == METHOD_HARDWARE)
        return hardware_find_lines(report, samples);
    struct timeline timeline = {0};
    struct error *error = timeline_read(&timeline, report);
    report->total_cost = report->coverage.samples;
    if (!error)
        clock_find_lines(report, &timeline, samples);
    timeline_free(&timeline);
    return error;
}

static struct error *describe_lines(struct c2c_report *report, samples_by_line *samples)
{
    struct site_table sites = {.report = report};
    struct id_map row_of_sample = {0};
    size_t row_count = 0;
    struct error *error = report->has_stacks ? callers_find(&sites, samples) : NULL;
    for (size_t i = 0; i < samples->count; i++) {
        rows_build(&sites, &report->lines.items[i], &samples->items[i], &row_of_sample, row_count);
        row_count += report->lines.items[i].rows.count;
        vec_free(&samples->items[i]);
    }
    site_table_finish(&sites);
    name_accesses(report);
    vec_each(line, &report->lines) {
        line_judge(line, report);
        line_advise(line, report);
        report->contended_count += line->cost > 0;
    }
    if (!error && report->options.with_chains && row_count)
        error = chains_add(report, &row_of_sample);
    id_map_free(&row_of_sample);
    return error;
}

struct error *c2c_report_build(struct c2c_report *report, const struct source *source,
                               const struct c2c_options *options)
{
    const struct recording *recording = source->recording;
    struct survey survey = survey_recording(recording);
    *report = (struct c2c_report){.source = source,
                                  .options = *options,
                                  .method = method_for(&survey),
                                  .has_stacks = survey.has_stacks,
                                  .lost = recording->lost,
                                  .line_size = c2c_line_size(&recording->machine)};
    report->options.with_chains &= survey.has_chains;
    if (options->metric == METRIC_DEFAULT)
        report->options.metric =
            recording->machine.arch == ARCH_AARCH64 ? METRIC_PEER : METRIC_TOTAL_HITM;
    if (report->method == METHOD_NONE && survey.has_samples)
        return error_new(
            "%s: the samples hold neither data addresses nor registers and a CPU; record with "
            "'bareperf c2c record'",
            recording->name);
    if (report->method == METHOD_NONE)
        return NULL;

    samples_by_line samples = {0};
    struct error *error = find_lines(report, &samples);
    if (!error)
        error = describe_lines(report, &samples);
    vec_each(list, &samples)
        vec_free(list);
    vec_free(&samples);
    return error;
}

static void line_free(struct c2c_line *line)
{
    vec_each(field, &line->fields) {
        vec_free(&field->writers);
        vec_free(&field->readers);
    }
    vec_each(row, &line->rows)
        row_free(row);
    vec_free(&line->fields);
    vec_free(&line->rows);
    chains_free(&line->chains);
    vec_free(&line->accesses);
    vec_free(&line->uses);
    vec_free(&line->placement.memory_nodes);
}

void c2c_report_free(struct c2c_report *report)
{
    vec_each(line, &report->lines)
        line_free(line);
    vec_free(&report->lines);
    vec_free(&report->sites);
    names_free(&report->names);
}
