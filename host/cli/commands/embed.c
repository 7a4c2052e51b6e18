#include "unwind/embed/embed.h"

#include "base/text.h"
#include "cli/flags.h"

extern const struct command embed_command;

static struct error *set_stack(void *target, const char *value)
{
    struct main_stack *stack = target;
    char *start = mem_string(value);
    char *end = strchr(start, ':');
    if (end)
        *end++ = '\0';
    bool is_valid = end && text_to_number(start, &stack->start) &&
                    text_to_number(end, &stack->end) && stack->start < stack->end;
    free(start);
    stack->source = "--stack";
    return is_valid ? NULL
                    : error_usage("'%s' is not two rising addresses, such as "
                                  "0x20000000:0x20008000",
                                  value);
}

static const struct flag flags[] = {
    {0, "stack", "START:END", set_stack, WHOLE,
     "the memory that holds the main stack, if the image does not show it"},
    {0},
};

static struct error *run(char **words, int *status)
{
    (void)status;
    struct main_stack stack = {0};
    char **operands;
    TRY(flags_parse(&embed_command, &stack, words, &operands));
    if (!operands[0] || operands[1])
        return error_usage("embed takes one path, that of the firmware's ELF file");

    struct out summary = {0};
    struct out out;
    struct error *error = embed_in_file(operands[0], stack, &summary);
    if (!error)
        error = out_open(&out, NULL);
    if (!error) {
        out_bytes(&out, summary.data, summary.size);
        error = out_close(&out);
    }
    free(summary.data);
    return error;
}

const struct command embed_command = {
    .name = "embed",
    .summary = "Write the unwind table into firmware, after it is linked.",
    .details = "The firmware reserves room for the table with -DBAREPERF_TABLE_SIZE=BYTES, and "
               "finds each sample's callers by it. The ELF file is changed in place.\n"
               "Make .bin and .hex files, checksums and signatures after this command, not before.",
    .operands = "[FLAGS] ELF",
    .examples = "bareperf embed firmware.elf\n"
                "bareperf embed --stack 0x20000000:0x20008000 firmware.elf",
    .flags = FLAG_GROUPS({flags, WHOLE}),
    .run = run,
};
