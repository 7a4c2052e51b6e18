#include "view/script.h"
#include "cli/analysis.h"
#include "cli/layout_flags.h"

extern const struct command script_command;

struct request {
    struct analysis analysis;
    struct script_style style;
    struct profile_options options;
    const char *output_path;
    bool shows_pid;
};

#define AT(member) FLAG_AT(struct request, member)

static const struct flag flags[] = {
    {0, "show-pid", NULL, flag_true, AT(shows_pid), "print pid/tid, not the tid alone"},
    {0, "ns", NULL, flag_true, AT(style.shows_nanoseconds), "print times to the nanosecond"},
    {0, "lines", NULL, flag_true, AT(options.with_lines), "print each frame's source line"},
    {'o', "output", "FILE", flag_text, AT(output_path), "write to a file"},
    {'f', "force", NULL, flag_ignored, NOWHERE, NULL},
    {0},
};

static struct error *print(struct request *request, char **words)
{
    struct analysis *analysis = &request->analysis;
    TRY(flags_parse(&script_command, request, words, NULL));
    request->style.fields |= request->shows_pid ? SCRIPT_PID : 0;
    request->options.with_lines |= (request->style.fields & SCRIPT_LINE) != 0;
    TRY(analysis_load(analysis, request->options));
    if (analysis->event_name)
        TRY(analysis_event(analysis, &request->style.event));

    struct out out;
    TRY(analysis_open_output(analysis, request->output_path, &out));
    script_write(&out, &analysis->profile, &request->style);
    return out_close(&out);
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct request request = {.style = {.event = NO_ID, .fields = SCRIPT_USUAL_FIELDS},
                              .options = {.with_inlines = true,
                                          .with_offsets = true,
                                          .keeps_samples = true,
                                          .keeps_details = true}};
    struct error *error = print(&request, words);
    analysis_free(&request.analysis);
    return error;
}

const struct command script_command = {
    .name = "script",
    .summary = "Print every sample, in the layout of perf script.",
    .operands = "[FLAGS]",
    .examples = "bareperf script | less\n"
                "bareperf script -i firmware.data --elf firmware.elf --time 0.5,0.6",
    .flags =
        FLAG_GROUPS({analysis_input_flags, AT(analysis)}, {flags, WHOLE},
                    {script_layout_flags, AT(style)}, {analysis_depth_flags, AT(analysis)},
                    {analysis_symbol_flags, AT(analysis)}, {analysis_filter_flags, AT(analysis)}),
    .run = run,
};
