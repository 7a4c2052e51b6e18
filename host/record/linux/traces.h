/* The buffers that a tracing PMU fills, one beside each ring. The ring says what has come. */
#ifndef BAREPERF_RECORD_LINUX_TRACES_H
#define BAREPERF_RECORD_LINUX_TRACES_H

#include "record/linux/rings.h"

enum {
    /*
     * A ring beside a trace holds little but notices. This leaves room for the trace in the 516 KB
     * that any user may lock for each CPU.
     */
    TRACED_RING_BYTES = 256 << 10
};

/*
 * Gives a buffer to each ring that one of the descriptors is connected to. All buffers have one
 * size, which is smaller if the user may not lock so much memory.
 */
struct error *traces_open(struct rings *rings, const descriptor_list *descriptors);
/* Before the descriptors are closed. */
void traces_close(struct rings *rings);

/*
 * Has the event decode the trace that a PERF_RECORD_AUX announces. Returns whether the buffer had
 * filled up, after which the kernel has stopped the event.
 */
bool traces_take(struct rings *rings, const struct perf_event_header *record,
                 const struct linux_event *event, struct record_sink *sink);

#endif
