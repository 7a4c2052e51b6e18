/* Samples without end, and makes a named pprof profile of each event at each interval. */
#ifndef BAREPERF_AGENT_AGENT_H
#define BAREPERF_AGENT_AGENT_H

#include "agent/outbox.h"
#include "record/sources.h"
#include "symbol/symbolizer.h"

struct agent_options {
    struct measure_options measure;
    struct link_options link;
    struct symbol_options symbols; /* of a board */
    struct outbox_options outbox;
};

/* Returns when a signal, the duration or the end of what is sampled has stopped it. */
struct error *agent_run(const struct agent_options *options);

#endif
