#include "cli/c2c.h"

extern const struct command c2c_command;

const struct command c2c_command = {
    .name = "c2c",
    .summary = "Find cache lines that threads contend for, and the fields to move.",
    .operands = "COMMAND [FLAGS]",
    .examples = "bareperf c2c record ./server\n"
                "bareperf c2c report\n"
                "bareperf c2c record --help",
    .subcommands = (const struct command *const[]){&c2c_record_command, &c2c_report_command, NULL},
};
