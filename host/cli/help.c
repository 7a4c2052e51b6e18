#include "cli/help.h"

#include "base/out.h"
#include "cli/terminal.h"

#include <unistd.h>

enum {
    HELP_COLUMN = 28,
    NARROW_HELP_COLUMN = 8,
    WIDEST_HELP = 100
};

static void write_wrapped(struct out *out, const char *text, size_t indent, size_t width)
{
    for (size_t column = indent; *text; text += strspn(text, " ")) {
        size_t length = strcspn(text, " ");
        if (column > indent && column + 1 + length > width) {
            out_char(out, '\n');
            out_repeat(out, ' ', column = indent);
        } else if (column > indent) {
            out_char(out, ' ');
            column++;
        }
        out_bytes(out, text, length);
        column += length;
        text += length;
    }
    out_char(out, '\n');
}

static void write_flag(struct out *out, const struct flag *flag, size_t width)
{
    struct out spelling = {0};
    if (flag->letter)
        out_format(&spelling, "  -%c%s", flag->letter, flag->name ? ", " : "");
    else
        out_repeat(&spelling, ' ', 6);
    if (flag->name)
        out_format(&spelling, "--%.*s", (int)strcspn(flag->name, "|"), flag->name);
    if (flag->value_name)
        out_format(&spelling, " %s", flag->value_name);
    out_bytes(out, spelling.data, spelling.size);

    size_t indent = width < 2 * HELP_COLUMN ? NARROW_HELP_COLUMN : HELP_COLUMN;
    bool fits = spelling.size + 2 <= indent;
    out_repeat(out, '\n', !fits);
    out_repeat(out, ' ', fits ? indent - spelling.size : indent);
    write_wrapped(out, flag->help, indent, width);
    out_abandon(&spelling);
}

void help_print_and_exit(const struct command *command, const flag_list *flags)
{
    size_t width = MIN(terminal_width(STDOUT_FILENO), WIDEST_HELP);
    struct out out;
    out_attach(&out, STDOUT_FILENO, "standard output");
    out_format(&out, "usage: bareperf %s %s\n\n", command->name, command->operands);
    write_wrapped(&out, command->summary, 0, width);
    out_repeat(&out, '\n', flags->count > 0);
    vec_each(flag, flags) {
        if (flag->help)
            write_flag(&out, flag, width);
    }
    out_text(&out, "\nexamples:\n");
    for (const char *line = command->examples; *line; line += strspn(line, "\n")) {
        size_t length = strcspn(line, "\n");
        out_format(&out, "  %.*s\n", (int)length, line);
        line += length;
    }
    _exit(terminal_report(out_close(&out)));
}
