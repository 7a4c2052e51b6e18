/* Pushes profiles to the /ingest endpoint of Grafana Pyroscope, through libcurl. */
#ifndef BAREPERF_AGENT_PYROSCOPE_H
#define BAREPERF_AGENT_PYROSCOPE_H

#include "agent/folder.h"

struct pyroscope_options {
    const char *url;
    const char *service;
    text_list labels; /* "NAME=VALUE" */
    const char *tenant;
    const char *token_path, *basic_auth_path, *ca_path;
    double timeout_s;
};

enum push_outcome {
    PUSH_ACCEPTED,
    PUSH_REFUSED, /* the fault may be this profile's */
    PUSH_FAILED,  /* any other would have failed too */
};

struct push_result {
    enum push_outcome outcome;
    char *why;        /* to free(); NULL if it was accepted. It holds no credentials. */
    uint64_t retry_s; /* what the server asks for, or 0 */
};

struct pyroscope;

/* Checks the options and reads the credentials, but sends nothing. */
struct error *pyroscope_open(const struct pyroscope_options *options, struct pyroscope **server);
void pyroscope_close(struct pyroscope *server);

struct push_result pyroscope_push(struct pyroscope *server, struct profile_facts facts,
                                  struct bytes profile);
/* From any thread: pushes that are not done by that time of record_clock_ms() fail. */
void pyroscope_set_deadline(struct pyroscope *server, uint64_t deadline_ms);

#endif
