#include "base/notice.h"
#include "cli/analysis.h"
#include "cli/board.h"
#include "cli/measure_flags.h"
#include "cli/terminal.h"
#include "profile/window.h"
#include "record/clock.h"
#include "record/sources.h"
#include "view/tui/report_browser.h"

#include <math.h>

extern const struct command top_command;

enum {
    /* The longest that a key waits to be seen. */
    STEP_MS = 20,
    /* Lower than record's, since this goes on for long and often covers every CPU. */
    DEFAULT_FREQUENCY = 997,
    PRINTED_ROWS = 20,
    MOST_BATCHES = 100000,
};

struct top {
    struct sink sink;         /* first, so that its callback can find the rest */
    struct analysis analysis; /* holds the symbol flags, and is never loaded */
    struct measure_options options;
    struct link_options link;
    struct report_style style;
    double delay_s, window_s;
    bool is_plain;

    struct live_source *source;
    struct window *window;
    struct profile profiles[2], *profile; /* the browser needs the old one while it changes over */
    struct report_browser browser;
    uint64_t due_ms;
    bool is_due, is_over, has_warned;
    const char *advice; /* if the last table to be printed was empty */
    struct error *failure;
};

#define AT(member) FLAG_AT(struct top, member)

static const struct flag flags[] = {
    {0, "delay", "SECONDS", flag_real, AT(delay_s), "the time between updates (1)"},
    {0, "window", "SECONDS", flag_real, AT(window_s), "how long a sample stays in the table (10)"},
    {0, "sort", "KEYS", flag_sort_keys, AT(style.keys), "what makes a row, as in report",
     CHOICES(sort_key_names)},
    {0, "children", NULL, flag_true, AT(style.shows_children),
     "rank rows by their inclusive cost; needs -g"},
    {0, "no-children", NULL, flag_false, AT(style.shows_children), NULL},
    {0, "stdio", NULL, flag_true, AT(is_plain), "print each table, even on a terminal"},
    {0, "rows", "N", flag_number, AT(style.most_rows), "at most N rows (20 when printing)"},
    {0},
};

static struct error *parse(struct top *self, char **words)
{
    TRY(flags_parse(&top_command, self, words, NULL));
    if (self->delay_s < 0.01 || self->delay_s > 86400)
        return error_usage("--delay must be from 0.01 seconds to a day");
    self->style.tree_kind = self->style.shows_children ? TREE_CALLEES : TREE_SELF_CALLERS;
    bool is_board = link_is_chosen(&self->link);
    if (!self->style.keys.count)
        self->style.keys = is_board ? (struct sort_keys){{KEY_COMM, KEY_SYMBOL}, 2}
                                    : (struct sort_keys){{KEY_COMM, KEY_DSO, KEY_SYMBOL}, 3};
    if ((self->link.gdb || self->link.openocd) && self->analysis.symbols.elf_paths.count)
        self->link.elf_path = self->analysis.symbols.elf_paths.items[0];
    self->link.ignores_build_id = is_board && self->analysis.symbols.ignores_build_id;
    if (is_board)
        return board_check(&self->options, NULL);
    struct measure_options *options = &self->options;
    measure_default_to_all(options);
    TRY(measure_check(options, NULL));
    if (options->call_graph == CALL_GRAPH_DWARF)
        options->call_graph = CALL_GRAPH_UNWOUND;
    if (!options->period && !options->frequency && !options->events.count)
        options->frequency = DEFAULT_FREQUENCY;
    return NULL;
}

static void fail(struct top *self, struct error *error)
{
    self->failure = error_first(self->failure, error);
    self->is_over |= self->failure != NULL;
}

static void take_sample(struct sink *sink, const struct sample *sample)
{
    struct top *self = (struct top *)sink;
    if (self->window && !self->failure && !report_browser_is_held(&self->browser))
        fail(self, window_add(self->window, sample));
}

/* This also runs under dialogs and annotations, so that no buffer fills while the user reads. */
static enum chore_result gather(void *owner)
{
    struct top *self = owner;
    if (self->is_over)
        return CHORE_ENDED;
    if (!self->source->step(self->source, STEP_MS))
        self->is_over = true;
    uint64_t now_ms = record_clock_ms();
    bool is_time = now_ms >= self->due_ms;
    if (is_time) {
        self->due_ms = now_ms + (uint64_t)(self->delay_s * 1000);
        self->is_due = true;
        if (!report_browser_is_held(&self->browser))
            window_advance(self->window);
    }
    return self->is_over ? CHORE_ENDED : is_time ? CHORE_WANTS_DRAWING : CHORE_GOES_ON;
}

static void update_profile(struct top *self)
{
    self->profile = &self->profiles[self->profile == self->profiles];
    profile_free(self->profile);
    fail(self, window_profile(self->window, self->profile));
    /* Once, and not on the evidence of the first few samples. */
    uint64_t samples = self->profile->quality.samples;
    if (!self->has_warned && (samples >= 100 || (samples && self->is_over))) {
        profile_warn(self->profile);
        self->has_warned = true;
    }
    self->is_due = false;
}

static void explain_emptiness(struct top *self)
{
    if (self->advice)
        notice_note("no samples: %s", self->advice);
    self->advice = NULL;
}

