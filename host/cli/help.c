#include "cli/help.h"

#include "base/text.h"
#include "cli/terminal.h"

#include <unistd.h>

enum {
    COMMAND_COLUMN = 12,
    FLAG_COLUMN = 28,
    NARROW_COLUMN = 8,
    WIDEST_HELP = 100
};

struct page {
    struct out out;
    size_t width;
    struct arena texts;
};

void help_write_spelling(struct out *out, const struct flag *flag)
{
    if (flag->letter)
        out_format(out, "-%c%s", flag->letter, flag->name ? ", " : "");
    if (flag->name)
        out_format(out, "--%.*s", (int)strcspn(flag->name, "|"), flag->name);
    if (flag->value_name)
        out_format(out, " %s", flag->value_name);
}

text_list help_lines(const char *text, struct arena *texts)
{
    text_list lines = {0};
    for (char *next = text ? arena_string(texts, text) : NULL; next;)
        vec_push(&lines, strsep(&next, "\n"));
    return lines;
}

static void write_entry(struct page *page, const char *term, const char *meaning, size_t column)
{
    size_t indent = page->width < 2 * column ? NARROW_COLUMN : column;
    bool fits = strlen(term) + 4 <= indent;
    out_format(&page->out, "  %s%s", term, fits ? "" : "\n");
    out_repeat(&page->out, ' ', fits ? indent - strlen(term) - 2 : indent);
    out_wrapped(&page->out, meaning, indent, page->width);
}

static void write_flag(struct page *page, const struct flag *flag)
{
    struct out spelling = {0};
    out_repeat(&spelling, ' ', flag->letter ? 0 : strlen("-x, "));
    help_write_spelling(&spelling, flag);
    write_entry(page, out_string(&spelling), flag->help, FLAG_COLUMN);
    out_abandon(&spelling);
}

static void write_introduction(struct page *page, const struct command *command)
{
    struct out usage = {0};
    command_write_title(&usage, command, ' ');
    if (*command->operands)
        out_format(&usage, " %s", command->operands);
    out_text(&page->out, "usage: ");
    out_wrapped(&page->out, out_string(&usage), strlen("usage: "), page->width);
    out_abandon(&usage);
    out_char(&page->out, '\n');
    out_wrapped(&page->out, command->summary, 0, page->width);
    text_list paragraphs = help_lines(command->details, &page->texts);
    vec_each(paragraph, &paragraphs) {
        out_char(&page->out, '\n');
        out_wrapped(&page->out, *paragraph, 0, page->width);
    }
    vec_free(&paragraphs);
}

/* These are never broken, so that they can be copied. */
static void write_examples(struct page *page, const struct command *command)
{
    out_text(&page->out, "\nexamples:\n");
    text_list examples = help_lines(command->examples, &page->texts);
    vec_each(example, &examples)
        out_format(&page->out, "  %s\n", *example);
    vec_free(&examples);
}

struct error *help_print(const struct command *command, const flag_list *flags, int file)
{
    struct page page = {.width = MIN(terminal_width(file), WIDEST_HELP)};
    out_attach(&page.out, file, "the help");
    write_introduction(&page, command);
    out_repeat(&page.out, '\n', flags->count || command->subcommands);
    for (const struct command *const *next = command->subcommands; next && *next; next++)
        write_entry(&page, command_word(*next), (*next)->summary, COMMAND_COLUMN);
    vec_each(flag, flags) {
        if (flag->help)
            write_flag(&page, flag);
    }
    write_examples(&page, command);
    arena_free(&page.texts);
    return out_close(&page.out);
}

void help_print_and_exit(const struct command *command, const flag_list *flags)
{
    _exit(terminal_report(help_print(command, flags, STDOUT_FILENO)));
}
