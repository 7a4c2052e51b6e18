#include "base/notice.h"
#include "base/text.h"
#include "cli/analysis.h"
#include "cli/terminal.h"
#include "profile/timing/gate.h"
#include "view/latency/view.h"
#include "view/latency/words.h"

#include <inttypes.h>
#include <unistd.h>

extern const struct command latency_command;

enum {
    USUAL_ROWS = 20,
    MOST_WORST = 100,
};

#define UNSET UINT64_MAX

struct request {
    struct analysis analysis;
    uint64_t rows, worst;
    VEC(struct gate) gates;
    bool is_json, is_plain;
    const char *output_path;

    struct names words;
    struct timing timing;
};

/* Moves past "WORD:". */
static bool take_prefix(const char **text, const char *word)
{
    if (!text_starts_with(*text, word) || (*text)[strlen(word)] != ':')
        return false;
    *text += strlen(word) + 1;
    return true;
}

static struct error *flag_gate(void *target, const char *value)
{
    struct request *request = target;
    const char *name = value, *equals = strrchr(value, '=');
    struct gate gate = {.kind = 0, .percentile = 100};
    while (gate.kind < TABLE_COUNT && !take_prefix(&name, gate_kind_names[gate.kind]))
        gate.kind++;
    if (!equals || equals <= name)
        return error_usage("'%s' is not NAME=TIME, such as 'control step=2ms'", value);
    const char *limit = equals + 1;
    if (take_prefix(&limit, "p50"))
        gate.percentile = 50;
    else if (take_prefix(&limit, "p99"))
        gate.percentile = 99;
    else if (!take_prefix(&limit, "max") && strchr(limit, ':'))
        return error_usage("in '%s', only p50:, p99: or max: may come before the time", value);
    TRY(analysis_read_duration(limit, &gate.limit));
    gate.name = names_add_bytes(&request->words, name, (size_t)(equals - name));
    vec_push(&request->gates, gate);
    return NULL;
}

#define AT(member) FLAG_AT(struct request, member)

static const struct flag flags[] = {
    {0, "worst", "N", flag_number, AT(worst),
     "explain a row's N longest instances (1 in text, otherwise 3)"},
    {0, "rows", "N", flag_number, AT(rows), "at most N rows of each table in text (20)"},
    {0, "fail-above", "NAME=TIME", flag_gate, WHOLE,
     "exit with 1 if this span, interrupt or task's wake-up ever took longer; NAME=p99:TIME and "
     "NAME=p50:TIME limit a percentile; may be repeated"},
    FLAG_TEXT_OR_JSON(AT(is_json)),
    {0, "stdio", NULL, flag_true, AT(is_plain), "print, even on a terminal"},
    {'o', "output", "FILE", flag_text, AT(output_path), "write to a file"},
    {0},
};

static bool may_browse(const struct request *request)
{
    return !request->is_plain && !request->is_json && !request->output_path &&
           !request->gates.count && isatty(STDOUT_FILENO);
}

static struct error *load(struct request *request)
{
    struct analysis *analysis = &request->analysis;
    if (request->worst != UNSET && request->worst > MOST_WORST)
        return error_usage("--worst takes at most %d; --slower-than selects more", MOST_WORST);
    if (analysis->weighs_values)
        return error_usage("latency measures time, so it does not take --by-value");
    notice_keep_warnings(&analysis->warnings);
    TRY(analysis_find_spans(analysis));
    TRY(timing_build(
        &request->timing, &analysis->sources,
        &(struct timing_options){
            .filter = analysis->filter,
            .worst_count = request->worst == UNSET ? USUAL_WORST_COUNT : request->worst,
            .event_name = analysis->event_name,
            .with_inlines = !analysis->omits_inlines,
        }));
    if (!request->timing.moment_count)
        return error_new("%s has no timeline; on Linux, record with --timeline, and in firmware, "
                         "build with BAREPERF_TIMELINE and start the measurement with a timeline; "
                         "SWO needs exception trace, timestamps and --swo-clock",
                         analysis->paths.items[0]);
    const struct profile *sampled = &request->timing.sampled;
    if (analysis->event_name && sampled->sources &&
        profile_find_event(sampled, analysis->event_name) == NO_ID)
        return error_new("the recording has no event '%s'", analysis->event_name);
    profile_warn_of_timeline(&analysis->sources, sampled);
    return NULL;
}

