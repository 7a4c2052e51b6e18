#include "cli/manual/manual.h"

static void write_key(struct out *out, const struct command *command, const char *flag)
{
    out_text(out, "    ['");
    command_write_title(out, command, ' ');
    out_format(out, "%s']='", flag);
}

static void write_words(struct out *out, const struct topic *topic)
{
    write_key(out, topic->command, "");
    for (const struct command *const *next = topic->command->subcommands; next && *next; next++)
        out_format(out, "%s ", command_word(*next));
    vec_each(flag, &topic->flags) {
        if (flag->flag.name)
            out_format(out, "--%s ", flag->flag.name);
        else
            out_format(out, "-%c ", flag->flag.letter);
    }
    out_text(out, "--help'\n");
}

static void write_value(struct out *out, const struct command *command,
                        const struct manual_flag *flag, const char *spelling)
{
    static const char *const kinds[] = {[VALUE_FILE] = "@file",
                                        [VALUE_FOLDER] = "@folder",
                                        [VALUE_EVENTS] = "@events",
                                        [VALUE_PROCESS] = "@process",
                                        [VALUE_OTHER] = ""};
    write_key(out, command, spelling);
    out_text(out, kinds[flag->value]);
    vec_each(choice, &flag->choices)
        out_format(out, "%s ", *choice);
    out_text(out, "'\n");
}

static void write_values(struct out *out, const struct topic *topic)
{
    const struct command *command = topic->command;
    struct arena texts = {0};
    if (command->runs_a_program || command->subcommands) {
        write_key(out, command, "");
        out_text(out, command->subcommands ? "@subcommand'\n" : "@program'\n");
    }
    vec_each(flag, &topic->flags) {
        if (flag->value == VALUE_NONE || (flag->is_value_optional && command->runs_a_program))
            continue;
        if (flag->flag.letter)
            write_value(out, command, flag, arena_format(&texts, " -%c", flag->flag.letter));
        if (flag->flag.name)
            write_value(out, command, flag, arena_format(&texts, " --%s", flag->flag.name));
    }
    arena_free(&texts);
}

void bash_write_tables(struct out *out, const topic_list *topics)
{
    out_text(out, "_bareperf_words=(\n");
    vec_each(topic, topics)
        write_words(out, topic);
    out_text(out, ")\n_bareperf_values=(\n");
    vec_each(topic, topics)
        write_values(out, topic);
    out_text(out, ")\n");
}
