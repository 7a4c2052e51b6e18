#include "view/diff.h"
#include "base/notice.h"
#include "base/text.h"
#include "cli/analysis.h"
#include "cli/page_flags.h"
#include "cli/terminal.h"
#include "profile/likeness.h"
#include "profile/limit.h"
#include "view/latency/view.h"

extern const struct command diff_command;

enum {
    NOISY_ROWS_SHOWN = 10
};

enum diff_format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_SVG, /* from here on, with flame graphs */
    FORMAT_HTML,
};

struct differ {
    struct analysis common; /* holds the flags, and is never loaded */
    text_list listings;
    struct diff_options options;
    size_t format;
    double limit, span_limit; /* negative for none */
    bool shows_all;
    const char *output_path;
    html_flags repeated_flags;
    text_list notes;
    size_t side_warnings[3]; /* as in struct html_diff */

    struct analysis sides[2];
    struct diff diff; /* unless only spans can be compared */
    struct span_diff spans;
};

static const char *const formats[] = {"text", "json", "svg", "html"};

static struct error *flag_format(void *target, const char *value)
{
    return flag_choice(value, formats, COUNT_OF(formats), target);
}

static struct error *flag_percent(void *target, const char *value)
{
    char *number = mem_string(value);
    number[strlen(number) - text_ends_with(number, "%")] = '\0';
    struct error *error = flag_real(target, number);
    free(number);
    return error;
}

#define AT(member) FLAG_AT(struct differ, member)

static const struct flag flags[] = {
    {'s', "sort", "KEYS", flag_sort_keys, AT(options.keys),
     "what makes a row, as in report (symbol)", CHOICES(sort_key_names)},
    {0, "children", NULL, flag_true, AT(options.is_inclusive), "compare inclusive costs"},
    {0, "no-children", NULL, flag_false, AT(options.is_inclusive), NULL},
    {0, "absolute", NULL, flag_true, AT(options.is_absolute),
     "compare costs, not shares: for two runs that did the same work"},
    {0, "fail-above", "PERCENT", flag_percent, AT(limit),
     "exit with 1 if a row rises beyond noise, and by more than this part of the total"},
    {0, "fail-slower", "PERCENT", flag_percent, AT(span_limit),
     "exit with 1 if a span's median or 99th percentile rises beyond noise, and by more than this"},
    {0, "all", NULL, flag_true, AT(shows_all), "list every row that is within noise"},
    {0, "format", "text|json|svg|html", flag_format, AT(format),
     "svg is a flame graph of each side, and html a page with those and the rows (text)",
     CHOICES(formats)},
    {'o', "output", "FILE", flag_text, AT(output_path), "write to a file"},
    {0, "stdio", NULL, flag_ignored, NOWHERE, NULL},
    {0, "symbols", "FILE", flag_each_text, AT(listings), NULL},
    {0},
};

static struct error *parse(struct differ *self, char **words)
{
    self->repeated_flags =
        page_flags(&diff_command, words, (const char *[]){"format", "output", "sort", NULL});
    TRY(flags_parse(&diff_command, self, words, &words));
    if (words[0] && (!words[1] || words[2]))
        return error_usage("diff compares two recordings; see 'bareperf diff --help'");
    if (self->common.symbols.elf_paths.count > 2 || self->listings.count > 2)
        return error_usage("give --elf or --symbols once for both recordings, or once for each");
    vec_push(&self->common.paths, words[0] ? words[0] : "perf.data.old");
    vec_push(&self->common.paths, words[0] ? words[1] : "perf.data");
    vec_each(path, &self->common.paths)
        vec_push(&self->repeated_flags, (struct html_flag){.value = *path});
    if (self->format == FORMAT_HTML) {
        notice_keep_warnings(&self->common.warnings);
        notice_keep_notes(&self->notes);
    }
    return NULL;
}

static struct error *open_side(struct differ *self, size_t index)
{
    struct analysis *analysis = &self->sides[index];
    const text_list *programs = &self->common.symbols.elf_paths;
    vec_push(&analysis->paths, self->common.paths.items[index]);
    analysis->symbols = self->common.symbols;
    analysis->symbols.elf_paths = (text_list){0};
    if (programs->count)
        vec_push(&analysis->symbols.elf_paths, programs->items[index % programs->count]);
    if (self->listings.count)
        analysis->symbols.listing_path = self->listings.items[index % self->listings.count];
    analysis->omits_inlines = self->common.omits_inlines;
    analysis->weighs_values = self->common.weighs_values;
    return analysis_open(analysis);
}

/* The recording's own name for an event, which may have other modifiers; or else `wanted`. */
static const char *event_like(const struct recording *recording, const char *wanted)
{
    size_t length = event_stem_length(wanted);
    const char *like = NULL;
    vec_each(event, &recording->events) {
        if (text_equals(event->name, wanted))
            return wanted;
        if (!like && event_stem_length(event->name) == length &&
            strncmp(event->name, wanted, length) == 0)
            like = event->name;
    }
    return like ? like : wanted;
}

static bool has_samples(const struct diff_side *side)
{
    /* That a heap has nothing live is a result like any other. */
    return diff_side_is_heap(side) ||
           (side->event != NO_ID && side->profile->events.items[side->event].total.period);
}

