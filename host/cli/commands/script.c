#include "view/script.h"
#include "cli/analysis.h"

extern const struct command script_command;

static struct error *print(struct analysis *analysis, char **words)
{
    struct script_style style = {.event = NO_ID};
    struct profile_options options = {
        .with_inlines = true, .with_offsets = true, .keeps_samples = true, .keeps_details = true};
    const char *output_path = NULL;
    flag_list flags = {0};
    analysis_add_input_flag(analysis, &flags);
    flags_add(
        &flags,
        {0, "show-pid", NULL, flag_true, &style.shows_pid, "print pid/tid, not the tid alone"},
        {0, "ns", NULL, flag_true, &style.shows_nanoseconds, "print times to the nanosecond"},
        {0, "lines", NULL, flag_true, &options.with_lines, "print each frame's source line"},
        {'o', "output", "FILE", flag_text, &output_path, "write to a file"},
        {'f', "force", NULL, flag_ignored, NULL, NULL});
    analysis_add_symbol_flags(analysis, &flags);
    analysis_add_filter_flags(analysis, &flags);
    TRY(flags_parse(&script_command, &flags, words, NULL));
    TRY(analysis_load(analysis, options));
    if (analysis->event_name)
        TRY(analysis_event(analysis, &style.event));

    struct out out;
    TRY(analysis_open_output(analysis, output_path, &out));
    script_write(&out, &analysis->profile, &style);
    return out_close(&out);
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct analysis analysis = {0};
    struct error *error = print(&analysis, words);
    analysis_free(&analysis);
    return error;
}

const struct command script_command = {
    .name = "script",
    .summary = "Print every sample, in the layout of perf script.",
    .operands = "[FLAGS]",
    .examples = "bareperf script | less\n"
                "bareperf script -i firmware.data --elf firmware.elf --time 0.5,0.6",
    .run = run,
};
