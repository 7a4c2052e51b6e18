#include "export/export.h"
#include "base/notice.h"
#include "base/text.h"
#include "cli/analysis.h"
#include "cli/page_flags.h"

#include <unistd.h>

extern const struct command export_command;

enum format_id {
    HTML,
    SVG,
    FOLDED,
    PPROF,
    SPEEDSCOPE,
    CHROME,
    CALLGRIND,
    PERF,
    FORMAT_COUNT
};

static const char *const format_names[FORMAT_COUNT] = {[HTML] = "html",
                                                       [SVG] = "svg",
                                                       [FOLDED] = "folded",
                                                       [PPROF] = "pprof",
                                                       [SPEEDSCOPE] = "speedscope",
                                                       [CHROME] = "chrome",
                                                       [CALLGRIND] = "callgrind",
                                                       [PERF] = "perf"};

struct format {
    exporter *write;
    struct profile_options needs;
    bool is_binary, holds_all_events;
};

static const struct format formats[FORMAT_COUNT] = {
    [HTML] = {export_html,
              {.with_inlines = true,
               .keeps_spots = true,
               .keeps_samples = true,
               .keeps_timeline = true,
               .expects_lines = true},
              .holds_all_events = true},
    [SVG] = {export_svg, .needs = {.with_inlines = true}},
    [FOLDED] = {export_folded, .needs = {.with_inlines = true}},
    [PPROF] = {export_pprof, {.with_inlines = true, .with_lines = true}, .is_binary = true},
    [SPEEDSCOPE] = {export_speedscope, .needs = {.with_inlines = true, .keeps_samples = true}},
    [CHROME] = {export_chrome,
                .needs = {.with_inlines = true, .keeps_samples = true, .keeps_timeline = true}},
    [CALLGRIND] = {export_callgrind, .needs = {.with_inlines = true, .with_lines = true}},
    [PERF] = {export_perf_data,
              {.with_offsets = true, .keeps_samples = true},
              .is_binary = true,
              .holds_all_events = true},
};

struct request {
    struct analysis analysis;
    size_t format; /* FORMAT_COUNT until one is given */
    const char *output_path;
    struct export_job job;
    struct html_options page;
};

static struct error *flag_format(void *target, const char *value)
{
    return flag_choice(value, format_names, FORMAT_COUNT, target);
}

static const char *const weights[] = {"period", "samples"};

static struct error *flag_weight(void *target, const char *value)
{
    size_t index;
    TRY(flag_choice(value, weights, COUNT_OF(weights), &index));
    *(bool *)target = index == 1;
    return NULL;
}

static void warn_of_other_events(const struct profile *profile, uint32_t chosen)
{
    for (uint32_t i = 0; i < profile->events.count; i++) {
        if (i != chosen && profile->events.items[i].total.samples &&
            profile->events.items[i].about.kind != EVENT_BLOCK) {
            notice_warning("exporting %s only; --event picks another, such as %s",
                           profile->events.items[chosen].about.name,
                           profile->events.items[i].about.name);
            return;
        }
    }
}

#define AT(member) FLAG_AT(struct request, member)

static const struct flag flags[] = {
    {0, "format", "NAME", flag_format, AT(format),
     "html, svg, folded, pprof, speedscope, chrome, callgrind or perf", CHOICES(format_names)},
    {'o', "output", "FILE", flag_text, AT(output_path), "write to a file"},
    {0, "weight", "period|samples", flag_weight, AT(job.weighs_samples),
     "what a stack's number is (period)", CHOICES(weights)},
    {0, "with-source", NULL, flag_true, AT(page.with_source),
     "put the source of the sampled functions into the page"},
    {0, "source-dir", "DIR", flag_text, AT(page.source_folder),
     "the same, with sources that are not where they were compiled"},
    {0},
};

static struct error *export(struct request *request, char **words)
{
    struct analysis *analysis = &request->analysis;
    struct export_job *job = &request->job;
    request->page.flags = page_flags(&export_command, words,
                                     (const char *[]){"format", "output", "weight", "with-source",
                                                      "source-dir", "event", "verbose", NULL});
    TRY(flags_parse(&export_command, request, words, NULL));
    if (request->format == FORMAT_COUNT)
        return error_usage("export needs --format; see 'bareperf export --help'");
    request->page.with_source |= request->page.source_folder != NULL;
    if (request->page.with_source && request->format != HTML)
        return error_usage("only --format html can hold sources");
    const struct format *format = &formats[request->format];
    if (format->is_binary && !request->output_path && isatty(STDOUT_FILENO))
        return error_usage("the %s format is binary; write it to a file with -o",
                           format_names[request->format]);
    notice_keep_warnings(&analysis->warnings);
    notice_keep_notes(&request->page.notes);
    TRY(analysis_load(analysis, format->needs));
    TRY(analysis_event(analysis, &job->event));
    if (job->event == NO_ID)
        return error_new("%s: there is no event to export", analysis->paths.items[0]);
    bool holds_heap = request->format == PPROF &&
                      export_pprof_holds_heap(&analysis->profile.events.items[job->event].about);
    if (!analysis->event_name && !format->holds_all_events && !holds_heap)
        warn_of_other_events(&analysis->profile, job->event);
    job->profile = &analysis->profile;
    job->filter = &analysis->filter;
    job->with_inlines = !analysis->omits_inlines;
    job->page = &request->page;
    job->warnings = &analysis->warnings;
    job->title = text_base_name(analysis->paths.items[0]);

    struct out out;
    TRY(analysis_open_output(analysis, request->output_path, &out));
    struct error *error = format->write(job, &out);
    if (!error)
        return out_close(&out);
    out_abandon(&out);
    return error;
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct request request = {.format = FORMAT_COUNT};
    struct error *error = export(&request, words);
    analysis_free(&request.analysis);
    vec_free(&request.page.flags);
    notice_free_kept(&request.page.notes);
    return error;
}

const struct command export_command = {
    .name = "export",
    .summary = "Write a web page, a flame graph or another tool's format.",
    .operands = "--format NAME [FLAGS]",
    .examples = "bareperf export --format html -o profile.html\n"
                "bareperf export -i firmware.data --elf firmware.elf --format perf -o perf.data",
    .flags =
        FLAG_GROUPS({analysis_input_flags, AT(analysis)}, {flags, WHOLE},
                    {analysis_symbol_flags, AT(analysis)}, {analysis_filter_flags, AT(analysis)}),
    .run = run,
};
