/* Makes a recording of the PC samples, exceptions, timestamps and overflows in a core's trace. */
#ifndef BAREPERF_RECORD_BOARD_DWT_TRACE_H
#define BAREPERF_RECORD_BOARD_DWT_TRACE_H

#include "read/swo/itm.h"
#include "write/stream_writer.h"

enum {
    /* More than the ITM's queue holds, so a timestamp that has not come by then will not. */
    MOST_UNDATED_PACKETS = 32
};

/* Set the clock rate, period and build id of `description`, and leave the rest zero. */
struct dwt_trace {
    struct stream_description description;
    struct stream_writer *writer; /* from when it is known whether there are times */

    /* A timestamp follows the packets that it dates. */
    struct itm_packet undated[MOST_UNDATED_PACKETS];
    size_t undated_count;
    uint64_t time;
    uint32_t exception; /* the active one */
    bool has_timestamps;
    bool is_following; /* the timeline has begun, and has had no hole since its last record */

    uint64_t samples, overflows, damages;
    uint64_t entries, unmeasured_entries;
    uint64_t edges, delayed_edges; /* entries and exits that have a time */
};

void dwt_trace_add(struct dwt_trace *trace, const struct itm_packet *packet);
/* These append whole chunks to `out`. */
void dwt_trace_flush(struct dwt_trace *trace, struct out *out);
void dwt_trace_finish(struct dwt_trace *trace, struct out *out);
/* Warns of what was lost, left out or inexact. */
void dwt_trace_sum_up(const struct dwt_trace *trace, const char *name);
void dwt_trace_free(struct dwt_trace *trace);

#endif
