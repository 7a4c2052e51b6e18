#include "cli/command.h"

#include "base/text.h"
#include "cli/help.h"
#include "cli/perf_habits.h"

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

const struct command bareperf_command = {
    .name = "",
    .summary = "One profiler, from microcontroller to Linux server.",
    .operands = "COMMAND [FLAGS]",
    .examples = "bareperf record -g ./server\n"
                "bareperf report\n"
                "bareperf record --help",
    .subcommands = commands,
};

const char *command_word(const struct command *command)
{
    const char *space = strrchr(command->name, ' ');
    return space ? space + 1 : command->name;
}

void command_write_title(struct out *out, const struct command *command, char separator)
{
    out_text(out, "bareperf");
    out_repeat(out, separator, *command->name != '\0');
    for (const char *at = command->name; *at; at++)
        out_bytes(out, *at == ' ' ? &separator : at, 1);
}

static struct error *find_subcommand(const struct command **command, const char *word)
{
    struct suggestion meant = {.typed = word};
    for (const struct command *const *next = (*command)->subcommands; *next; next++) {
        if (text_equals(command_word(*next), word)) {
            *command = *next;
            return NULL;
        }
        suggestion_offer(&meant, command_word(*next));
    }
    if (*command == &bareperf_command)
        TRY(perf_habit_command(word));
    if (meant.best)
        return error_usage("unknown command '%s'; did you mean '%s'?", word, meant.best);
    const char *name = (*command)->name;
    return error_usage("unknown command '%s'; see 'bareperf %s%s--help'", word, name,
                       *name ? " " : "");
}

static bool asks_for_help(const char *word)
{
    return text_equals(word, "--help") || text_equals(word, "-h") || text_equals(word, "help");
}

struct error *command_run(const struct command *command, char **words, int *status)
{
    bool wants_help = false;
    for (; command->subcommands && *words; words++) {
        if (asks_for_help(*words))
            wants_help = true;
        else
            TRY(find_subcommand(&command, *words));
    }
    if (!command->subcommands)
        return perf_habit_run(command, wants_help ? (char *[]){(char[]){"--help"}, NULL} : words,
                              status);
    *status = wants_help ? 0 : 2;
    return help_print(command, &(flag_list){0}, wants_help ? STDOUT_FILENO : STDERR_FILENO);
}
