#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"

#include <unistd.h>

#define COMMAND(name) extern const struct command name##_command;
#include "command_list.h"
#undef COMMAND

static const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "command_list.h" // NOLINT(readability-duplicate-include): expanded a second way
#undef COMMAND
    NULL,
};

static struct error *print_overview(int file)
{
    struct out out;
    out_attach(&out, file, "the help");
    out_text(&out, "usage: bareperf COMMAND [FLAGS]\n\n"
                   "One profiler, from microcontroller to Linux server.\n\n");
    for (const struct command *const *command = commands; *command; command++)
        out_format(&out, "  %-10s%s\n", (*command)->name, (*command)->summary);
    out_text(&out, "\n'bareperf COMMAND --help' lists a command's flags, with examples.\n");
    return out_close(&out);
}

static struct error *print_version(void)
{
    struct out out;
    out_attach(&out, STDOUT_FILENO, "standard output");
    out_text(&out, "bareperf " BAREPERF_VERSION "\n");
    return out_close(&out);
}

static struct error *run_command(const char *name, char **words, int *status)
{
    struct suggestion meant = {.typed = name};
    for (const struct command *const *command = commands; *command; command++) {
        if (text_equals((*command)->name, name))
            return (*command)->run(words, status);
        suggestion_offer(&meant, (*command)->name);
    }
    if (meant.best)
        return error_usage("unknown command '%s'; did you mean '%s'?", name, meant.best);
    return error_usage("unknown command '%s'; see 'bareperf --help'", name);
}

static struct error *run(char **words, int *status)
{
    if (!*words) {
        *status = 2;
        return print_overview(STDERR_FILENO);
    }
    if (text_equals(*words, "--version") || text_equals(*words, "version"))
        return print_version();
    if (!text_equals(*words, "--help") && !text_equals(*words, "-h") &&
        !text_equals(*words, "help"))
        return run_command(*words, words + 1, status);
    if (!words[1])
        return print_overview(STDOUT_FILENO);
    return run_command(words[1], (char *[]){(char[]){"--help"}, NULL}, status);
}

int main(int count, char **words)
{
    mem_keep_freed();
    terminal_start();
    int status = 0;
    int failure = terminal_report(run(words + (count > 0), &status));
    return status ? status : failure;
}
