#include "cli/flags.h"
#include "record/run/background.h"

extern const struct command stop_command;

static struct error *run(char **words, int *status)
{
    (void)status;
    TRY(flags_parse(&stop_command, NULL, words, NULL));
    struct background background;
    struct error *error = background_open(&background);
    if (!error)
        error = background_stop(&background);
    background_close(&background);
    return error;
}

const struct command stop_command = {
    .name = "stop",
    .summary = "End what start began.",
    .operands = "",
    .examples = "bareperf stop",
    .run = run,
};
