#include "record/board/session.h"

#include "record/clock.h"

enum {
    TICK_MS = 100,
    ANSWER_TIMEOUT_S = 10,
    /* After an interrupt, the board has this long to send each further line. */
    INTERRUPT_TIMEOUT_S = 3,
    MOST_STALE_READS = 16,
};

struct error *session_open(struct session *session, const struct link_options *options)
{
    TRY(link_open(options, &session->link));
    struct error *error = signal_watch_open(&session->signals);
    if (error) {
        signal_watch_close(&session->signals);
        error_free(link_close(&session->link, NULL));
    }
    return error;
}

static bool hand_over(struct session *session, struct out *bytes)
{
    struct bytes taken = {(const uint8_t *)out_string(bytes), bytes->size};
    bytes->size = 0;
    return !session->take || session->take(session, taken);
}

struct error *session_close(struct session *session)
{
    struct error *error = link_close(&session->link, &session->received);
    hand_over(session, &session->received);
    out_abandon(&session->received);
    signal_watch_close(&session->signals);
    return error;
}

/* Whether a signal has come since the last call. */
static bool take_signal(struct session *session)
{
    bool has_come = signal_watch_read(&session->signals) != 0;
    session->signals.stop_signal = 0;
    session->is_interrupted |= has_come;
    return has_come;
}

struct error *session_listen(struct session *session, double duration_s)
{
    uint64_t start_ms = record_clock_ms();
    for (;;) {
        double left_ms = duration_s * 1000 - (double)(record_clock_ms() - start_ms);
        bool is_last = take_signal(session) || (duration_s > 0 && left_ms <= 0);
        int wait_ms = is_last ? 0 : duration_s > 0 ? (int)MIN(left_ms + 1, TICK_MS) : TICK_MS;
        struct error *error =
            link_receive(&session->link, wait_ms, session->signals.file, &session->received);
        if (!hand_over(session, &session->received) || error || is_last)
            return error;
    }
}

/* How long the board may say nothing; 0 if there is no telling, as while a program runs. */
static double patience_s(const struct session *session, const struct dialogue *dialogue)
{
    if (session->is_interrupted)
        return INTERRUPT_TIMEOUT_S;
    if (!dialogue->has_started)
        return ANSWER_TIMEOUT_S;
    double sleep_s = dialogue_sleep_s(dialogue->options);
    return sleep_s > 0 ? 2 * sleep_s + ANSWER_TIMEOUT_S : 0;
}

static struct error *explain_silence(const struct session *session, const struct dialogue *dialogue)
{
    const char *name = session->link.name;
    if (session->is_interrupted)
        return error_new("%s: interrupted; the board's perf command may still be running", name);
    if (dialogue->has_started)
        return error_new("%s: the board's perf command never finished; did the board reboot?",
                         name);
    if (dialogue->last_other_line)
        return error_new(
            "%s: no perf command answered in %d s; the console's last line was '%.80s'", name,
            ANSWER_TIMEOUT_S, dialogue->last_other_line);
    return error_new("%s: no perf command answered in %d s; check the baud rate, and that a shell "
                     "is at its prompt",
                     name, ANSWER_TIMEOUT_S);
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

static struct error *follow(struct session *session, struct dialogue *dialogue, struct out *kept)
{
    struct out *received = &session->received;
    for (uint64_t heard_ms = record_clock_ms(); !dialogue->has_ended;) {
        uint64_t replies = dialogue->replies;
        struct error *error =
            link_receive(&session->link, TICK_MS, session->signals.file, received);
        dialogue_hear(dialogue, (struct bytes){(uint8_t *)received->data, received->size}, kept);
        received->size = 0;
        if (!hand_over(session, kept) && !error && !dialogue->has_ended)
            return link_type(&session->link, DIALOGUE_INTERRUPT);
        if (dialogue->has_ended)
            error_free(error);
        else
            TRY(error);

        bool was_interrupted = session->is_interrupted;
        bool is_signalled = take_signal(session) && !dialogue->has_ended;
        if (is_signalled && was_interrupted)
            return explain_silence(session, dialogue);
        if (is_signalled)
            TRY(link_type(&session->link, DIALOGUE_INTERRUPT));
        if (is_signalled || dialogue->replies != replies)
            heard_ms = record_clock_ms();
        double limit_s = patience_s(session, dialogue);
        if (limit_s > 0 && (double)(record_clock_ms() - heard_ms) > limit_s * 1000)
            return explain_silence(session, dialogue);
    }
    return NULL;
}

struct error *session_talk(struct session *session, struct dialogue *dialogue, const char *command)
{
    TRY(discard_stale_input(session));
    TRY(link_type(&session->link, command));
    struct out kept = {0};
    struct error *error = follow(session, dialogue, &kept);
    out_abandon(&kept);
    if (!error && dialogue->refusal)
        return error_new("%s: the board says: %s", session->link.name, dialogue->refusal);
    return error;
}
