/* The file gets the link's bytes as they come, so the console's other lines are kept with them. */
#include "record/board/board.h"

#include "base/notice.h"
#include "base/text.h"
#include "record/board/arrivals.h"
#include "record/board/session.h"
#include "record/clock.h"
#include "record/output.h"

#include <errno.h>

enum {
    /* Counts for each task follow the record that stops a measurement. */
    QUIET_AFTER_STOP_MS = 200,
    /* For a watcher, the perf command is run in rounds, so that it ends if we are killed. */
    ROUND_S = 10,
    /* For its shell to come back to the prompt. */
    PAUSE_BETWEEN_ROUNDS_MS = 50,
    /* Past --duration, for the metadata of a measurement that was joined late. */
    LONGEST_OVERTIME_S = 30,
    /* Each task is named when it next runs. */
    MS_FOR_NAMES = 500,
};

#define NEVER UINT64_MAX

struct board_source {
    struct live_source source; /* first, so that its functions can find the rest */
    struct source_setup setup;
    struct measure_options options;
    struct link_options link_options;
    struct session session;
    struct arrivals arrivals;
    struct output output;

    struct out command; /* empty if the firmware measures by itself */
    struct dialogue dialogue;
    uint64_t next_round_ms, end_ms;
    bool is_in_overtime;

    struct error *output_error;
    struct error *ending; /* what cut the work short */
};

static bool is_driven(const struct board_source *board)
{
    return board->command.size != 0;
}

static void save(struct board_source *board, struct bytes bytes)
{
    if (board->setup.is_watched || board->output_error)
        return;
    errno = write_whole(board->output.file, bytes.data, bytes.size);
    if (errno)
        board->output_error = error_errno("cannot write %s", board->output.name);
    else if (board->arrivals.totals.samples || board->arrivals.is_classic)
        board->output_error = output_publish(&board->output);
}

static void take_heard(struct board_source *board, struct sink *sink)
{
    struct out *heard = &board->session.heard;
    struct bytes bytes = {(const uint8_t *)out_string(heard), heard->size};
    arrivals_add(&board->arrivals, bytes, sink);
    save(board, bytes);
    heard->size = 0;
}

static struct error *begin_round(struct board_source *board)
{
    dialogue_free(&board->dialogue);
    board->dialogue =
        (struct dialogue){.options = &board->options, .command = out_string(&board->command)};
    board->next_round_ms = NEVER;
    return session_ask(&board->session, &board->dialogue);
}

static struct error *listen_for(struct board_source *board, int timeout_ms)
{
    uint64_t now_ms = record_clock_ms();
    if (now_ms >= board->next_round_ms)
        TRY(begin_round(board));
    else if (board->dialogue.has_ended && board->next_round_ms == NEVER)
        board->next_round_ms = now_ms + PAUSE_BETWEEN_ROUNDS_MS;
    uint64_t left_ms = board->end_ms - MIN(now_ms, board->end_ms);
    return session_listen(&board->session, (int)MIN(MIN(left_ms, INT32_MAX), (unsigned)timeout_ms));
}

static bool has_stopped(const struct board_source *board)
{
    return (board->arrivals.totals.has_stopped || board->session.link.saw_stop) &&
           record_clock_ms() - board->arrivals.last_chunk_ms >= QUIET_AFTER_STOP_MS;
}

/* Samples are of little use without their metadata, which comes only every 16 chunks. */
static void allow_for_description(struct board_source *board)
{
    const struct link *link = &board->session.link;
    const struct live_totals *totals = &board->arrivals.totals;
    bool is_awaited = link->type->is_polled ? link->awaits_description
                                            : totals->lacks_description && !totals->has_stopped;
    uint64_t now_ms = record_clock_ms();
    if (board->is_in_overtime && !is_awaited) {
        board->end_ms = MIN(board->end_ms, now_ms + MS_FOR_NAMES);
    } else if (!board->is_in_overtime && is_awaited && now_ms >= board->end_ms) {
        board->is_in_overtime = true;
        board->end_ms = now_ms + LONGEST_OVERTIME_S * 1000;
        notice_note("%s: recording on, for up to %d s, until the firmware next describes its "
                    "measurement; Ctrl-C stops",
                    link->name, LONGEST_OVERTIME_S);
    }
}

static bool step(struct live_source *source, int timeout_ms)
{
    struct board_source *board = (struct board_source *)source;
    bool ends_with_command = is_driven(board) && !board->setup.is_watched;
    struct error *error = ends_with_command ? session_follow(&board->session, timeout_ms)
                                            : listen_for(board, timeout_ms);
    board->ending = error_first(board->ending, error);
    take_heard(board, board->setup.sink);
    if (!board->setup.is_watched)
        arrivals_show_progress(&board->arrivals);
    if (board->ending || board->output_error || board->session.link.is_at_end)
        return false;
    if (ends_with_command)
        return !board->dialogue.has_ended;
    allow_for_description(board);
    return !board->session.is_interrupted && record_clock_ms() < board->end_ms &&
           !(board->options.ends_at_stop && has_stopped(board));
}

static const char *advice(const struct live_source *source)
{
    const struct board_source *board = (const struct board_source *)source;
    if (is_driven(board) && !board->dialogue.has_started)
        return "no perf command has answered; check --baud, and that a shell is at its prompt";
    if (arrivals_have_recording(&board->arrivals))
        return "the board is measuring, but the event has not occurred";
    return arrivals_advice(&board->arrivals);
}

