/*
 * Writes the stream of docs/stream-format.md on the host, for firmware that is watched from outside
 * and so writes none itself. The result is one run with one event.
 */
#ifndef BAREPERF_WRITE_STREAM_WRITER_H
#define BAREPERF_WRITE_STREAM_WRITER_H

#include "bareperf_stream.h"
#include "base/out.h"
#include "read/object.h"
#include "read/sample.h"

struct stream_writer;

struct stream_description {
    enum bareperf_observer observer;
    enum arch arch;
    uint32_t cores;      /* 1 to 256 */
    uint64_t clock_rate; /* in Hz, of every `time` below; 0 if there are no times */
    uint32_t period_us;  /* as asked for: see stream_writer_set_period() */
    /* With no period in time, the event is `cycles`, or without this one too `pc-samples`. */
    uint32_t period_cycles;
    struct build_id build_id;
    bool has_stacks;
    bool has_timeline; /* stream_writer_add_handler() will be called */
};

/* All zeros but for `pc` is a sample on core 0, in no known task. */
struct observed_sample {
    uint32_t cpu;
    uint64_t time; /* never falls on one core */
    uint64_t pc;
    bool lacks_pc;            /* which only a sleeping core may */
    bool is_asleep;           /* this takes the place of the task */
    uint32_t irq;             /* 0 in a task, or n + 1 in interrupt n; on Cortex-M, exception n */
    const char *handler_name; /* or NULL; for an interrupt from BAREPERF_FIRST_UNNUMBERED_IRQ on */

    const char *task_name; /* NULL if the task is unknown, and "" if only its name is */
    uint32_t task;
    bool is_idle;

    /* What follows the PC in a sample's chain: return addresses, and markers for interruptions. */
    const uint64_t *callers;
    uint32_t caller_count;
    enum bareperf_cut cut;
};

NEVER_NULL struct stream_writer *stream_writer_new(const struct stream_description *description);
void stream_writer_free(struct stream_writer *writer);

void stream_writer_add_sample(struct stream_writer *writer, const struct observed_sample *sample);
void stream_writer_add_switch(struct stream_writer *writer, uint32_t cpu, uint64_t time,
                              uint32_t task, const char *name);
/* The entry into interrupt `number`, or the exit from it. */
void stream_writer_add_handler(struct stream_writer *writer, uint32_t cpu, uint64_t time,
                               uint32_t number, bool is_exit);
/* Samples, and entries or exits, that went missing since the core's last record. */
void stream_writer_add_losses(struct stream_writer *writer, uint32_t cpu, uint32_t samples,
                              uint32_t others);
/* The mean time for which the firmware really ran between samples. The last one given holds. */
void stream_writer_set_period(struct stream_writer *writer, uint32_t period_us);
/* For how long the firmware has been stopped so far, and the longest stop, in the clock's ticks. */
void stream_writer_set_cost(struct stream_writer *writer, uint64_t spent, uint64_t longest,
                            uint64_t halts);

/* Closes the open chunks, and moves all closed ones to `out`. Ten times a second is enough. */
void stream_writer_flush(struct stream_writer *writer, uint64_t time, struct out *out);
/* The same, after ending the measurement. */
void stream_writer_finish(struct stream_writer *writer, uint64_t time, struct out *out);

#endif
