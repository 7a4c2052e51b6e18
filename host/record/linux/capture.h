/* Sampling events: one ring for each CPU, read as one series of records in order of time. */
#ifndef BAREPERF_RECORD_LINUX_CAPTURE_H
#define BAREPERF_RECORD_LINUX_CAPTURE_H

#include "record/linux/event.h"
#include "record/linux/scope.h"
#include "write/writer.h"

struct capture;

/*
 * Opens the events, stopped; any that cannot be sampled is a failure. Each attr keeps what it has,
 * and gains COMMON_SAMPLE_FIELDS, a period if it has none, and what options->call_graph needs.
 * Maps, names and forks are always recorded; data maps too, if an attr has mmap_data.
 *
 * Of the options, this reads period, frequency, call_graph, stack_bytes, ring_bytes,
 * delay_ms, wants_branches, wants_switches and wants_timeline. The events and the scope must
 * outlive the result.
 */
struct error *capture_open(event_list *events, struct scope *scope,
                           const struct measure_options *options, struct capture **result);
void capture_close(struct capture *capture);

/* What a writer needs to know: one item for each event. It lasts as long as the capture. */
const written_event_list *capture_events(const struct capture *capture);

/*
 * Starts sampling, or leaves that to the exec, and then describes the kernel and the tasks that
 * already run. A capture may be started again after a stop.
 */
void capture_start(struct capture *capture, struct record_sink *sink);
/* Starts sampling once its delay is over. Returns the ns until then, or UINT64_MAX. */
uint64_t capture_end_delay(struct capture *capture);
/* Stops sampling and drains the rings, with a last record for any loss not yet reported. */
void capture_stop(struct capture *capture, struct record_sink *sink);

/* Readable when a ring is filling up. */
int capture_wake_file(const struct capture *capture);
void capture_drain(struct capture *capture, struct record_sink *sink);
/* Whether a loss can be for want of room. Newer kernels also count samples that they skipped. */
bool capture_has_overflowed(const struct capture *capture);

#endif
