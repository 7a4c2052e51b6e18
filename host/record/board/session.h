/* An open link, and what ends the work on it: a signal, the time, or the board. */
#ifndef BAREPERF_RECORD_BOARD_SESSION_H
#define BAREPERF_RECORD_BOARD_SESSION_H

#include "record/board/dialogue.h"
#include "record/board/link.h"
#include "record/signals.h"

struct session {
    /* Optional. Gets what comes, at least ten times a second even if nothing does. False ends. */
    bool (*take)(struct session *session, struct bytes bytes);

    struct link link;
    struct signal_watch signals;
    bool is_interrupted;
    struct out received;
};

/* After a failure there is nothing to close. */
struct error *session_open(struct session *session, const struct link_options *options);
/* A debugger's last chunks go to `take`. */
struct error *session_close(struct session *session);

/* For these two, an error says what cut the work short. */

/* Takes whatever the firmware sends. A duration of 0 has no end. */
struct error *session_listen(struct session *session, double duration_s);
/* Types `command`, and takes the lines of its answer. */
struct error *session_talk(struct session *session, struct dialogue *dialogue, const char *command);

#endif
