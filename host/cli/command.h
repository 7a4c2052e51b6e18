/* A subcommand. The file commands/NAME.c defines NAME_command, and the build lists it. */
#ifndef BAREPERF_CLI_COMMAND_H
#define BAREPERF_CLI_COMMAND_H

#include "base/error.h"

struct command {
    const char *name;
    const char *summary;  /* one short line */
    const char *operands; /* what follows "bareperf NAME" in the usage line */
    const char *examples; /* whole command lines, one to a line */
    /* Flags end at the first operand, which starts another program's command line. */
    bool runs_a_program;
    /* `words` follow the name and end with NULL. `status` is 0 until the command sets it. */
    struct error *(*run)(char **words, int *status);
};

#endif
