/*
 * The stage of `record --timeline`. It passes the kernel's records on, and adds what latency needs
 * beside switches: spans, the cause of each wait, holders, wake-ups and priorities.
 */
#ifndef BAREPERF_RECORD_TIMELINE_STAGE_H
#define BAREPERF_RECORD_TIMELINE_STAGE_H

#include "record/run/off_cpu.h"
#include "record/run/workload.h"

enum {
    /* Spans wake nobody, so their rings must be drained this often. */
    TIMELINE_STEP_MS = 4
};

struct timeline_stage;

/*
 * Before the workload is prepared, and after off_cpu_add_event(). It may append events, and it
 * gives the command the address for its spans. Free the result even after a failure.
 */
struct error *timeline_stage_new(event_list *events, struct workload *workload,
                                 struct timeline_stage **result);
void timeline_stage_free(struct timeline_stage *stage);

/* Takes the records of the live stage, and passes them to `off_cpu`. */
struct record_sink *timeline_stage_sink(struct timeline_stage *stage);
/*
 * Once `off_cpu` and the file have begun, and before the first record. The timeline's own records
 * go where those of `off_cpu` do.
 */
void timeline_stage_begin(struct timeline_stage *stage, struct off_cpu *off_cpu, uint64_t event_id);

/* After each drain, which began at `drain_time`, and after off_cpu_read_stacks(). */
void timeline_stage_step(struct timeline_stage *stage, uint64_t drain_time);
/* After the last drain. */
void timeline_stage_end(struct timeline_stage *stage, uint64_t end_time);

/* One sentence on what this user or machine does not let it record, or NULL. */
const char *timeline_stage_lacks(const struct timeline_stage *stage);
void timeline_stage_tell_of_spans(const struct timeline_stage *stage, bool is_quiet);

#endif
