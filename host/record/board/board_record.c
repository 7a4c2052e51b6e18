/* The file gets the link's bytes as they come, so the console's other lines are kept with them. */
#include "record/board/board.h"

#include "base/notice.h"
#include "read/classic/reader.h"
#include "read/stream/live.h"
#include "record/board/session.h"
#include "record/clock.h"
#include "record/output.h"

#include <errno.h>
#include <inttypes.h>

enum {
    /* Counts for each task follow the record that stops a measurement. */
    QUIET_AFTER_STOP_MS = 200,
    PATIENCE_MS = 5000,
    /* How much of a link's start is searched for the classic format. */
    CLASSIC_SEARCH_BYTES = 256 * 1024,
};

struct board_recorder {
    struct session session; /* first, so that its callback can find the rest */
    const struct board_setup *setup;
    struct output output;
    struct error *output_error;
    struct live_stream *stream;
    struct live_totals totals;
    struct out beginning;
    bool is_classic;
    bool is_listening, has_warned_of_silence;
    uint64_t start_ms, last_chunk_ms;
};

static void save(struct board_recorder *recorder, struct bytes bytes)
{
    if (recorder->output_error)
        return;
    errno = write_whole(recorder->output.file, bytes.data, bytes.size);
    if (errno)
        recorder->output_error = error_errno("cannot write %s", recorder->output.name);
    else if (recorder->totals.samples || recorder->is_classic)
        recorder->output_error = output_publish(&recorder->output);
}

static void look_for_classic_format(struct board_recorder *recorder, struct bytes bytes)
{
    struct out *beginning = &recorder->beginning;
    if (!bytes.size || recorder->totals.chunks || recorder->is_classic ||
        beginning->size >= CLASSIC_SEARCH_BYTES)
        return;
    out_bytes(beginning, bytes.data, bytes.size);
    recorder->is_classic =
        classic_reader.recognises((struct bytes){(uint8_t *)beginning->data, beginning->size});
}

/* Why nothing is recorded, as far as can be told. */
static const char *diagnosis(const struct board_recorder *recorder)
{
    if (recorder->setup->link.gdb)
        return "the buffer gave nothing; does the firmware start a measurement?";
    if (recorder->totals.damaged)
        return "every chunk was damaged; a link that changes bytes needs text framing";
    if (recorder->totals.bytes && recorder->setup->link.serial)
        return "bytes came, but no recording; check --baud, and that the firmware sends one";
    if (recorder->totals.bytes)
        return "bytes came, but no recording; check that the firmware sends one";
    return "nothing came; if the board has the perf command, name a workload such as 'sleep 2'";
}

static bool has_recording(const struct board_recorder *recorder)
{
    return recorder->totals.chunks || recorder->is_classic;
}

static void show_progress(struct board_recorder *recorder, const struct live_totals *before)
{
    const struct live_totals *totals = &recorder->totals;
    const char *name = recorder->session.link.name;
    uint64_t elapsed_ms = record_clock_ms() - recorder->start_ms;
    if (totals->reboots > before->reboots)
        notice_warning("%s: the target has rebooted; recording goes on", name);
    if (recorder->is_listening && !recorder->setup->link.gdb && !has_recording(recorder) &&
        elapsed_ms > PATIENCE_MS && !recorder->has_warned_of_silence) {
        recorder->has_warned_of_silence = true;
        notice_note("%s: still waiting: %s", name, diagnosis(recorder));
    }
    if (recorder->is_classic)
        notice_status("%" PRIu64 " s: %" PRIu64 " bytes of the classic format; Ctrl-C stops",
                      elapsed_ms / 1000, totals->bytes);
    else
        notice_status("%" PRIu64 " s: %" PRIu64 " samples, %" PRIu64 " lost, %" PRIu64
                      " bytes; Ctrl-C stops",
                      elapsed_ms / 1000, totals->samples, totals->lost, totals->bytes);
}

