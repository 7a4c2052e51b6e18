/* A subcommand. The file commands/NAME.c defines NAME_command, and the build lists it. */
#ifndef BAREPERF_CLI_COMMAND_H
#define BAREPERF_CLI_COMMAND_H

#include "base/out.h"

struct command {
    const char *name;
    const char *summary;  /* one short sentence */
    const char *details;  /* or NULL: paragraphs, one to a line */
    const char *operands; /* what follows "bareperf NAME" in the usage line */
    const char *examples; /* whole command lines, one to a line */
    /* Flags end at the first operand, which starts another program's command line. */
    bool runs_a_program;
    const struct flag_group *flags; /* or NULL; see flags.h */
    /* `words` follow the name and end with NULL. `status` is 0 until the command sets it. */
    struct error *(*run)(char **words, int *status);
    /* In the place of `run`: those that the next word chooses from, ending with NULL. */
    const struct command *const *subcommands;
};

/* The program itself, whose name is empty. */
extern const struct command bareperf_command;

/* Runs a command, or the subcommand that `words` name. */
struct error *command_run(const struct command *command, char **words, int *status);
/* The last word of its name. */
const char *command_word(const struct command *command);
/* Writes "bareperf c2c record", with `separator` between the words. */
void command_write_title(struct out *out, const struct command *command, char separator);

#endif