static struct error *show(struct request *request)
{
    const struct analysis *analysis = &request->analysis;
    if (may_browse(request) &&
        latency_browse(analysis->paths.items[0], &request->timing, &analysis->warnings))
        return NULL;
    struct out out;
    TRY(analysis_open_output(analysis, request->output_path, &out));
    if (request->is_json) {
        latency_write_json(&(struct json){.out = &out}, NULL, &request->timing);
        out_char(&out, '\n');
    } else {
        latency_write_text(&out, &request->timing,
                           &(struct latency_style){
                               .most_rows = request->rows ? request->rows : SIZE_MAX,
                               .most_cases = request->worst == UNSET ? 1 : request->worst,
                               .width = terminal_width(out.file),
                               .has_colour = terminal_has_colour(out.file),
                           });
    }
    return out_close(&out);
}

/* Adds to `failures`, if it is one. */
static void judge(struct request *request, const struct gate_result *result, struct out *failures)
{
    struct names *words = &request->words;
    const struct gate *gate = result->gate;
    const char *what = words_row(words, &request->timing, result->row);
    if (result->value > gate->limit)
        out_format(failures, "%sthe %s of the %s is %s, which is above the limit of %s",
                   failures->size ? "; " : "",
                   gate->percentile == 100  ? "maximum"
                   : gate->percentile == 99 ? "99th percentile"
                                            : "median",
                   what, words_duration(words, result->value), words_duration(words, gate->limit));
    else if (gate->percentile == 100 && result->row->longest_open > gate->limit)
        out_format(
            failures, "%sthe last %s was unfinished after %s, which is above the limit of %s",
            failures->size ? "; " : "", what, words_duration(words, result->row->longest_open),
            words_duration(words, gate->limit));
    else if (result->row->omitted)
        notice_warning("the %s is within its limit, but %" PRIu64 " of its %" PRIu64
                       " instances could not be timed",
                       what, result->row->omitted,
                       result->row->omitted + result->row->durations.count);
}

static struct error *check_gates(struct request *request)
{
    gate_result_list results = {0};
    struct out failures = {0};
    vec_each(gate, &request->gates) {
        struct error *error = gate_measure(gate, &request->timing, &results);
        if (error)
            out_format(&failures, "%s%s", failures.size ? "; " : "", error->message);
        error_free(error);
    }
    vec_each(result, &results)
        judge(request, result, &failures);
    if (request->gates.count && !failures.size && request->timing.gap_count)
        notice_warning(
            "the limits hold for what was recorded, but a slower instance may lie in the %s",
            words_gaps(&request->words, &request->timing));
    struct error *error = failures.size ? error_new("%s", out_string(&failures)) : NULL;
    out_abandon(&failures);
    vec_free(&results);
    return error;
}

static struct error *answer(struct request *request, char **words)
{
    TRY(flags_parse(&latency_command, request, words, NULL));
    TRY(load(request));
    TRY(show(request));
    return check_gates(request);
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct request request = {.rows = USUAL_ROWS, .worst = UNSET};
    struct error *error = answer(&request, words);
    timing_free(&request.timing);
    analysis_free(&request.analysis);
    vec_free(&request.gates);
    names_free(&request.words);
    return error;
}

const struct command latency_command = {
    .name = "latency",
    .summary = "Time spans, wake-ups, waits and interrupts, and explain the worst.",
    .details = "It needs a timeline: `record --timeline` on Linux, or BAREPERF_TIMELINE in "
               "firmware. The filters of events, objects and functions choose among the stacks "
               "that explain a worst case, and change no time.",
    .operands = "[FLAGS]",
    .examples = "bareperf latency -i firmware.data --elf firmware.elf\n"
                "bareperf latency --span request --slower-than 10ms\n"
                "bareperf latency --fail-above 'control step=2ms' --fail-above wakeup:control=50us",
    .flags =
        FLAG_GROUPS({analysis_input_flags, AT(analysis)}, {flags, WHOLE},
                    {analysis_symbol_flags, AT(analysis)}, {analysis_filter_flags, AT(analysis)}),
    .run = run,
};
