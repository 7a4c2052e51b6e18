#include "record/board/session.h"

#include "base/notice.h"
#include "record/clock.h"

enum {
    TICK_MS = 100,
    ANSWER_TIMEOUT_S = 10,
    /* After an interrupt, the board has this long to send each further line. */
    INTERRUPT_TIMEOUT_S = 3,
    /* An emulator's pace changes with its work and with the machine's load. */
    PACE_MARGIN = 4,
    MOST_STALE_READS = 16,
};

struct error *session_open(struct session *session, const struct link_options *options)
{
    session->patience_s = options->patience_s;
    /* First, since a debugger's link halts the target as it opens. */
    struct error *error = signal_watch_open(&session->signals);
    if (!error) {
        signal_watch_widen(&session->signals);
        error = link_open(options, &session->link);
    }
    if (error)
        signal_watch_close(&session->signals);
    return error;
}

struct error *session_close(struct session *session)
{
    struct error *error = link_close(&session->link, &session->heard);
    out_abandon(&session->received);
    signal_watch_close(&session->signals);
    return error;
}

/* What waits on the link is from before the command, and could pass for its answer. */
static struct error *discard_stale_input(struct session *session)
{
    for (int reads = 0; reads < MOST_STALE_READS; reads++) {
        TRY(link_receive(&session->link, 0, -1, &session->received));
        if (!session->received.size)
            break;
        session->received.size = 0;
    }
    return NULL;
}

struct error *session_ask(struct session *session, struct dialogue *dialogue)
{
    session->dialogue = dialogue;
    TRY(discard_stale_input(session));
    TRY(link_type(&session->link, dialogue->command));
    session->heard_ms = record_clock_ms();
    return NULL;
}

/* `*is_signalled` says whether a signal has come since the last call. */
static struct error *receive(struct session *session, int timeout_ms, bool *is_signalled)
{
    struct dialogue *dialogue = session->dialogue;
    struct out *received = dialogue ? &session->received : &session->heard;
    int wait_ms = timeout_ms < 0 ? TICK_MS : MIN(timeout_ms, TICK_MS);
    struct error *error = link_receive(&session->link, wait_ms, session->signals.file, received);
    *is_signalled = signal_watch_read(&session->signals) != 0;
    session->signals.stop_signal = 0;
    session->is_interrupted |= *is_signalled;
    if (!dialogue)
        return error;

    bool had_ended = dialogue->has_ended;
    dialogue_hear(dialogue, (struct bytes){(uint8_t *)received->data, received->size},
                  &session->heard);
    received->size = 0;
    if (had_ended || !dialogue->has_ended)
        return error;
    error_free(error);
    if (dialogue->refusal && strstr(dialogue->refusal, "unknown event 'heap'"))
        return error_new("%s: this firmware cannot record its heap; build it with "
                         "BAREPERF_HEAP_RECORDS",
                         session->link.name);
    if (dialogue->refusal)
        return error_new("%s: the board says: %s", session->link.name, dialogue->refusal);
    return NULL;
}

struct error *session_listen(struct session *session, int timeout_ms)
{
    return receive(session, timeout_ms, &(bool){0});
}

/* How long the board may say nothing; 0 if there is no telling, as while a program runs. */
static double patience_s(const struct session *session)
{
    const struct dialogue *dialogue = session->dialogue;
    double grace_s = session->is_interrupted ? INTERRUPT_TIMEOUT_S : ANSWER_TIMEOUT_S;
    double sleep_s = 0;
    if (dialogue->has_started && !session->is_interrupted) {
        sleep_s = dialogue_sleep_s(dialogue->options);
        if (sleep_s <= 0)
            return 0;
    }
    if (session->patience_s > 0)
        return sleep_s + session->patience_s;
    /* The command looks for Ctrl-C a few times in each second of the board's time. */
    double due_s = (session->is_interrupted ? 0.25 : sleep_s) * MAX(dialogue->slowness, 1);
    return grace_s + PACE_MARGIN * MAX(due_s, (double)session->longest_silence_ms / 1000);
}

static struct error *explain_silence(const struct session *session, double silence_s)
{
    const struct dialogue *dialogue = session->dialogue;
    const char *name = session->link.name;
    if (session->is_interrupted)
        return error_new("%s: interrupted; the board's perf command may still be running", name);
    if (dialogue->has_started)
        return error_new("%s: the board's perf command never finished, and has said nothing for "
                         "%.0f s; the board may have hung or rebooted, or other tasks may starve "
                         "the command; --patience SECONDS waits longer",
                         name, silence_s);
    if (dialogue->last_other_line)
        return error_new(
            "%s: no perf command answered in %.0f s; the console's last line was '%.80s'", name,
            silence_s, dialogue->last_other_line);
    return error_new("%s: no perf command answered in %.0f s; check the baud rate, and that a "
                     "shell is at its prompt; --patience SECONDS waits longer",
                     name, silence_s);
}

static struct error *judge_silence(struct session *session, double silence_s)
{
    double limit_s = patience_s(session);
    if (limit_s > 0 && silence_s > limit_s)
        return explain_silence(session, silence_s);
    double due_s = dialogue_sleep_s(session->dialogue->options) + ANSWER_TIMEOUT_S;
    if (silence_s > due_s && limit_s > 2 * due_s && !session->has_told_of_silence) {
        session->has_told_of_silence = true;
        notice_note("%s: the board is late; waiting up to %.0f s more, or for Ctrl-C",
                    session->link.name, limit_s - silence_s);
    }
    return NULL;
}

struct error *session_follow(struct session *session, int timeout_ms)
{
    const struct dialogue *dialogue = session->dialogue;
    uint64_t progress = dialogue->progress;
    bool was_interrupted = session->is_interrupted;
    bool is_signalled;
    TRY(receive(session, timeout_ms, &is_signalled));
    if (dialogue->has_ended)
        return NULL;
    if (is_signalled && was_interrupted)
        return explain_silence(session, 0);
    if (is_signalled)
        TRY(link_type(&session->link, DIALOGUE_INTERRUPT));

    uint64_t silence_ms = record_clock_ms() - session->heard_ms;
    if (!is_signalled && dialogue->progress == progress)
        return judge_silence(session, (double)silence_ms / 1000);
    if (!is_signalled)
        session->longest_silence_ms = MAX(session->longest_silence_ms, silence_ms);
    session->heard_ms += silence_ms;
    return NULL;
}
