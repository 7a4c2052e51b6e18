/*
 * The first pass over a stream: all but the samples. Metadata may come after the samples that it
 * describes, so it is collected first and then published to the recording.
 */
#ifndef BAREPERF_READ_STREAM_INDEX_H
#define BAREPERF_READ_STREAM_INDEX_H

#include "read/recording.h"
#include "read/stream/walker.h"

struct stream_target {
    bool is_known;
    enum arch arch;
    uint32_t cores, event_count;
    uint64_t clock_rate; /* Hz, or 0 */
    struct build_id build_id;
};

struct stream_boot {
    uint64_t start, length;      /* ns: boots follow one another on one time line */
    struct stream_target target; /* the first that was seen */
};

/* From one start to its stop. */
struct stream_run {
    uint32_t boot;
    struct stream_target target;
    uint32_t described_events;
    bool uses_clock; /* its samples have times, or it has a timeline */
    uint64_t first_ticks, last_ticks;
    uint64_t samples;
    uint64_t timer_samples, timer_microseconds;
    uint64_t spent_ticks, samples_at_cost; /* on all cores, as of the newest COST */
    uint64_t code_start, code_size;        /* from LIMITS; a size of 0 is unknown */
};

struct stream_event {
    uint32_t index;   /* in its run */
    const char *name; /* NULL until it is described */
    uint32_t type, id;
    bool is_sampled;
    uint64_t period; /* as the target gave it */
    uint64_t scale;  /* what one of the target's counts is worth */
    uint64_t samples;
    uint32_t published; /* its index in recording.events */
};

/* A task's name, or with no name a mapping. */
struct stream_change {
    uint32_t run, nudge;
    uint64_t ticks, time, order;
    uint32_t id; /* the task or the process */
    struct task task;
    struct mapping mapping;
};

struct stream_task {
    uint32_t boot, tid;
    bool is_named;
};

/* The newest COST of one run on one core. Times are ticks. */
struct stream_cost {
    uint32_t run, cpu; /* the key */
    uint64_t elapsed, spent, longest;
    uint64_t halts; /* only a host that halts the target counts them */
};

/* A span or a handler passed its limit, and the target froze its buffer. */
struct stream_overrun {
    const char *span; /* NULL for a handler */
    uint32_t number, microseconds;
};

/* What the user should be told. */
struct stream_tally {
    uint64_t samples;
    uint64_t dropped, dropped_other;          /* by the target */
    uint64_t missing_chunks, missing_samples; /* between the target and here */
    uint64_t overwritten, before_capture;     /* samples */
    uint64_t malformed_chunks;
    uint64_t late_samples, skipped_periods;
    bool has_halts_in_times;
};

/* Set `recording`, and leave the rest zero. */
struct stream_index {
    struct walker walker; /* first, so that its callback can find the rest */
    struct recording *recording;
    struct stream_tally tally;
    VEC(struct stream_boot) boots;
    VEC(struct stream_run) runs;
    VEC(struct stream_event) events;
    struct id_map run_ids, event_ids; /* by (boot, number) and by (run, index) */
    VEC(struct stream_task) tasks;
    struct id_map task_ids; /* by (boot, tid) */
    TABLE(struct interrupt_exits) interrupts;
    struct id_map unreliable_interrupts; /* the numbers of those with missed exits */
    TABLE(struct stream_cost) costs;
    struct names labels;           /* of spans and objects */
    struct stream_overrun overrun; /* the last; with 0 microseconds if there is none */
    uint64_t damaged;              /* chunks, before the newest whole one */
    struct id_map processes;       /* (boot, pid) pairs that have mappings */

    struct heap_order *heap_order; /* see heap_calls.h; or NULL */

    VEC(struct stream_change) changes; /* not yet published */
    VEC(struct count) counts;          /* likewise; `event` is an index in `events` */
    size_t published_boots, published_events, published_tasks;

    struct {
        uint32_t stored; /* what the next chunk should say */
        bool is_running;
        bool ends_malformed; /* so no later chunk has said how many samples that cost */
    } cores[UINT8_MAX + 1];
};

/* `damaged` counts the damaged chunks seen so far. */
void stream_index_add(struct stream_index *index, const struct chunk *chunk, uint64_t damaged);
/* After the last chunk. */
void stream_index_finish(struct stream_index *index);
/* Whether the newest run has had all its metadata. */
bool stream_index_is_described(const struct stream_index *index);
/* Adds the task if it is new. The result lasts until the next call. */
struct stream_task *stream_index_task(struct stream_index *index, uint32_t boot, uint32_t tid);
void stream_index_free(struct stream_index *index);

/* These are safe from many threads, and give NULL for what was never added. */
const struct stream_run *stream_index_run(const struct stream_index *index, uint32_t boot,
                                          uint32_t number);
const struct stream_event *stream_index_event(const struct stream_index *index,
                                              const struct stream_run *run, uint32_t event);

static inline uint64_t stream_tally_lost(const struct stream_tally *tally)
{
    return tally->dropped + tally->missing_samples;
}

#endif
