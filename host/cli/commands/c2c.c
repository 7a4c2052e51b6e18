#include "cli/c2c.h"
#include "base/text.h"
#include "cli/flags.h"

extern const struct command c2c_command;

static struct error *run(char **words, int *status)
{
    static const char *const names[] = {"record", "report"};
    if (!*words || **words == '-') {
        flag_list flags = {0};
        bool asks_for_help = *words && (text_equals(*words, "-h") || text_equals(*words, "--help"));
        if (asks_for_help)
            return flags_parse(&c2c_command, &flags, words, NULL);
        return error_usage("c2c needs 'record' or 'report' first; see 'bareperf c2c --help'");
    }
    size_t choice;
    TRY(error_within(flag_choice(*words, names, COUNT_OF(names), &choice), "c2c"));
    return (choice ? &c2c_report_command : &c2c_record_command)->run(words + 1, status);
}

const struct command c2c_command = {
    .name = "c2c",
    .summary = "Find cache lines that threads contend for, and the fields to move.",
    .operands = "record|report [FLAGS]",
    .examples = "bareperf c2c record ./server\n"
                "bareperf c2c report\n"
                "bareperf c2c record --help\n"
                "bareperf c2c report --help",
    .run = run,
};