static struct error *print(struct top *self)
{
    update_profile(self);
    self->advice = self->profile->quality.samples ? NULL : self->source->advice(self->source);
    if (self->advice)
        return NULL;
    struct out out;
    TRY(out_open(&out, NULL));
    struct report_style style = self->style;
    style.most_rows = style.most_rows ? style.most_rows : PRINTED_ROWS;
    style.width = terminal_width(out.file);
    style.has_colour = terminal_has_colour(out.file);
    report_write_text(&out, self->profile, &style);
    out_char(&out, '\n');
    return out_close(&out);
}

static char *describe_scope(const struct top *self)
{
    const struct measure_options *options = &self->options;
    struct out title = {0};
    if (link_is_chosen(&self->link)) {
        out_text(&title, self->source->recording->name);
    } else if (options->is_system_wide && !options->cpus.count) {
        out_text(&title, "The whole system");
    } else {
        vec_each(pid, &options->pids)
            out_format(&title, "%sprocess %u", title.size ? ", " : "", *pid);
        vec_each(name, &options->choice.names)
            out_format(&title, "%s%s", title.size ? ", " : "", *name);
        if (options->choice.user)
            out_format(&title, "%suser %s", title.size ? ", " : "", options->choice.user);
        if (options->choice.cgroup)
            out_format(&title, "%scgroup %s", title.size ? ", " : "", options->choice.cgroup);
        if (options->choice.has_children)
            out_text(&title, ", with children");
        vec_each(tid, &options->tids)
            out_format(&title, "%sthread %u", title.size ? ", " : "", *tid);
        vec_each(cpu, &options->cpus)
            out_format(&title, "%sCPU %u", title.size ? ", " : "", *cpu);
    }
    char *text = mem_format("%s: the last %g s", out_string(&title), self->window_s);
    out_abandon(&title);
    return text;
}

static void browse(struct top *self)
{
    char *title = describe_scope(self);
    struct report_browser *browser = &self->browser;
    *browser = (struct report_browser){.title = title,
                                       .style = self->style,
                                       .warnings = &self->analysis.warnings,
                                       .is_live = true};
    screen_set_chore(gather, self);
    self->is_due = true;
    for (int key = INPUT_NONE; key != 'q'; key = report_browser_step(browser)) {
        if (key == 'z')
            window_clear(self->window);
        if (key == 'z' || (self->is_due && !report_browser_is_held(browser))) {
            browser->advice = self->profile ? self->source->advice(self->source) : NULL;
            update_profile(self);
            report_browser_show(browser, self->profile);
        }
    }
    report_browser_free(browser);
    screen_close();
    free(title);
}

static void follow(struct top *self)
{
    double batch_count = MIN(MAX(round(self->window_s / self->delay_s), 1), MOST_BATCHES);
    self->window_s = batch_count * self->delay_s;
    /* Reading debug information can take long enough for the rings to fill. */
    bool by_line = sort_keys_have(&self->style.keys, KEY_SRCLINE);
    struct profile_options options = {
        .with_inlines = by_line, .with_lines = by_line, .keeps_spots = true};
    /* One more batch is being filled. */
    self->window = window_new(self->source->recording, &self->analysis.symbols, &options,
                              (size_t)batch_count + 1);
    self->due_ms = record_clock_ms() + (uint64_t)(self->delay_s * 1000);
    if (!self->is_plain && screen_open()) {
        browse(self);
    } else {
        while (gather(self) != CHORE_ENDED) {
            if (self->is_due)
                fail(self, print(self));
            explain_emptiness(self);
        }
    }
    /* When the process or the time ends, the last table stays on the terminal. */
    if (self->is_over && !self->failure)
        fail(self, print(self));
    profile_free(&self->profiles[0]);
    profile_free(&self->profiles[1]);
    window_free(self->window);
    self->window = NULL; /* the source's last samples are yet to come */
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct top self = {.sink.sample = take_sample,
                       .style = {.event = NO_ID, .least_branch_percent = 0.5},
                       .delay_s = 1,
                       .window_s = 10};
    notice_keep_warnings(&self.analysis.warnings);
    struct error *error = parse(&self, words);
    if (!error)
        error = source_open(&(struct source_setup){&self.options, &self.sink, .is_watched = true},
                            &self.link, &self.source);
    if (!error) {
        follow(&self);
        error = error_first(self.failure, self.source->finish(self.source, &(int){0}));
    }
    if (!error)
        explain_emptiness(&self);
    measure_options_free(&self.options);
    analysis_free(&self.analysis);
    return error;
}

const struct command top_command = {
    .name = "top",
    .summary = "Show a live profile of a process, the system or a board.",
    .operands = "[FLAGS]",
    .examples = "bareperf top\n"
                "bareperf top -g -P 1234\n"
                "bareperf top --serial /dev/ttyUSB0 --elf firmware.elf",
    .flags = FLAG_GROUPS({measure_scope_flags, AT(options)}, {measure_event_flags, AT(options)},
                         {measure_sampling_flags, AT(options)}, {board_console_flags, AT(link)},
                         {board_debugger_flags, AT(link)}, {flags, WHOLE},
                         {analysis_symbol_flags, AT(analysis)}),
    .run = run,
};
