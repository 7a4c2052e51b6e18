#include "export/export.h"
#include "base/notice.h"
#include "base/text.h"
#include "cli/analysis.h"

#include <unistd.h>

extern const struct command export_command;

struct format {
    const char *name;
    exporter *write;
    struct profile_options needs;
    bool is_binary, holds_all_events;
};

static const struct format formats[] = {
    {"html",
     export_html,
     {.with_inlines = true, .keeps_samples = true, .keeps_timeline = true},
     .holds_all_events = true},
    {"svg", export_svg, .needs = {.with_inlines = true}},
    {"folded", export_folded, .needs = {.with_inlines = true}},
    {"pprof", export_pprof, {.with_inlines = true, .with_lines = true}, .is_binary = true},
    {"speedscope", export_speedscope, .needs = {.with_inlines = true, .keeps_samples = true}},
    {"chrome", export_chrome,
     .needs = {.with_inlines = true, .keeps_samples = true, .keeps_timeline = true}},
    {"callgrind", export_callgrind, .needs = {.with_inlines = true, .with_lines = true}},
    {"perf",
     export_perf_data,
     {.with_offsets = true, .keeps_samples = true},
     .is_binary = true,
     .holds_all_events = true},
};

static struct error *flag_format(void *target, const char *value)
{
    const char *names[COUNT_OF(formats)];
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        names[i] = formats[i].name;
    size_t index;
    TRY(flag_choice(value, names, COUNT_OF(names), &index));
    *(const struct format **)target = &formats[index];
    return NULL;
}

static struct error *flag_weight(void *target, const char *value)
{
    static const char *const weights[] = {"period", "samples"};
    size_t index;
    TRY(flag_choice(value, weights, COUNT_OF(weights), &index));
    *(bool *)target = index == 1;
    return NULL;
}

static void warn_of_other_events(const struct profile *profile, uint32_t chosen)
{
    for (uint32_t i = 0; i < profile->events.count; i++) {
        if (i != chosen && profile->events.items[i].total.samples) {
            notice_warning("exporting %s only; --event picks another, such as %s",
                           profile->events.items[chosen].about.name,
                           profile->events.items[i].about.name);
            return;
        }
    }
}

static struct error *export(struct analysis *analysis, char **words)
{
    const struct format *format = NULL;
    const char *output_path = NULL;
    struct export_job job = {.profile = &analysis->profile};
    flag_list flags = {0};
    analysis_add_input_flag(analysis, &flags);
    flags_add(&flags,
              {0, "format", "NAME", flag_format, &format,
               "html, svg, folded, pprof, speedscope, chrome, callgrind or perf"},
              {'o', "output", "FILE", flag_text, &output_path, "write to a file"},
              {0, "weight", "period|samples", flag_weight, &job.weighs_samples,
               "what a stack's number is (period)"});
    analysis_add_symbol_flags(analysis, &flags);
    analysis_add_filter_flags(analysis, &flags);
    TRY(flags_parse(&export_command, &flags, words, NULL));
    if (!format)
        return error_usage("export needs --format; see 'bareperf export --help'");
    if (format->is_binary && !output_path && isatty(STDOUT_FILENO))
        return error_usage("the %s format is binary; write it to a file with -o", format->name);
    TRY(analysis_load(analysis, format->needs));
    TRY(analysis_event(analysis, &job.event));
    if (job.event == NO_ID)
        return error_new("%s: there is no event to export", analysis->paths.items[0]);
    if (!analysis->event_name && !format->holds_all_events)
        warn_of_other_events(&analysis->profile, job.event);
    job.title = text_base_name(analysis->paths.items[0]);

    struct out out;
    TRY(analysis_open_output(analysis, output_path, &out));
    struct error *error = format->write(&job, &out);
    if (!error)
        return out_close(&out);
    out_abandon(&out);
    return error;
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct analysis analysis = {0};
    struct error *error = export(&analysis, words);
    analysis_free(&analysis);
    return error;
}

const struct command export_command = {
    .name = "export",
    .summary = "Write a web page, a flame graph or another tool's format.",
    .operands = "--format NAME [FLAGS]",
    .examples = "bareperf export --format html -o profile.html\n"
                "bareperf export -i firmware.data --elf firmware.elf --format perf -o perf.data",
    .run = run,
};
