/*
 * Where the agent's profiles go: into a folder, and from there to a server if there is one. A
 * thread of its own does the sending, so the server's pace never holds up sampling.
 */
#ifndef BAREPERF_AGENT_OUTBOX_H
#define BAREPERF_AGENT_OUTBOX_H

#include "agent/pyroscope.h"

struct outbox_options {
    const char *folder;
    uint64_t most_bytes;
    struct pyroscope_options server; /* without a URL, profiles stay in the folder */
    double interval_s;
};

struct outbox_totals {
    struct profile_sum sent, kept, dropped;
};

struct outbox;

struct error *outbox_open(const struct outbox_options *options, struct outbox **outbox);
/* A failure is a warning, and is counted. */
void outbox_add(struct outbox *outbox, struct profile_facts facts, const char *type,
                struct bytes profile);
/* Sends what it can within one timeout, the newest first. Then frees the outbox. */
struct outbox_totals outbox_close(struct outbox *outbox);

/* Keeps warnings of one kind ten minutes apart. `next_ms` starts at 0. */
bool is_time_to_warn(uint64_t *next_ms);

#endif
