#include "base/text.h"
#include "cli/analysis.h"
#include "cli/c2c.h"
#include "cli/terminal.h"
#include "read/stitch.h"
#include "view/c2c/view.h"

enum {
    WIDEST_TEXT = 100
};

struct request {
    struct analysis analysis;
    struct c2c_options options;
    struct c2c_style style;
    unsigned node_flags;
    bool is_json, stitches_lbr;
    const char *output_path;
};

static const char *const metric_names[] = {[METRIC_TOTAL_HITM] = "tot",
                                           [METRIC_LOCAL_HITM] = "lcl",
                                           [METRIC_REMOTE_HITM] = "rmt",
                                           [METRIC_PEER] = "peer"};

static struct error *flag_metric(void *target, const char *value)
{
    size_t choice;
    TRY(flag_choice(value, metric_names, COUNT_OF(metric_names), &choice));
    *(enum c2c_metric *)target = (enum c2c_metric)choice;
    return NULL;
}

static const char *const row_key_names[] = {"pid", "tid", "iaddr", "dso", "offset"};

static struct error *flag_row_keys(void *target, const char *value)
{
    static const unsigned keys[] = {ROW_BY_PID, ROW_BY_TID, ROW_BY_CODE, ROW_BY_OBJECT, 0};
    text_list words = {0};
    struct error *error = flag_names(&words, value);
    *(unsigned *)target = 0;
    for (size_t i = 0, choice; !error && i < words.count; i++) {
        error = flag_choice(words.items[i], row_key_names, COUNT_OF(row_key_names), &choice);
        *(unsigned *)target |= error ? 0 : keys[choice];
    }
    vec_free(&words);
    return error;
}

/* perf's other words choose among layouts that a list of whole chains does not have. */
static struct error *flag_chains(void *target, const char *value)
{
    *(bool *)target = !value || !text_starts_with(value, "none");
    return NULL;
}

#define AT(member) FLAG_AT(struct request, member)

static const struct flag flags[] = {
    {0, "stdio", NULL, flag_true, AT(style.shows_tables),
     "print the answer and then the full tables"},
    {0, "stats", NULL, flag_true, AT(options.omits_lines), "print only the totals"},
    FLAG_TEXT_OR_JSON(AT(is_json)),
    {'o', "output", "FILE", flag_text, AT(output_path), "write to a file"},
    {'d', "display", "METRIC", flag_metric, AT(options.metric),
     "what ranks hardware samples: tot, lcl or rmt HITMs, or peer (tot; peer on AArch64)",
     CHOICES(metric_names)},
    {'c', "coalesce", "KEYS", flag_row_keys, AT(options.row_keys),
     "what makes a row, besides its offset: pid, tid, iaddr, dso (iaddr)", CHOICES(row_key_names)},
    {'N', "node-info", NULL, flag_count, AT(node_flags),
     "each NUMA node's share of a row; -NN lists its CPUs"},
    {0, "show-all", NULL, flag_true, AT(options.shows_all), "also the lines with a tiny share"},
    {0, "full-symbols", NULL, flag_true, AT(style.shows_full_names),
     "do not cut names at 30 columns"},
    {0, "no-source", NULL, flag_true, AT(options.omits_source), "look up no source lines"},
    {'g', "call-graph", "[none]", flag_chains, AT(options.with_chains),
     "show call chains, as is done if the recording has them; or not"},
    {0, "stitch-lbr", NULL, flag_true, AT(stitches_lbr),
     "lengthen LBR call stacks with the thread's previous sample"},
    {'f', "force", NULL, flag_ignored, NOWHERE, "accepted as in perf; anyone's file can be read"},
    {0},
};

static struct error *parse(struct request *request, char **words)
{
    TRY(flags_parse(&c2c_report_command, request, words, NULL));
    if (request->analysis.paths.count > 1)
        return error_usage("c2c report reads one recording, since addresses differ between runs");
    request->style.node_detail = MIN(request->node_flags, NODES_WITH_CPUS);
    return NULL;
}

static struct error *show(struct request *request, const struct c2c_report *report)
{
    if (!request->is_json && !request->style.shows_tables && !request->output_path &&
        c2c_browse(report, &request->style))
        return NULL;
    struct out out;
    TRY(analysis_open_output(&request->analysis, request->output_path, &out));
    request->style.width = MIN(terminal_width(out.file), WIDEST_TEXT);
    request->style.has_colour = terminal_has_colour(out.file);
    if (request->is_json) {
        c2c_write_json(&(struct json){.out = &out}, NULL, report);
        out_char(&out, '\n');
    } else {
        c2c_write_text(&out, report, &request->style);
    }
    return out_close(&out);
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct request request = {.options = C2C_DEFAULT_OPTIONS};
    request.options.with_chains = true;
    struct c2c_report report = {0};
    struct error *error = parse(&request, words);
    if (!error)
        error = analysis_open(&request.analysis);
    if (!error && request.stitches_lbr)
        error = recording_stitch_calls(request.analysis.sources.items->recording);
    if (!error)
        error = c2c_report_build(&report, request.analysis.sources.items, &request.options);
    if (!error)
        error = show(&request, &report);
    c2c_report_free(&report);
    analysis_free(&request.analysis);
    return error;
}

const struct command c2c_report_command = {
    .name = "c2c report",
    .summary = "Show the contended cache lines: whether the sharing is false or true, and which "
               "fields to separate. On a terminal, this opens a browser.",
    .operands = "[FLAGS]",
    .examples = "bareperf c2c report | less\n"
                "bareperf c2c report --stdio -c pid,tid,iaddr -NN\n"
                "bareperf c2c report -i perf.data --format json",
    .flags = FLAG_GROUPS({analysis_input_flags, AT(analysis)}, {flags, WHOLE},
                         {analysis_symbol_flags, AT(analysis)}),
    .run = run,
};
