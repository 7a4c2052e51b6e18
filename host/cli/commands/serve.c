#include "cli/flags.h"
#include "library/served_device.h"

extern const struct command serve_command;

static struct error *run(char **words, int *status)
{
    (void)status;
    char **operands;
    TRY(flags_parse(&serve_command, NULL, words, &operands));
    if (!operands[0] || operands[1])
        return error_usage("serve takes one path, that of an existing empty file");
    return device_serve(operands[0]);
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Offer LiteOS-A's /dev/perf at a path, until SIGTERM.",
    .operands = "PATH",
    .examples = "touch /tmp/perf && bareperf serve /tmp/perf",
    .run = run,
};