/* The later recording is asked for the event that the earlier one gave. */
static struct error *load_side(struct differ *self, size_t index, struct diff_side *side)
{
    struct analysis *analysis = &self->sides[index];
    *side = (struct diff_side){.profile = &analysis->profile, .name = analysis->paths.items[0]};

    bool by_line = sort_keys_have(&self->options.keys, KEY_SRCLINE);
    bool needs_stacks = self->options.is_inclusive || self->format >= FORMAT_SVG;
    if (self->common.event_name)
        analysis->event_name =
            event_like(analysis->sources.items->recording, self->common.event_name);
    analysis->filter = self->common.filter;
    struct error *error =
        analysis_load(analysis, (struct profile_options){.leaves_only = !needs_stacks,
                                                         .with_inlines = needs_stacks || by_line,
                                                         .with_lines = by_line});
    if (!error)
        error = span_diff_read(&self->spans, index, &analysis->sources, &analysis->filter);
    analysis->filter = (struct filter){0};
    TRY(error_within(error, "%s", side->name));
    TRY(analysis_event(analysis, &side->event));
    if (has_samples(side))
        self->common.event_name = analysis->profile.events.items[side->event].about.name;
    return NULL;
}

static struct error *compare_samples(struct differ *self, struct diff_side before,
                                     struct diff_side after)
{
    if (!has_samples(&before) || !has_samples(&after)) {
        const char *name = has_samples(&before) ? after.name : before.name;
        if (!self->spans.rows.count || self->limit >= 0 || self->format > FORMAT_JSON)
            return error_new("%s: there are no samples to compare", name);
        notice_note("%s has no samples, so only spans are compared", name);
        return NULL;
    }
    likeness_warn(&before, &after);
    struct diff_options shown = self->options;
    if (self->format >= FORMAT_SVG)
        shown.keys = (struct sort_keys){{KEY_SYMBOL}, 1}; /* a box is a function */
    diff_build(&self->diff, before, after, &shown);
    return NULL;
}

static void write_json(const struct differ *self, struct out *out)
{
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    if (self->diff.before.profile)
        diff_write_json_members(&self->diff, &json);
    if (self->spans.rows.count)
        span_diff_write_json(&json, "spans", &self->spans);
    json_end_object(&json);
    out_char(out, '\n');
}

static void write_text(const struct differ *self, struct out *out)
{
    bool has_colour = terminal_has_colour(out->file);
    if (self->diff.before.profile)
        diff_write_text(&self->diff, self->shows_all ? SIZE_MAX : NOISY_ROWS_SHOWN, has_colour,
                        out);
    if (self->diff.before.profile && self->spans.rows.count)
        out_char(out, '\n');
    span_diff_write_text(out, &self->spans, has_colour);
}

static struct error *print(const struct differ *self)
{
    struct out out;
    TRY(analysis_check_output(&self->sides[0], self->output_path));
    TRY(analysis_open_output(&self->sides[1], self->output_path, &out));
    if (self->format == FORMAT_SVG)
        diff_write_svg(&self->diff, &out);
    else if (self->format == FORMAT_HTML)
        html_write_diff(&(struct html_diff){&self->diff, &self->spans, &self->repeated_flags,
                                            &self->notes, &self->common.warnings,
                                            self->side_warnings},
                        &out);
    else if (self->format == FORMAT_JSON)
        write_json(self, &out);
    else
        write_text(self, &out);
    return out_close(&out);
}

static struct error *compare(struct differ *self, char **words)
{
    TRY(parse(self, words));
    struct diff_side before;
    struct diff_side after;
    TRY(open_side(self, 0));
    TRY(open_side(self, 1));
    recordings_agree_on_first_names(self->sides[0].sources.items->recording,
                                    self->sides[1].sources.items->recording);
    self->side_warnings[0] = self->common.warnings.count;
    TRY(load_side(self, 0, &before));
    self->side_warnings[1] = self->common.warnings.count;
    TRY(load_side(self, 1, &after));
    self->side_warnings[2] = self->common.warnings.count;
    span_diff_compare(&self->spans);
    TRY(compare_samples(self, before, after));
    TRY(print(self));
    if (self->span_limit >= 0)
        TRY(span_diff_check(&self->spans, self->span_limit));
    return self->limit < 0 ? NULL : limit_check(before, after, self->options, self->limit);
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct differ self = {.options.keys = {{KEY_SYMBOL}, 1}, .limit = -1, .span_limit = -1};
    struct error *error = compare(&self, words);
    diff_free(&self.diff);
    span_diff_free(&self.spans);
    analysis_free(&self.sides[1]);
    analysis_free(&self.sides[0]);
    analysis_free(&self.common);
    vec_free(&self.listings);
    vec_free(&self.repeated_flags);
    notice_free_kept(&self.notes);
    return error;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "Compare two recordings, and tell change from noise.",
    .operands = "[FLAGS] [BEFORE AFTER]",
    .examples = "bareperf diff old.data new.data --fail-above 5\n"
                "bareperf diff old.data new.data --elf old.elf --elf new.elf\n"
                "bareperf diff old.data new.data --format html -o change.html",
    .flags = FLAG_GROUPS({flags, WHOLE}, {analysis_symbol_flags, AT(common)},
                         {analysis_filter_flags, AT(common)}),
    .run = run,
};