static bool take(struct session *session, struct bytes bytes)
{
    struct board_recorder *recorder = (struct board_recorder *)session;
    struct live_totals before = recorder->totals;
    live_stream_feed(recorder->stream, bytes, NULL);
    recorder->totals = live_stream_totals(recorder->stream);
    look_for_classic_format(recorder, bytes);
    save(recorder, bytes);
    show_progress(recorder, &before);

    if (recorder->totals.chunks != before.chunks)
        recorder->last_chunk_ms = record_clock_ms();
    bool has_stopped = (recorder->totals.has_stopped || session->link.saw_stop) &&
                       record_clock_ms() - recorder->last_chunk_ms >= QUIET_AFTER_STOP_MS;
    return !recorder->output_error && !(recorder->setup->ends_at_stop && has_stopped);
}

static void sum_up(const struct board_recorder *recorder, const struct dialogue *dialogue,
                   bool is_quiet)
{
    struct live_totals totals = recorder->totals;
    const char *name = recorder->session.link.name;
    /* The classic format counts nothing itself. */
    bool has_summary = dialogue->totals.bytes_sent != 0;
    if (recorder->is_classic) {
        totals.samples = dialogue->totals.samples;
        totals.lost = dialogue->totals.lost;
    }
    console_totals_warn(&dialogue->totals, name);
    if (totals.damaged)
        notice_warning("%s: damaged or missing chunks: %" PRIu64, name, totals.damaged);
    if (totals.lost)
        notice_warning("%" PRIu64 " samples were lost; use a longer period, a larger buffer or a "
                       "faster link",
                       totals.lost);
    if (is_quiet)
        return;
    if (recorder->is_classic && !has_summary)
        notice_note("wrote %" PRIu64 " bytes in the classic format to %s", totals.bytes,
                    recorder->output.name);
    else
        notice_note("wrote %" PRIu64 " samples to %s, with %" PRIu64 " lost", totals.samples,
                    recorder->output.name, totals.lost);
}

/* Takes over `ending`, which is what cut the work short, if anything did. */
static struct error *conclude(struct board_recorder *recorder, const struct dialogue *dialogue,
                              struct error *ending)
{
    notice_clear_status();
    if (recorder->output_error)
        return error_first(recorder->output_error, ending);
    if (ending && (dialogue->refusal || !has_recording(recorder)))
        return error_within(ending, "nothing was recorded");
    if (!has_recording(recorder))
        return error_new("nothing was recorded: %s: %s", recorder->session.link.name,
                         diagnosis(recorder));
    if (ending && recorder->is_listening && recorder->totals.has_stopped)
        notice_note("%s, after the measurement had stopped", ending->message);
    else if (ending)
        notice_warning("%s; what came before is kept", ending->message);
    else if (recorder->session.is_interrupted && !dialogue->options->is_quiet)
        notice_note("stopped by a signal");
    error_free(ending);
    TRY(output_publish(&recorder->output));
    sum_up(recorder, dialogue, dialogue->options->is_quiet);
    return NULL;
}

static struct error *record(struct board_recorder *recorder, struct dialogue *dialogue,
                            const char *command)
{
    struct session *session = &recorder->session;
    TRY(output_open(&recorder->output, dialogue->options->output));
    TRY(session_open(session, &recorder->setup->link));
    recorder->stream = live_stream_new(session->link.name);
    recorder->start_ms = record_clock_ms();
    struct error *ending = recorder->is_listening
                               ? session_listen(session, dialogue->options->duration_s)
                               : session_talk(session, dialogue, command);
    return conclude(recorder, dialogue, error_first(ending, session_close(session)));
}

struct error *board_record(const struct board_setup *setup, const struct measure_options *options,
                           int *status)
{
    struct board_recorder recorder = {
        .session.take = take,
        .setup = setup,
        .output.file = -1,
        .is_listening = !dialogue_is_wanted(options),
    };
    if (setup->link.gdb && !recorder.is_listening)
        return error_usage("with --gdb the firmware chooses what to measure, so give no events, "
                           "sampling flags or workload");
    if (setup->ends_at_stop && !recorder.is_listening)
        return error_usage("--until-stop is for a measurement that the firmware runs by itself");
    struct dialogue dialogue = {.options = options};
    struct out command = {0};
    struct error *error =
        recorder.is_listening ? NULL : dialogue_command("record -o -", options, &command);
    if (!error)
        error = record(&recorder, &dialogue, out_string(&command));
    *status = dialogue.status;
    live_stream_free(recorder.stream);
    dialogue_free(&dialogue);
    out_abandon(&command);
    out_abandon(&recorder.beginning);
    return error_first(error, output_close(&recorder.output));
}
