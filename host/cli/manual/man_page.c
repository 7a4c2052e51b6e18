#include "base/text.h"
#include "cli/help.h"
#include "cli/manual/manual.h"

/* Left alone, roff would turn these into typographer's marks, which no shell understands. */
static void write_escaped(struct out *out, const char *text)
{
    static const char *const escapes[128] = {['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
                                             ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha"};
    if (*text == '.')
        out_text(out, "\\&");
    for (; *text; text++) {
        size_t code = (unsigned char)*text;
        if (code < COUNT_OF(escapes) && escapes[code])
            out_text(out, escapes[code]);
        else
            out_char(out, *text);
    }
}

/* `before` and `after` are roff. */
static void write_text(struct out *out, const char *before, const char *text, const char *after)
{
    out_text(out, before);
    write_escaped(out, text);
    out_text(out, after);
}

static void write_title(struct out *out, const char *before, const struct command *command,
                        char separator, const char *after)
{
    struct out title = {0};
    command_write_title(&title, command, separator);
    write_text(out, before, out_string(&title), after);
    out_abandon(&title);
}

static void write_lines(struct out *out, const char *before, const char *text)
{
    struct arena texts = {0};
    text_list lines = help_lines(text, &texts);
    vec_each(line, &lines)
        write_text(out, before, *line, "\n");
    vec_free(&lines);
    arena_free(&texts);
}

static void write_flag(struct out *out, const struct manual_flag *flag)
{
    struct out spelling = {0};
    help_write_spelling(&spelling, &flag->flag);
    write_text(out, ".TP\n\\fB", out_string(&spelling), "\\fR\n");
    out_abandon(&spelling);
    write_text(out, "", flag->flag.help, "\n");
    vec_each(name, &flag->other_names)
        write_text(out, name == flag->other_names.items ? ".br\nalso \\fB\\-\\-" : "or \\fB\\-\\-",
                   *name, "\\fR\n");
}

static void write_subcommands(struct out *out, const struct command *command)
{
    out_text(out, ".SH COMMANDS\n");
    for (const struct command *const *next = command->subcommands; *next; next++) {
        write_title(out, ".TP\n.BR ", *next, '-', " (1)\n");
        write_text(out, "", (*next)->summary, "\n");
    }
}

static void write_common_sections(struct out *out)
{
    out_text(out,
             ".SH EXIT STATUS\n"
             "0 when done, even with warnings; 1 after a failure; 2 for wrong usage.\n"
             "A command that runs a program exits with that program's status.\n"
             ".SH ENVIRONMENT\n"
             ".TP\n.B NO_COLOR\nIf it is set and not empty, nothing is coloured.\n"
             ".TP\n.B XDG_CACHE_HOME\n"
             "Recorded programs are kept by build id in its folder bareperf/objects, in case they\n"
             "are rebuilt. The default is \\(ti/.cache.\n");
}

void man_page_write(struct out *out, const struct topic *topic)
{
    const struct command *command = topic->command;
    write_title(out, ".TH ", command, '-', " 1 \"\" \"bareperf " BAREPERF_VERSION "\"\n");
    write_title(out, ".nh\n.ad l\n.SH NAME\n", command, '-', "");
    write_text(out, " \\- ", command->summary, "\n");
    write_title(out, ".SH SYNOPSIS\n\\fB", command, ' ', "\\fR");
    write_text(out, " ", command->operands, "\n");
    write_text(out, ".SH DESCRIPTION\n", command->summary, "\n");
    write_lines(out, ".PP\n", command->details);
    if (command->subcommands)
        write_subcommands(out, command);
    if (topic->flags.count)
        out_text(out, ".SH OPTIONS\n");
    vec_each(flag, &topic->flags)
        write_flag(out, flag);
    out_text(out, ".SH EXAMPLES\n.nf\n");
    write_lines(out, "", command->examples);
    out_text(out, ".fi\n");
    if (command == &bareperf_command)
        write_common_sections(out);
    out_text(out, ".SH SEE ALSO\n");
    out_text(out, command == &bareperf_command
                      ? "The manual, in share/doc/bareperf under the same prefix as this page.\n"
                      : ".BR bareperf (1)\n");
}
