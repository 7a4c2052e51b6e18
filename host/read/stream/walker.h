/*
 * Follows a series of chunks: reboots, gaps, each core's clock, and who holds each core. Indexing
 * and delivering both walk this way, so they agree, and either can resume from a saved position.
 */
#ifndef BAREPERF_READ_STREAM_WALKER_H
#define BAREPERF_READ_STREAM_WALKER_H

#include "base/id_map.h"
#include "base/vec.h"
#include "read/sample.h"
#include "read/stream/decoder.h"

enum {
    MAX_NESTED_INTERRUPTS = 16
};

/* A tid of NO_ID is nobody that we know. */
struct owner {
    uint32_t pid, tid;
};

/* A handler that has been entered and not yet left. */
struct open_handler {
    uint64_t since; /* ticks */
    uint32_t number;
    uint32_t signs_of_tasks; /* switches, and samples outside handlers, since then */
};

struct core_position {
    bool is_seen;
    bool has_hole;       /* timeline records were dropped after the last chunk, or may have been */
    bool has_gap;        /* timeline records are missing, and none has come since */
    bool is_in_timeline; /* one has been read, and its section has not ended */
    uint64_t timeline_ticks; /* of the last timeline record */
    uint64_t block_ticks;    /* of the last BLOCK, whose stack may come in the next chunk */
    struct bareperf_chunk_header header;
    struct stream_context context;
    uint64_t ticks;      /* of the last record, with wraps undone */
    uint64_t wrap_ticks; /* what has been added to undo them */
    struct owner task;
    uint64_t task_since; /* ticks */
    uint32_t nesting;
    struct open_handler handlers[MAX_NESTED_INTERRUPTS]; /* outermost first */
};

struct stream_position {
    uint32_t boot; /* the reboots so far */
    VEC(struct core_position) cores;
};

enum interval_end {
    END_SEEN,
    END_OF_RECORD, /* it was going on when the section stopped, or the records broke off */
    END_MISSED,    /* a handler that must have ended earlier, with no record of it */
};

/* All zeros is at the start of a stream. */
struct walker {
    /* Optional. Its times are the core's ticks, in the run of the core's context. */
    void (*interval_ended)(struct walker *walker, const struct core_position *core,
                           const struct interval *interval, enum interval_end how);
    /* Optional. The core's timeline has ended with its section or the stream, not by a reboot. */
    void (*timeline_ended)(struct walker *walker, const struct core_position *core);
    struct stream_position position;

    struct decoder decoder;
    struct core_position *core;            /* that of the present chunk */
    bool is_core_new;                      /* it is the core's first chunk since the boot */
    struct bareperf_chunk_header previous; /* otherwise, the one before */
    unsigned wrapped_bits;                 /* the width of a clock that was seen to wrap, or 0 */
    uint32_t context_samples;              /* since the last CONTEXT */
    bool has_switched;                     /* the last SWITCH or TIMELINE was to another task */
    bool ends_gap;                         /* the last timeline record was the first after one */
    uint64_t gap_start;                    /* then, the ticks of the one before it */
};

void walker_enter(struct walker *walker, const struct chunk *chunk);
/* decoder_next(), which also brings the core's position up to date. */
bool walker_next(struct walker *walker);
/* Ends all runs and handlers, as at the end of a stream. */
void walker_release_cores(struct walker *walker);

/* The task that the record just read is about. */
struct owner walker_task(const struct walker *walker);
/*
 * Nanoseconds to add to the record's time, so that a change of name or mapping falls after the
 * samples before it even where they have no time of their own.
 */
uint32_t walker_time_nudge(const struct walker *walker);

struct stream_position stream_position_copy(const struct stream_position *position);
void stream_position_free(struct stream_position *position);

#endif
