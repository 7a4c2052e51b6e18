#include "cli/manual/manual.h"

/* Within single quotes, and within a specification of _arguments. */
static void write_escaped(struct out *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            out_text(out, "'\\'");
        out_repeat(out, '\\', strchr("[]:\\", *text) != NULL);
        out_char(out, *text);
    }
}

/* Any flag may be repeated. An optional value must be attached to its flag. */
static void write_flag(struct out *out, const struct manual_flag *flag, bool is_letter)
{
    static const char *const actions[] = {[VALUE_FILE] = "_files",
                                          [VALUE_FOLDER] = "_files -/",
                                          [VALUE_EVENTS] = "_bareperf_events",
                                          [VALUE_PROCESS] = "_sequence _pids",
                                          [VALUE_OTHER] = " "};
    if (is_letter)
        out_format(out, " \\\n    '*-%c", flag->flag.letter);
    else
        out_format(out, " \\\n    '*--%s", flag->flag.name);
    if (flag->value != VALUE_NONE && flag->is_value_optional)
        out_text(out, is_letter ? "-" : "=-");
    else if (flag->value != VALUE_NONE)
        out_text(out, is_letter ? "+" : "=");
    out_char(out, '[');
    write_escaped(out, flag->flag.help);
    out_char(out, ']');
    if (flag->value != VALUE_NONE) {
        out_repeat(out, ':', 1 + flag->is_value_optional);
        write_escaped(out, flag->flag.value_name);
        out_format(out, ":%s", flag->choices.count ? "_sequence compadd -" : actions[flag->value]);
        vec_each(choice, &flag->choices)
            out_format(out, " %s", *choice);
    }
    out_char(out, '\'');
}

static void write_flags(struct out *out, const struct topic *topic)
{
    bool runs_a_program = topic->command->runs_a_program;
    out_format(out, "  _arguments -s -S %s: '--help[show the flags, with examples]'",
               runs_a_program ? "-A '-*' " : "");
    vec_each(flag, &topic->flags) {
        if (flag->flag.letter)
            write_flag(out, flag, true);
        if (flag->flag.name)
            write_flag(out, flag, false);
    }
    out_format(out, " \\\n    '%s'\n", runs_a_program ? "*::program:_normal" : "*:file:_files");
}

static void write_subcommands(struct out *out, const struct command *command)
{
    out_text(out, "  _bareperf_choose $0");
    for (const struct command *const *next = command->subcommands; *next; next++) {
        out_format(out, " \\\n    '%s:", command_word(*next));
        write_escaped(out, (*next)->summary);
        out_char(out, '\'');
    }
    out_char(out, '\n');
}

void zsh_write_functions(struct out *out, const topic_list *topics)
{
    vec_each(topic, topics) {
        out_text(out, "__");
        command_write_title(out, topic->command, '-');
        out_text(out, "() {\n");
        if (topic->command->subcommands)
            write_subcommands(out, topic->command);
        else
            write_flags(out, topic);
        out_text(out, "}\n");
    }
}
