#include "base/json.h"
#include "base/text.h"
#include "cli/flags.h"
#include "record/run/catalogue.h"
#include "view/footnotes.h"

#include <unistd.h>

extern const struct command list_command;

enum {
    NAME_WIDTH = 26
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
    vec_each(entry, &catalogue->entries) {
        out_text(out, "  ");
        out_inert_column(out, entry->name, MAX(inert_width(entry->name), NAME_WIDTH));
        out_format(out, " [%s]", entry->kind);
        if (entry->reason)
            out_format(out, "  unavailable [%zu]", footnote_number(&footnotes, entry->reason));
        for (size_t i = 0; i < entry->alias_count; i++)
            out_format(out, "%s%s", i ? ", " : "  also ", entry->aliases[i]);
        out_char(out, '\n');
    }
    footnotes_finish(&footnotes, out);
}

static struct error *run(char **words, int *status)
{
    (void)status;
    bool is_json = false;
    flag_list flags = {0};
    flags_add(&flags, {0, "format", "FORMAT", flag_is_json, &is_json, "text or json"});
    char **patterns;
    TRY(flags_parse(&list_command, &flags, words, &patterns));

    struct catalogue catalogue = {0};
    catalogue_build(&catalogue, patterns);
    struct error *error = NULL;
    if (catalogue.entries.count) {
        struct out out;
        out_attach(&out, STDOUT_FILENO, "standard output");
        (is_json ? write_json : write_text)(&out, &catalogue);
        error = out_close(&out);
    } else {
        error = error_new("no event matches '%s'", patterns[0]);
    }
    catalogue_free(&catalogue);
    return error;
}

const struct command list_command = {
    .name = "list",
    .summary = "list the events, and whether this machine and user can have them",
    .operands = "[FLAGS] [KIND | PATTERN]...",
    .examples = "bareperf list\n"
                "bareperf list tracepoint\n"
                "bareperf list 'sched:*'",
    .run = run,
};
