#include "cli/analysis.h"
#include "view/stack_depth.h"

extern const struct command stack_command;

struct request {
    struct analysis analysis;
    struct stack_depths depths;
    bool is_json;
    const char *output_path;
};

#define AT(member) FLAG_AT(struct request, member)

static const struct flag flags[] = {
    FLAG_TEXT_OR_JSON(AT(is_json)),
    {'o', "output", "FILE", flag_text, AT(output_path), "write to a file"},
    {0},
};

static struct error *print(struct request *request, char **words)
{
    struct analysis *analysis = &request->analysis;
    TRY(flags_parse(&stack_command, request, words, NULL));
    /* For its warnings of a wrong or missing ELF file, and of broken stacks. */
    TRY(analysis_load(analysis, (struct profile_options){0}));
    TRY(stack_depths_find(&request->depths, &analysis->sources));
    if (!request->depths.tasks.count)
        return error_new("the recording has no depths of stacks; they come from firmware that is "
                         "built with BAREPERF_STACK_RECORDS, in samples that have a task");
    struct out out;
    TRY(analysis_open_output(analysis, request->output_path, &out));
    (request->is_json ? stack_depths_write_json : stack_depths_write_text)(&out, &request->depths);
    return out_close(&out);
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct request request = {0};
    struct error *error = print(&request, words);
    stack_depths_free(&request.depths);
    analysis_free(&request.analysis);
    return error;
}

const struct command stack_command = {
    .name = "stack",
    .summary = "Show how deep each task's stack went in firmware, and by which calls.",
    .operands = "[FLAGS]",
    .examples = "bareperf stack -i firmware.data --elf firmware.elf\n"
                "bareperf stack --elf firmware.elf --format json",
    .flags = FLAG_GROUPS({analysis_input_flags, AT(analysis)}, {flags, WHOLE},
                         {analysis_symbol_flags, AT(analysis)}),
    .run = run,
};
