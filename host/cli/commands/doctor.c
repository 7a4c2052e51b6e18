#include "base/json.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "record/run/checkup.h"
#include "view/footnotes.h"

#include <unistd.h>

extern const struct command doctor_command;

static void write_json(struct out *out)
{
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "checks");
    for (const struct check *check = checks; check->key; check++) {
        struct error *obstacle = check->run();
        json_break_line(&json);
        json_begin_object(&json, NULL);
        json_string(&json, "name", check->key);
        json_bool(&json, "available", !obstacle);
        if (obstacle)
            json_string(&json, "reason", obstacle->message);
        json_end_object(&json);
        error_free(obstacle);
    }
    json_end_array(&json);
    json_end_object(&json);
    out_char(out, '\n');
}

static void write_text(struct out *out)
{
    struct footnotes footnotes = {0};
    size_t width = terminal_width(out->file);
    out_text(out, "On this machine, can you:\n");
    for (const struct check *check = checks; check->key; check++) {
        struct error *obstacle = check->run();
        char *line = obstacle ? mem_format("%s [%zu]", check->ability,
                                           footnote_number(&footnotes, obstacle->message))
                              : mem_string(check->ability);
        out_text(out, obstacle ? "  no   " : "  yes  ");
        out_wrapped(out, line, strlen("  yes  "), width);
        free(line);
        error_free(obstacle);
    }
    footnotes_finish(&footnotes, out, width);
}

static const struct flag flags[] = {
    FLAG_TEXT_OR_JSON(WHOLE),
    {0},
};

static struct error *run(char **words, int *status)
{
    (void)status;
    bool is_json = false;
    TRY(flags_parse(&doctor_command, &is_json, words, NULL));
    struct out out;
    out_attach(&out, STDOUT_FILENO, "standard output");
    (is_json ? write_json : write_text)(&out);
    return out_close(&out);
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Say what this machine can record, and how to allow the rest.",
    .operands = "[FLAGS]",
    .examples = "bareperf doctor",
    .flags = FLAG_GROUPS({flags, WHOLE}),
    .run = run,
};
