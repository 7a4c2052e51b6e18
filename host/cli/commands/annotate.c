#include "base/text.h"
#include "cli/analysis.h"
#include "cli/terminal.h"
#include "profile/functions.h"
#include "view/listing.h"
#include "view/tui/annotation_browser.h"
#include "view/tui/screen.h"

extern const struct command annotate_command;

struct annotate {
    struct analysis analysis;
    text_list functions;
    double least_percent;
    const char *source_folder, *output_path;
    enum x86_syntax syntax;
    bool shows_source, is_json, is_plain;

    struct row_table table;
    id_list rows;
};

#define AT(member) FLAG_AT(struct annotate, member)

static struct error *flag_syntax(void *syntax, const char *value)
{
    static const char *const names[] = {[SYNTAX_ATT] = "att", [SYNTAX_INTEL] = "intel"};
    size_t choice;
    TRY(flag_choice(value, names, COUNT_OF(names), &choice));
    *(enum x86_syntax *)syntax = (enum x86_syntax)choice;
    return NULL;
}

static const struct flag flags[] = {
    {'s', NULL, "NAMES", flag_names, AT(functions), NULL},
    {0, "percent-limit", "N", flag_real, AT(least_percent),
     "with no FUNCTION, print those with at least N% of the samples (5)"},
    {0, "source-dir", "DIR", flag_text, AT(source_folder),
     "where the sources are, if not where they were compiled"},
    {0, "no-source", NULL, flag_false, AT(shows_source), "show the code alone"},
    {'M', "disassembler-style", "att|intel", flag_syntax, AT(syntax),
     "the syntax of x86 code (att)"},
    FLAG_TEXT_OR_JSON(AT(is_json)),
    {0, "stdio|stdio2", NULL, flag_true, AT(is_plain), "print, even on a terminal"},
    {'o', "output", "FILE", flag_text, AT(output_path), "write to a file"},
    {0},
};

static struct error *parse(struct annotate *self, char **words)
{
    TRY(flags_parse(&annotate_command, self, words, &words));
    for (; *words; words++)
        vec_push(&self->functions, *words);
    /* As a filter, --symbol would make each function 100% of the event. */
    text_list *filtered = &self->analysis.filter.functions;
    vec_append(&self->functions, filtered->items, filtered->count);
    filtered->count = 0;
    return NULL;
}

/* "parse" also finds the compiler's clones, such as "parse.isra.0". */
static struct error *choose_named(struct annotate *self, const char *name)
{
    struct suggestion meant = {.typed = name};
    size_t earlier_count = self->rows.count;
    for (uint32_t id = 0; id < self->table.rows.count && self->table.rows.items[id].self.samples;
         id++) {
        const struct frame *frame = self->table.rows.items[id].frame;
        suggestion_offer(&meant, frame->name);
        if (function_answers_to(&self->analysis.profile, frame, name) ||
            (text_starts_with(frame->name, name) &&
             function_stem_length(frame->name) == strlen(name)))
            vec_push(&self->rows, id);
    }
    if (self->rows.count > earlier_count)
        return NULL;
    if (meant.best)
        return error_new("no sample fell in '%s'; did you mean '%s'?", name, meant.best);
    return error_new("no sample fell in '%s'; if it is inlined, annotate its caller", name);
}

static struct error *choose_rows(struct annotate *self)
{
    uint32_t event;
    TRY(analysis_event(&self->analysis, &event));
    if (event == NO_ID || !self->analysis.profile.events.items[event].total.samples)
        return error_new("there are no samples to annotate");
    query_run(&self->table, &self->analysis.profile,
              &(struct query){.event = event, .keys = {{KEY_DSO, KEY_SYMBOL}, 2}});
    vec_each(name, &self->functions)
        TRY(choose_named(self, *name));
    for (uint32_t id = 0; !self->functions.count && id < self->table.rows.count; id++) {
        struct total own = self->table.rows.items[id].self;
        double percent = percent_of(own.period, self->table.total.period);
        if (id == 0 || (own.samples && percent >= self->least_percent))
            vec_push(&self->rows, id);
    }
    return NULL;
}

static void annotate_row(struct annotate *self, uint32_t row, struct annotation *annotation)
{
    annotation_build(annotation, &self->table, self->table.rows.items[row].frame,
                     self->source_folder, self->syntax);
}

static struct error *print(struct annotate *self)
{
    struct out out;
    TRY(analysis_open_output(&self->analysis, self->output_path, &out));
    struct json json = {.out = &out};
    if (self->is_json) {
        json_begin_object(&json, NULL);
        json_string(&json, "event",
                    self->analysis.profile.events.items[self->table.query.event].about.name);
        json_begin_array(&json, "functions");
    }
    vec_each(row, &self->rows) {
        struct annotation annotation;
        annotate_row(self, *row, &annotation);
        out_repeat(&out, '\n', !self->is_json && row > self->rows.items);
        if (self->is_json)
            annotation_write_json(&annotation, &json);
        else
            annotation_write_text(&annotation, self->shows_source, terminal_has_colour(out.file),
                                  &out);
        annotation_free(&annotation);
    }
    if (self->is_json) {
        json_end_array(&json);
        json_end_object(&json);
        out_char(&out, '\n');
    }
    return out_close(&out);
}

/* Leaving one function opens the next that was named. With no name, there is only the hottest. */
static void browse(struct annotate *self)
{
    for (size_t i = 0; i < (self->functions.count ? self->rows.count : 1); i++) {
        struct annotation annotation;
        annotate_row(self, self->rows.items[i], &annotation);
        browse_annotation(&annotation, self->shows_source);
        annotation_free(&annotation);
    }
}

static struct error *annotate(struct annotate *self, char **words)
{
    TRY(parse(self, words));
    TRY(analysis_load(&self->analysis, (struct profile_options){
                                           .leaves_only = true,
                                           .with_inlines = self->analysis.filter.through.count != 0,
                                           .keeps_spots = true}));
    TRY(choose_rows(self));
    if (self->is_json || self->is_plain || self->output_path || !screen_open())
        return print(self);
    browse(self);
    screen_close();
    return NULL;
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct annotate self = {.least_percent = 5, .shows_source = true};
    struct error *error = annotate(&self, words);
    vec_free(&self.functions);
    vec_free(&self.rows);
    row_table_free(&self.table);
    analysis_free(&self.analysis);
    return error;
}

const struct command annotate_command = {
    .name = "annotate",
    .summary = "Show a function's source and code, with each line's share.",
    .operands = "[FLAGS] [FUNCTION...]",
    .examples = "bareperf annotate\n"
                "bareperf annotate -i firmware.data --elf firmware.elf fir_filter",
    .flags =
        FLAG_GROUPS({analysis_input_flags, AT(analysis)}, {flags, WHOLE},
                    {analysis_symbol_flags, AT(analysis)}, {analysis_filter_flags, AT(analysis)}),
    .run = run,
};
