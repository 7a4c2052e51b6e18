#include "view/report.h"
#include "base/notice.h"
#include "cli/analysis.h"
#include "cli/layout_flags.h"
#include "cli/terminal.h"
#include "view/tui/report_browser.h"

#include <unistd.h>

extern const struct command report_command;

enum tree_choice {
    TREE_BY_DEFAULT,
    TREE_NONE,
    TREE_DOWN,
    TREE_UP,
};

struct report {
    struct analysis analysis;
    struct report_style style;
    enum tree_choice tree;
    bool is_json, is_plain;
    const char *output_path;
};

static struct error *flag_callers(void *target, const char *value)
{
    (void)value;
    *(enum tree_choice *)target = TREE_UP;
    return NULL;
}

static struct error *flag_callees(void *target, const char *value)
{
    (void)value;
    *(enum tree_choice *)target = TREE_DOWN;
    return NULL;
}

static const char *const graph_words[] = {"graph", "none", "caller", "callee", "folded"};

/* perf's words name the end that a tree starts from, not what it lists. */
static struct error *set_graph_word(struct report *report, const char *word)
{
    if (word[0] >= '0' && word[0] <= '9')
        return flag_real(&report->style.least_branch_percent, word);
    if (layout_take_graph_word(&report->style, word))
        return NULL;
    static const enum tree_choice choices[] = {TREE_BY_DEFAULT, TREE_NONE, TREE_DOWN, TREE_UP,
                                               TREE_BY_DEFAULT};
    size_t index;
    TRY(flag_choice(word, graph_words, COUNT_OF(graph_words), &index));
    if (choices[index] != TREE_BY_DEFAULT)
        report->tree = choices[index];
    return NULL;
}

static struct error *flag_graph(void *target, const char *value)
{
    text_list words = {0};
    struct error *error = value ? flag_names(&words, value) : NULL;
    for (size_t i = 0; !error && i < words.count; i++)
        error = set_graph_word(target, words.items[i]);
    vec_free(&words);
    return error;
}

#define AT(member) FLAG_AT(struct report, member)

static const struct flag flags[] = {
    {'s', "sort", "KEYS", flag_sort_keys, AT(style.keys),
     "what makes a row: comm, pid, tid, cpu, section, dso, symbol, srcline (comm,dso,symbol)",
     CHOICES(sort_key_names)},
    {0, "no-children", NULL, flag_false, AT(style.shows_children),
     "rank rows by their own samples, and show their callers"},
    {0, "children", NULL, flag_true, AT(style.shows_children), NULL},
    {0, "callers", NULL, flag_callers, AT(tree), "under each row, what calls it"},
    {0, "callees", NULL, flag_callees, AT(tree), "under each row, what it calls"},
    {'g', "call-graph", "[HOW]", flag_graph, WHOLE,
     "none; the least percentage of a branch (0.5); perf's orders, caller and callee; "
     "or folded, perhaps with count or period",
     CHOICES(graph_words)},
    {0, "percent-limit", "N", flag_real, AT(style.least_row_percent), "leave out rows under N%"},
    {0, "rows", "N", flag_number, AT(style.most_rows), "at most N rows for each event"},
    FLAG_TEXT_OR_JSON(AT(is_json)),
    {0, "stdio", NULL, flag_true, AT(is_plain), "print, even on a terminal"},
    {'o', "output", "FILE", flag_text, AT(output_path), "write to a file"},
    {'n', "show-nr-samples", NULL, flag_ignored, NOWHERE, NULL},
    {'f', "force", NULL, flag_ignored, NOWHERE, NULL},
    {0},
};

static struct error *parse(struct report *report, char **words)
{
    struct report_style *style = &report->style;
    TRY(flags_parse(&report_command, report, words, NULL));
    if (report->is_json && layout_is_chosen(style))
        return error_usage("-F, -t, -q, --header and -g folded shape text, so not --format json");
    if (style->chain_value != CHAIN_PERCENT && !style->is_folded)
        return error_usage("-g: count and period are for folded chains, as in -g folded,count");
    report->is_plain |= layout_is_chosen(style);
    layout_apply_fields(style);

