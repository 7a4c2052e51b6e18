#include "base/json.h"
#include "base/text.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "record/run/catalogue.h"
#include "view/footnotes.h"

#include <unistd.h>

extern const struct command list_command;

enum {
    NAME_WIDTH = 26,
    SHORTEST_REST = 24,
};

static void write_json(struct out *out, const struct catalogue *catalogue)
{
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "events");
    vec_each(entry, &catalogue->entries) {
        json_break_line(&json);
        json_begin_object(&json, NULL);
        json_string(&json, "name", entry->name);
        json_string(&json, "kind", entry->kind);
        json_begin_array(&json, "aliases");
        for (size_t i = 0; i < entry->alias_count; i++)
            json_string(&json, NULL, entry->aliases[i]);
        json_end_array(&json);
        json_bool(&json, "available", !entry->reason);
        if (entry->reason)
            json_string(&json, "reason", entry->reason);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    out_char(out, '\n');
}

static void write_text(struct out *out, const struct catalogue *catalogue)
{
    struct footnotes footnotes = {0};
    size_t width = terminal_width(out->file);
    vec_each(entry, &catalogue->entries) {
        struct out rest = {0};
        out_format(&rest, "[%s]", entry->kind);
        if (entry->reason)
            out_format(&rest, "  unavailable [%zu]", footnote_number(&footnotes, entry->reason));
        for (size_t i = 0; i < entry->alias_count; i++)
            out_format(&rest, "%s%s", i ? ", " : "  also ", entry->aliases[i]);
        size_t name_width = MAX(inert_width(entry->name), MIN(NAME_WIDTH, width / 3));
        bool fits = name_width + SHORTEST_REST <= width;
        out_text(out, "  ");
        out_inert_column(out, entry->name, name_width);
        out_text(out, fits ? " " : "\n    ");
        out_wrapped(out, out_string(&rest), fits ? name_width + 3 : 4, width);
        out_abandon(&rest);
    }
    footnotes_finish(&footnotes, out, width);
}

static struct error *nothing_matches(const char *pattern)
{
    struct catalogue all = {0};
    catalogue_build(&all, (char *[]){(char[]){"*"}, NULL});
    struct suggestion meant = {.typed = pattern};
    vec_each(entry, &all.entries) {
        const char *colon = strchr(entry->name, ':');
        suggestion_offer(&meant, colon && !strchr(pattern, ':') ? colon + 1 : entry->name);
        for (size_t i = 0; i < entry->alias_count; i++)
            suggestion_offer(&meant, entry->aliases[i]);
    }
    struct error *error =
        meant.best ? error_new("no event matches '%s'; did you mean '%s'?", pattern, meant.best)
                   : error_new("no event matches '%s'", pattern);
    catalogue_free(&all);
    return error;
}

static const struct flag flags[] = {
    FLAG_TEXT_OR_JSON(WHOLE),
    {0},
};

static struct error *run(char **words, int *status)
{
    (void)status;
    bool is_json = false;
    char **patterns;
    TRY(flags_parse(&list_command, &is_json, words, &patterns));

    struct catalogue catalogue = {0};
    catalogue_build(&catalogue, patterns);
    struct error *error = NULL;
    if (catalogue.entries.count) {
        struct out out;
        out_attach(&out, STDOUT_FILENO, "standard output");
        (is_json ? write_json : write_text)(&out, &catalogue);
        error = out_close(&out);
    } else {
        error = nothing_matches(patterns[0]);
    }
    catalogue_free(&catalogue);
    return error;
}

const struct command list_command = {
    .name = "list",
    .summary = "List the events, and whether this machine and user can have them.",
    .details = "A KIND is hardware, timed, software, cache, pmu or tracepoint. A PATTERN is part "
               "of a name, or has the shell's wildcards. Tracepoints are listed only on request.",
    .operands = "[FLAGS] [KIND | PATTERN]...",
    .examples = "bareperf list\n"
                "bareperf list tracepoint\n"
                "bareperf list 'sched:*'",
    .flags = FLAG_GROUPS({flags, WHOLE}),
    .run = run,
};