/* Takes over `ending`. */
static struct error *complete_file(struct board_source *board, struct error *ending)
{
    const struct arrivals *arrivals = &board->arrivals;
    notice_clear_status();
    if (board->output_error)
        return error_first(board->output_error, ending);
    if (ending && (board->dialogue.refusal || !arrivals_have_recording(arrivals)))
        return error_within(ending, "nothing was recorded");
    if (!arrivals_have_recording(arrivals))
        return error_new("nothing was recorded: %s: %s", board->session.link.name,
                         arrivals_advice(arrivals));
    /* A host that writes the stream itself ends it with a stop, whatever happened. */
    bool is_observed = live_stream_recording(arrivals->stream)->observer;
    if (ending && !is_driven(board) && !is_observed && arrivals->totals.has_stopped)
        notice_note("%s, after the measurement had stopped", ending->message);
    else if (ending)
        notice_warning("%s; what came before is kept", ending->message);
    else if (board->session.is_interrupted && !board->options.is_quiet)
        notice_note("stopped by a signal");
    error_free(ending);
    TRY(output_publish(&board->output));
    arrivals_sum_up(arrivals, &board->dialogue,
                    board->options.is_quiet ? NULL : board->output.name);
    return NULL;
}

static struct error *free_board(struct board_source *board, struct error *error)
{
    error = error_first(error, output_close(&board->output));
    arrivals_free(&board->arrivals);
    dialogue_free(&board->dialogue);
    out_abandon(&board->session.heard);
    out_abandon(&board->command);
    free(board);
    return error;
}

static struct error *finish(struct live_source *source, int *status)
{
    struct board_source *board = (struct board_source *)source;
    struct error *ending = board->ending;
    if (!ending && board->session.dialogue && !board->dialogue.has_ended)
        ending = link_type(&board->session.link, DIALOGUE_INTERRUPT);
    ending = error_first(ending, session_close(&board->session));
    take_heard(board, board->setup.at_end ? board->setup.sink : NULL);
    if (board->setup.at_end)
        board->setup.at_end(board->setup.sink);
    /* Ctrl-C reaches an emulator too. */
    *status = is_driven(board)                ? board->dialogue.status
              : board->session.is_interrupted ? 0
                                              : board->session.link.status;
    return free_board(board, board->setup.is_watched ? ending : complete_file(board, ending));
}

/* For a link that takes the samples itself. */
static struct error *plan_sampling(const struct measure_options *options, const char *flag,
                                   struct link_options *link)
{
    const text_list *events = &options->events;
    if (options->wants_heap || events->count > 1 ||
        (events->count && !text_equals(events->items[0], "clock")))
        return error_usage("%s samples from outside, where the only event is clock; the library "
                           "has the others",
                           flag);
    if (options->command || options->is_prescaled || options->pids.count || options->tids.count ||
        options->has_sample_mask || options->wants_switches || options->ends_at_stop)
        return error_usage("%s samples from outside, so it takes -F, -p, -g and --duration, but no "
                           "workload, task, process, mask, switches or --until-stop",
                           flag);
    if (options->frequency && options->period)
        return error_usage("give either -F or -p");
    uint64_t period_us =
        options->frequency ? MAX(1000000 / options->frequency, 1) : options->period;
    link->period_us = (uint32_t)MIN(period_us, UINT32_MAX);
    link->wants_stacks = options->call_graph != CALL_GRAPH_NONE;
    link->is_quiet = options->is_quiet;
    link->guards_output = options->output && text_equals(options->output, "-");
    return NULL;
}

static struct error *plan(struct board_source *board, struct link_options *link)
{
    struct measure_options *options = &board->options;
    double duration_ms = MIN(options->duration_s * 1000, 1e15);
    board->end_ms = duration_ms > 0 ? (uint64_t)duration_ms : NEVER;
    TRY(link_choose(link, &board->session.link));
    const struct link_type *type = board->session.link.type;
    if (type->takes_samples)
        return plan_sampling(options, type->flag, link);
    if (!dialogue_is_wanted(options))
        return NULL;
    if (!type->send)
        return error_usage("with %s the firmware chooses what to measure, so give no events, "
                           "sampling flags or workload%s",
                           type->flag,
                           link->openocd ? "; --pcsr samples without its library"
                           : link->gdb   ? "; --halt samples without its library"
                                         : "");
    if (options->ends_at_stop)
        return error_usage("--until-stop is for a measurement that the firmware runs by itself");
    if (board->setup.is_watched)
        options->duration_s = ROUND_S;
    return dialogue_command("record -o -", options, &board->command);
}

static struct error *begin(struct board_source *board, const struct link_options *link)
{
    board->link_options = *link;
    TRY(plan(board, &board->link_options));
    if (!board->setup.is_watched)
        TRY(output_open(&board->output, board->options.output));
    TRY(session_open(&board->session, &board->link_options));
    arrivals_begin(&board->arrivals, &board->session.link,
                   is_driven(board) ? &board->options : NULL);
    board->source = (struct live_source){live_stream_recording(board->arrivals.stream), step,
                                         advice, .finish = finish};
    if (board->end_ms != NEVER)
        board->end_ms += record_clock_ms();
    if (is_driven(board))
        board->ending = begin_round(board);
    return NULL;
}

struct error *board_open(const struct source_setup *setup, const struct link_options *link,
                         struct live_source **source)
{
    struct board_source *board = mem_new(struct board_source);
    board->setup = *setup;
    board->options = *setup->options;
    board->output.file = -1;
    board->next_round_ms = NEVER;
    struct error *error = begin(board, link);
    *source = error ? NULL : &board->source;
    return error ? free_board(board, error) : NULL;
}
