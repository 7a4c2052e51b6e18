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
#if BAREPERF_MAX_DEPTH < 4 || BAREPERF_MAX_DEPTH >= BAREPERF_STREAM_MAX_ENTRIES
#error "BAREPERF_MAX_DEPTH must be from 4 to 255"
#endif
#if BAREPERF_BUFFER_SIZE != 0 && BAREPERF_BUFFER_SIZE < 512 * BAREPERF_CPUS
#error "BAREPERF_BUFFER_SIZE must be 0, or at least 512 for each core"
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
    uint32_t setting; /* the processor's event code, or the period in the timer's ticks */
};

enum bareperf_filter {
    BAREPERF_BY_TASK,
    BAREPERF_BY_PROCESS,
    BAREPERF_FILTERS,
};

/* Beyond enum PerfStatus: the states that keep other callers out for a moment. */
enum {
    BAREPERF_CHANGING = PERF_STOPPED + 1,
    BAREPERF_CLOSING_CHUNKS, /* stopped, while a reader acts for another core */
};

/* Changed only while no core measures. */
struct bareperf_state {
    uint8_t event_count; /* 0 if there is no configuration */
    bool only_counts;    /* nothing is written */
    uint8_t depth;
    uint8_t flags; /* as in bareperf_extras, like the next two */
    uint8_t jitter;
    uint8_t buffer_mode;
    uint8_t filter_sizes[BAREPERF_FILTERS];
    uint32_t status;
    uint32_t reading; /* nonzero during a read, and while the buffer is swapped */
    uint32_t sample_type;
    uint32_t run;
    uint32_t section;
    void *buffer;
    uint32_t buffer_size;
    PERF_BUF_NOTIFY_HOOK notify;
    PERF_BUF_FLUSH_HOOK flush;
    struct bareperf_task_counts *task_counts;
    uint64_t time; /* of the start, while a run lasts; then how long it lasted */
    uint32_t task_counts_nr;
    struct bareperf_event events[BAREPERF_EVENTS];
    uint32_t filters[BAREPERF_FILTERS][BAREPERF_TASKS ? PERF_MAX_FILTER_TSKS : 1];
    const char *names[BAREPERF_EXTRAS ? BAREPERF_EVENTS : 1];
};

/* One event on one core. */
struct bareperf_tally {
    uint64_t count;
    uint32_t left;    /* events from the start of this period to the next sample */
    uint32_t reading; /* of its hardware counter, when the count was last brought up to date */
};

/* Changed only by its own core, with interrupts masked. */
struct bareperf_cpu {
    bool running;
    bool selected;     /* running, and the task passes the filters */
    uint8_t timed;     /* the timed event's index + 1 while the timer runs, else 0 */
    uint32_t counters; /* those of the PMU that are in use */
    uint32_t task;
    uint32_t process;
    struct bareperf_tally tallies[BAREPERF_EVENTS];
    uint32_t random;
    struct bareperf_task_counts *task_row;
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
    struct bareperf_cpu *cpu = &bareperf_cpus[bareperf_cpu_number()];
    BAREPERF_OPAQUE(cpu);
    return cpu;
}

BAREPERF_INLINE struct bareperf_event *bareperf_event_at(uint32_t index)
{
    struct bareperf_event *event = &bareperf_state.events[index];
    BAREPERF_OPAQUE(event);
    return event;
}

BAREPERF_INLINE struct bareperf_tally *bareperf_tally_at(struct bareperf_cpu *cpu, uint32_t index)
{
    struct bareperf_tally *tally = &cpu->tallies[index];
    BAREPERF_OPAQUE(tally);
    return tally;
}

BAREPERF_INLINE void bareperf_on_each_cpu(void (*function)(void))
{
    if (BAREPERF_SMP) {
        bareperf_port_on_each_cpu(function);
    } else {
        function();
    }
}

BAREPERF_INLINE uint32_t bareperf_event_count(void)
{
    return BAREPERF_EVENTS > 1 ? bareperf_state.event_count : 1;
}

BAREPERF_INLINE bool bareperf_writes(void)
{
    return !BAREPERF_COUNTING || !bareperf_state.only_counts;
}

BAREPERF_INLINE bool bareperf_is_filtered(void)
{
    const uint8_t *sizes = bareperf_state.filter_sizes;
    return BAREPERF_TASKS && (sizes[BAREPERF_BY_TASK] | sizes[BAREPERF_BY_PROCESS]) != 0;
}

BAREPERF_INLINE bool bareperf_has_flag(uint32_t flag)
{
    return BAREPERF_EXTRAS && (bareperf_state.flags & flag) != 0;
}

BAREPERF_INLINE bool bareperf_buffer_mode_is(enum bareperf_buffer_mode mode)
{
    return BAREPERF_EXTRAS && bareperf_state.buffer_mode == mode;
}

void bareperf_call_flush_hook(void);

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
