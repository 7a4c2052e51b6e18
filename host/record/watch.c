#include "record/watch.h"

#include "base/notice.h"
#include "read/stream/live.h"
#include "record/board/session.h"
#include "record/clock.h"
#include "record/run/recorder.h"

enum {
    /* Lower than record's, since a watch goes on for long and often covers every CPU. */
    DEFAULT_FREQUENCY = 997,
    /* A board's perf command is run in rounds, so that it ends by itself if we are killed. */
    ROUND_S = 10,
    /* For its shell to come back to the prompt. */
    PAUSE_BETWEEN_ROUNDS_MS = 50,
};

struct watch {
    struct session session; /* first, so that its callback can find the rest */
    struct measure_options options;
    struct sink *sink;

    struct recorder *recorder; /* NULL for a board */
    struct sink from_recorder;

    struct live_stream *stream;
    struct out command; /* empty if the firmware measures by itself */
    struct dialogue dialogue;
    struct out heard;
    uint64_t next_round_ms, end_ms; /* UINT64_MAX for never */
    struct error *failure;
};

/* The recorder has made a chain of the registers already. */
static void pass_unwound(struct sink *sink, const struct sample *sample)
{
    struct watch *watch = (struct watch *)((char *)sink - offsetof(struct watch, from_recorder));
    struct sample unwound = *sample;
    unwound.registers = NULL;
    if (watch->sink)
        watch->sink->sample(watch->sink, &unwound);
}

static struct error *start_on_linux(struct watch *watch)
{
    if (watch->options.call_graph == CALL_GRAPH_DWARF)
        watch->options.call_graph = CALL_GRAPH_UNWOUND;
    if (!watch->options.period && !watch->options.frequency && !watch->options.events.count)
        watch->options.frequency = DEFAULT_FREQUENCY;
    watch->from_recorder.sample = pass_unwound;
    return recorder_start(&(struct recorder_setup){.options = &watch->options,
                                                   .writes_no_file = true,
                                                   .sample_observer = &watch->from_recorder},
                          &watch->recorder);
}

static bool take(struct session *session, struct bytes bytes)
{
    struct watch *watch = (struct watch *)session;
    if (watch->command.size) {
        watch->heard.size = 0;
        dialogue_hear(&watch->dialogue, bytes, &watch->heard);
        bytes = (struct bytes){(const uint8_t *)out_string(&watch->heard), watch->heard.size};
    }
    uint64_t damaged = live_stream_totals(watch->stream).damaged;
    live_stream_feed(watch->stream, bytes, watch->sink);
    struct live_totals totals = live_stream_totals(watch->stream);
    /* Joining in the middle of a chunk is no fault of the link. */
    if (totals.samples && damaged < 2 && totals.damaged >= 2)
        notice_warning("%s: the link damages or drops chunks, whose samples are missing",
                       session->link.name);
    return true;
}

static struct error *start_on_board(struct watch *watch, const struct link_options *link)
{
    double duration_ms = MIN(watch->options.duration_s * 1000, 1e15);
    watch->end_ms = duration_ms > 0 ? record_clock_ms() + (uint64_t)duration_ms : UINT64_MAX;
    watch->next_round_ms = UINT64_MAX;
    if (dialogue_is_wanted(&watch->options)) {
        if (link->gdb)
            return error_usage("with --gdb the firmware chooses what to measure, so give no "
                               "events or sampling flags");
        watch->options.duration_s = ROUND_S;
        TRY(dialogue_command("record -o -", &watch->options, &watch->command));
        watch->next_round_ms = record_clock_ms() + PAUSE_BETWEEN_ROUNDS_MS;
    }
    TRY(session_open(&watch->session, link));
    watch->session.take = take;
    watch->stream = live_stream_new(watch->session.link.name);
    return NULL;
}

static void free_watch(struct watch *watch)
{
    live_stream_free(watch->stream);
    dialogue_free(&watch->dialogue);
    out_abandon(&watch->command);
    out_abandon(&watch->heard);
    free(watch);
}

struct error *watch_start(const struct measure_options *options, const struct link_options *link,
                          struct sink *sink, struct watch **result)
{
    struct watch *watch = mem_new(struct watch);
    watch->options = *options;
    watch->sink = sink;
    struct error *error =
        link_is_chosen(link) ? start_on_board(watch, link) : start_on_linux(watch);
    if (error)
        free_watch(watch);
    *result = error ? NULL : watch;
    return error;
}

static struct error *step_on_board(struct watch *watch, int timeout_ms)
{
    struct dialogue *dialogue = &watch->dialogue;
    TRY(session_listen(&watch->session, MAX(timeout_ms, 1) / 1e3));
    uint64_t now_ms = record_clock_ms();
    if (now_ms >= watch->next_round_ms) {
        /* Whatever came before the command is no answer to it. */
        dialogue_free(dialogue);
        *dialogue = (struct dialogue){.options = &watch->options};
        watch->next_round_ms = UINT64_MAX;
        return link_type(&watch->session.link, out_string(&watch->command));
    }
    if (watch->next_round_ms != UINT64_MAX || !dialogue->has_ended)
        return NULL;
    if (dialogue->refusal)
        return error_new("%s: the board says: %s", watch->session.link.name, dialogue->refusal);
    watch->next_round_ms = now_ms + PAUSE_BETWEEN_ROUNDS_MS;
    return NULL;
}

bool watch_step(struct watch *watch, int timeout_ms)
{
    if (watch->recorder)
        return recorder_step(watch->recorder, timeout_ms, -1);
    watch->failure = error_first(watch->failure, step_on_board(watch, timeout_ms));
    return !watch->failure && !watch->session.is_interrupted && record_clock_ms() < watch->end_ms;
}

const struct recording *watch_recording(const struct watch *watch)
{
    return watch->recorder ? recorder_recording(watch->recorder)
                           : live_stream_recording(watch->stream);
}

const char *watch_advice(const struct watch *watch)
{
    if (watch->recorder)
        return "the tasks have not run, or the event has not occurred";
    if (watch->command.size && !watch->dialogue.has_started)
        return "no perf command has answered; check --baud, and that a shell is at its prompt";
    struct live_totals totals = live_stream_totals(watch->stream);
    if (totals.chunks)
        return "the board is measuring, but the event has not occurred";
    if (totals.bytes)
        return "bytes came, but no recording; check --baud, or start the perf command with -F 1000";
    return "the board is silent; if it has the perf command, start that with -F 1000";
}

struct error *watch_finish(struct watch *watch)
{
    struct error *error = watch->failure;
    watch->sink = NULL;
    if (watch->recorder) {
        int status;
        error = recorder_finish(watch->recorder, &status);
    } else {
        if (!error && watch->dialogue.has_started && !watch->dialogue.has_ended)
            error = link_type(&watch->session.link, DIALOGUE_INTERRUPT);
        error = error_first(error, session_close(&watch->session));
    }
    free_watch(watch);
    return error;
}
