/*
 * Follows tasks and maps while they are recorded, and turns each sample's stack memory into a call
 * chain before passing it on. It remembers only as much of the past as a late record can need.
 */
#ifndef BAREPERF_RECORD_RUN_LIVE_H
#define BAREPERF_RECORD_RUN_LIVE_H

#include "read/recording.h"
#include "record/linux/event.h"
#include "write/writer.h"

#define NATIVE_REGISTERS (sizeof(long) == 4 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64)

struct live_setup {
    /* The two lists match. A sample loses the `stack_fields` of its event. */
    const event_list *events;
    const written_event_list *opened;
    struct record_sink *next;
    struct sink *observer; /* or NULL */
    struct writer *writer; /* gets the build ids; or NULL */
    bool keeps_files;
};

struct live;

NEVER_NULL struct live *live_new(const struct live_setup *setup);
/* Stores the files that it has kept. */
void live_free(struct live *live);

struct record_sink *live_sink(struct live *live);
struct recording *live_recording(struct live *live);
/* For that recording; NULL if none can be made. */
struct symbolizer *live_symbolizer(struct live *live);
/* Frees that and the unwinder, and drops unused objects. Only for one that writes no file. */
void live_forget(struct live *live);
/* The samples that could not be decoded. They count among the recording's losses. */
uint64_t live_undecodable(const struct live *live);
/* The index of the event whose records carry this id, or NO_ID. */
uint32_t live_event(const struct live *live, uint64_t id);

/*
 * For a task that is not running: sets the sample's ip and, if it `has_chain`, a chain that lasts
 * until the next record. `values` has one for each register of `mask`, in perf's numbering.
 */
void live_locate_task(struct live *live, uint64_t mask, const uint64_t *values,
                      struct made_sample *made);

#endif
