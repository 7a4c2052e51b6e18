/* The configuration in force, and what each core knows while it measures. */
#ifndef BAREPERF_CORE_STATE_H
#define BAREPERF_CORE_STATE_H

#include "core/shared.h"

#if BAREPERF_CLASSIC_FORMAT && BAREPERF_BACKTRACE && !BAREPERF_FRAME_POINTERS
#error "The classic format holds call chains, so it needs BAREPERF_FRAME_POINTERS"
#endif
#if BAREPERF_CLOCK_BITS < 64 && BAREPERF_SMP
#error "Several cores need a 64-bit clock: extend it in the port"
#endif
#if BAREPERF_MAPPINGS && !BAREPERF_TASKS
#error "BAREPERF_MAPPINGS needs BAREPERF_TASKS"
#endif
#if BAREPERF_MAX_DEPTH < 4 || BAREPERF_MAX_DEPTH > BAREPERF_STREAM_MAX_ENTRIES
#error "BAREPERF_MAX_DEPTH must be from 4 to 256"
#endif
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Only little-endian targets are supported"
#endif

/* There is only one timed event. */
#define BAREPERF_EVENTS (BAREPERF_HW_PMU || BAREPERF_SW_PMU ? PERF_MAX_EVENT : 1)
#define BAREPERF_KEEPS_COUNTS (BAREPERF_COUNTING || BAREPERF_EXTRAS)

struct bareperf_event {
    uint8_t type;
    uint8_t counter; /* of the PMU */
    bool sampled;
    bool divided;
    uint32_t id;
    uint32_t period;
    const char *name;
};

struct bareperf_filter {
    uint32_t count;
    uint32_t ids[BAREPERF_TASKS ? PERF_MAX_FILTER_TSKS : 1];
};

/* Beyond enum PerfStatus: the states that keep other callers out for a moment. */
enum {
    BAREPERF_CHANGING = PERF_STOPPED + 1,
    BAREPERF_CLOSING_CHUNKS, /* stopped, while a reader acts for another core */
};

/* Changed only while no core measures. */
struct bareperf_state {
    uint8_t event_count; /* 0 if there is no configuration */
    bool writes;         /* this run has output */
    bool filtered;
    uint8_t flags; /* as in bareperf_extras, like the next two */
    uint8_t jitter;
    uint8_t buffer_mode;
    uint16_t depth;
    uint32_t status;
    uint32_t sample_type;
    uint32_t run;
    uint32_t section;
    void *buffer;
    uint32_t buffer_size;
    PERF_BUF_NOTIFY_HOOK notify;
    PERF_BUF_FLUSH_HOOK flush;
    struct bareperf_task_counts *task_counts;
    uint32_t task_counts_nr;
    uint64_t started;
    uint64_t stopped;
    struct bareperf_event events[BAREPERF_EVENTS];
    struct bareperf_filter tasks;
    struct bareperf_filter processes;
};

/* Changed only by its own core, with interrupts masked. */
struct bareperf_cpu {
    bool running;
    bool selected; /* running, and the task passes the filters */
    uint32_t task;
    uint32_t process;
    uint32_t random;
    struct bareperf_task_counts *task_row;
    uint64_t counts[BAREPERF_EVENTS];
    uint32_t left[BAREPERF_EVENTS]; /* events until the next sample */
};

extern struct bareperf_state bareperf_state;
extern struct bareperf_cpu bareperf_cpus[BAREPERF_CPUS];

/* Stays right only while interrupts are masked. */
BAREPERF_INLINE uint32_t bareperf_cpu_number(void)
{
    return BAREPERF_SMP ? bareperf_port_cpu() : 0;
}

BAREPERF_INLINE struct bareperf_cpu *bareperf_this_cpu(void)
{
    return &bareperf_cpus[bareperf_cpu_number()];
}

BAREPERF_INLINE void bareperf_on_each_cpu(void (*function)(void))
{
    if (BAREPERF_SMP) {
        bareperf_port_on_each_cpu(function);
    } else {
        function();
    }
}

BAREPERF_INLINE bool bareperf_has_flag(uint32_t flag)
{
    return BAREPERF_EXTRAS && (bareperf_state.flags & flag) != 0;
}

BAREPERF_INLINE bool bareperf_buffer_mode_is(enum bareperf_buffer_mode mode)
{
    return BAREPERF_EXTRAS && bareperf_state.buffer_mode == mode;
}

BAREPERF_INLINE void bareperf_call_flush_hook(void)
{
    PERF_BUF_FLUSH_HOOK flush = BAREPERF_PEEK(bareperf_state.flush);
    if (BAREPERF_RARELY(flush != NULL)) {
        flush(bareperf_state.buffer, bareperf_state.buffer_size);
    }
}

BAREPERF_INLINE void bareperf_call_notify_hook(void)
{
    PERF_BUF_NOTIFY_HOOK notify = BAREPERF_PEEK(bareperf_state.notify);
    if (notify != NULL) {
        notify();
    }
}

/*
 * Moves from stopped to BAREPERF_CHANGING, initialising the port first if nobody has. The caller
 * then releases the next status.
 */
uint32_t bareperf_begin_change(void);

#endif
