#include "cli/board.h"
#include "cli/layout_flags.h"
#include "cli/measure_flags.h"
#include "cli/terminal.h"
#include "record/board/board.h"
#include "record/run/counting.h"
#include "view/stat_view.h"

#include <unistd.h>

extern const struct command stat_command;

enum {
    LONGEST_INTERVAL_MS = 24 * 3600 * 1000
};

struct request {
    struct measure_options options;
    struct counting_setup counting;
    struct link_options link;
    struct stat_view view;
    bool uses_standard_output;
};

static const char *const formats[] = {
    [STAT_TEXT] = "text", [STAT_CSV] = "csv", [STAT_JSON] = "json"};

static struct error *set_format(void *target, const char *value)
{
    struct request *request = target;
    size_t index;
    TRY(flag_choice(value ? value : "json", formats, COUNT_OF(formats), &index));
    request->view.format = (enum stat_format)index;
    request->uses_standard_output = index != STAT_TEXT;
    return NULL;
}

static struct error *set_separator(void *target, const char *value)
{
    struct stat_view *view = target;
    view->format = STAT_CSV;
    return flag_separator(&view->separator, value);
}

#define AT(member) FLAG_AT(struct request, member)

static const struct flag flags[] = {
    {'r', "repeat", "N", flag_positive, AT(counting.run_count),
     "run N times, and show the mean and the spread"},
    {'I', "interval-print", "MS", flag_positive, AT(counting.interval_ms),
     "also show the counts of each interval"},
    {'A', "per-cpu|no-aggr", NULL, flag_true, AT(counting.is_per_cpu),
     "also show each CPU's count"},
    {0, "per-thread", NULL, flag_true, AT(options.is_per_thread),
     "also show each running thread's count"},
    {0, "format", "FORMAT", set_format, WHOLE,
     "text (to standard error), csv or json (to standard output)", CHOICES(formats)},
    {'j', "json", NULL, set_format, WHOLE, NULL},
    {'x', "field-separator", "TEXT", set_separator, AT(view),
     "CSV with this separator, to standard error as in perf"},
    {'o', "output", "FILE", flag_text, AT(options.output), "where the counts go"},
    /* LiteOS-A's stat takes a sample mask, and takes no samples. */
    {'s', NULL, "MASK", flag_ignored, NOWHERE, NULL},
    {0},
};

static bool show_interval(void *context, double end_s, const struct counts *counts)
{
    struct stat_view *view = context;
    stat_view_interval(view, end_s, counts);
    out_flush(view->out);
    return !view->out->failure;
}

static struct error *count(struct request *request, char **operands, struct counts *counts,
                           int *status)
{
    struct counting_setup *counting = &request->counting;
    bool is_on_board = link_is_chosen(&request->link);
    TRY((is_on_board ? board_check : measure_check)(&request->options, operands));
    if (counting->run_count > 1 && !request->options.command && request->options.duration_s <= 0)
        return error_usage("-r needs a command to repeat, or --duration");
    if (request->options.is_per_thread && (counting->is_per_cpu || counting->run_count > 1))
        return error_usage("--per-thread cannot go with -A or -r");
    if (request->options.is_per_thread && !measure_names_tasks(&request->options) &&
        !request->options.is_system_wide)
        return error_usage("--per-thread needs threads that already run: name them with -P, -t, "
                           "--name, -u, -G or -a");
    if (counting->interval_ms > LONGEST_INTERVAL_MS)
        return error_usage("-I: the longest interval is a day");
    counting->options = &request->options;
    counting->show_interval = show_interval;
    counting->context = &request->view;
    return is_on_board ? board_count(&request->link, counting, counts, status)
                       : counting_run(counting, counts, status);
}

static struct error *count_and_show(struct request *request, char **operands, int *status)
{
    struct out out;
    if (request->options.output || request->uses_standard_output)
        TRY(out_open(&out, request->options.output));
    else
        out_attach(&out, STDERR_FILENO, "standard error");
    request->view.out = &out;
    request->view.width = terminal_width(out.file);
    struct counts counts = {0};
    struct error *error = count(request, operands, &counts, status);
    if (error) {
        out_abandon(&out);
    } else {
        stat_view_totals(&request->view, &counts);
        error = out_close(&out);
    }
    request->view.out = NULL;
    counts_free(&counts);
    return error;
}

static struct error *run(char **words, int *status)
{
    struct request request = {.view.separator = ","};
    char **operands;
    text_list typed = measure_keep_words(stat_command.name, words);
    struct error *error = flags_parse(&stat_command, &request, words, &operands);
    if (!error)
        error = count_and_show(&request, operands, status);
    measure_tell_meant_command(&request.options, &typed);
    measure_options_free(&request.options);
    return error;
}

const struct command stat_command = {
    .name = "stat",
    .summary = "Count events in a command, running tasks or a board.",
    .details = "On Linux, all the command's threads and children count. With -P, -t or -a, a "
               "command only sets how long to count. An event that cannot be counted shows the "
               "reason, never 0. The exit status is the command's.",
    .operands = "[FLAGS] [--] [COMMAND...]",
    .examples = "bareperf stat -r 5 gzip -kf big.log\n"
                "bareperf stat -e task-switch,mem-alloc -I 1000 -P 1234\n"
                "bareperf stat --format json -o counts.json make\n"
                "bareperf stat --serial /dev/ttyUSB0 -e cycles,task-switch sleep 2",
    .runs_a_program = true,
    .flags = FLAG_GROUPS({measure_event_flags, AT(options)}, {measure_scope_flags, AT(options)},
                         {flags, WHOLE}, {board_console_flags, AT(link)}),
    .run = run,
};
