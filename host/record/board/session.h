/* An open link, and what ends the work on it: a signal, the time, or the board. */
#ifndef BAREPERF_RECORD_BOARD_SESSION_H
#define BAREPERF_RECORD_BOARD_SESSION_H

#include "record/board/dialogue.h"
#include "record/board/link.h"
#include "record/signals.h"

struct session {
    struct link link;
    struct signal_watch signals;
    bool is_interrupted;
    /* What has come and is of use. The caller empties it. */
    struct out heard;

    struct dialogue *dialogue; /* NULL while the firmware measures by itself */
    struct out received;
    double patience_s;
    uint64_t heard_ms, longest_silence_ms;
    bool has_told_of_silence;
};

/* After a failure there is nothing to close. */
struct error *session_open(struct session *session, const struct link_options *options);
/* A polled link's last chunks go to `heard`, which is the caller's to free. */
struct error *session_close(struct session *session);

/* Types the dialogue's command. From now on only the lines of its answer are heard. */
struct error *session_ask(struct session *session, struct dialogue *dialogue);

/* For these two, an error says what cut the work short. */

/* Waits at most that long for what the board sends. A signal sets `is_interrupted`. */
struct error *session_listen(struct session *session, int timeout_ms);
/*
 * The same for a command that is followed to its end. A signal is passed on to the board, and a
 * second one, a refusal or too long a silence is an error.
 */
struct error *session_follow(struct session *session, int timeout_ms);

#endif