    style->shows_trees =
        report->tree == TREE_BY_DEFAULT ? !report->is_json : report->tree != TREE_NONE;
    bool goes_down =
        report->tree == TREE_BY_DEFAULT ? style->shows_children : report->tree == TREE_DOWN;
    style->tree_kind = goes_down               ? TREE_CALLEES
                       : style->shows_children ? TREE_CALLERS
                                               : TREE_SELF_CALLERS;
    return NULL;
}

/* A column that would hold one value throughout only takes room from the names. */
static struct sort_keys default_keys(const struct report *report)
{
    const struct profile *profile = &report->analysis.profile;
    bool is_firmware = !report->is_json;
    vec_each(object, &profile->objects)
        is_firmware &= object->kind == OBJECT_FIRMWARE || object->source == NO_ID;
    return is_firmware ? (struct sort_keys){{KEY_COMM, KEY_SYMBOL}, 2}
                       : (struct sort_keys){{KEY_COMM, KEY_DSO, KEY_SYMBOL}, 3};
}

static bool may_browse(const struct report *report)
{
    return !report->is_plain && !report->is_json && !report->output_path && isatty(STDOUT_FILENO);
}

static struct error *load(struct report *report)
{
    struct report_style *style = &report->style;
    bool by_line = sort_keys_have(&style->keys, KEY_SRCLINE);
    /* JSON always gives each row's inclusive period. */
    bool needs_stacks = style->shows_children || style->shows_trees || report->is_json;
    bool shows_functions = !style->keys.count || sort_keys_have(&style->keys, KEY_SYMBOL);
    notice_keep_warnings(&report->analysis.warnings);
    TRY(analysis_load(&report->analysis,
                      (struct profile_options){
                          .leaves_only = !needs_stacks,
                          .with_inlines = by_line || style->shows_trees ||
                                          (style->shows_children && shows_functions) ||
                                          report->analysis.filter.functions.count ||
                                          report->analysis.filter.through.count,
                          .with_lines = by_line,
                          .keeps_spots = may_browse(report),
                      }));
    if (!style->keys.count)
        style->keys = default_keys(report);
    return report->analysis.event_name ? analysis_event(&report->analysis, &style->event) : NULL;
}

static struct error *print(struct report *report)
{
    struct out out;
    TRY(analysis_open_output(&report->analysis, report->output_path, &out));
    report->style.width = terminal_width(out.file);
    report->style.has_colour = terminal_has_colour(out.file);
    (report->is_json ? report_write_json : report_write_text)(&out, &report->analysis.profile,
                                                              &report->style);
    return out_close(&out);
}

static struct error *show(struct report *report)
{
    const struct analysis *analysis = &report->analysis;
    /* Counts and task switches alone have no rows to browse. */
    if (!may_browse(report) || !analysis->profile.quality.samples || !screen_open())
        return print(report);
    browse_report(analysis->paths.items[0], &analysis->profile, &report->style,
                  &analysis->warnings);
    screen_close();
    return NULL;
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct report report = {
        .style = {.event = NO_ID, .shows_children = true, .least_branch_percent = 0.5}};
    struct error *error = parse(&report, words);
    if (!error)
        error = load(&report);
    if (!error)
        error = show(&report);
    analysis_free(&report.analysis);
    return error;
}

const struct command report_command = {
    .name = "report",
    .summary = "Show where the time goes, by function, task or line.",
    .operands = "[FLAGS]",
    .examples = "bareperf report\n"
                "bareperf report -i firmware.data --elf firmware.elf --no-children\n"
                "bareperf report --sort srcline -g none --format json",
    .flags =
        FLAG_GROUPS({analysis_input_flags, AT(analysis)}, {flags, WHOLE},
                    {report_layout_flags, AT(style)}, {analysis_depth_flags, AT(analysis)},
                    {analysis_symbol_flags, AT(analysis)}, {analysis_filter_flags, AT(analysis)}),
    .run = run,
};
