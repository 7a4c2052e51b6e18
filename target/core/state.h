/* The configuration in force, and what each core knows while it measures. */
#ifndef BAREPERF_CORE_STATE_H
#define BAREPERF_CORE_STATE_H

#include "core/shared.h"

/* How stacks are taken. With neither of these, it is by frame pointers. */
#define BAREPERF_HAS_TABLE (BAREPERF_BACKTRACE && BAREPERF_TABLE_SIZE > 0)
#define BAREPERF_SLICES (BAREPERF_BACKTRACE && !BAREPERF_HAS_TABLE && !BAREPERF_FRAME_POINTERS)

#if BAREPERF_CLASSIC_FORMAT && BAREPERF_BACKTRACE && !BAREPERF_FRAME_POINTERS
#error "The classic format holds call chains, so it needs BAREPERF_FRAME_POINTERS"
#endif
#if BAREPERF_HAS_TABLE && (BAREPERF_CLASSIC_FORMAT || BAREPERF_MAPPINGS)
#error "The unwind table is for the stream of one image: turn CLASSIC_FORMAT and MAPPINGS off"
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

/* With no stacks and no names, a sample that begins a chunk is short enough as it is. */
#define BAREPERF_WORKS_AHEAD (!BAREPERF_CLASSIC_FORMAT && (BAREPERF_BACKTRACE || BAREPERF_TASKS))

/* There is only one timed event. */
#define BAREPERF_EVENTS (BAREPERF_HW_PMU || BAREPERF_SW_PMU ? PERF_MAX_EVENT : 1)
#define BAREPERF_KEEPS_COUNTS (BAREPERF_COUNTING || BAREPERF_ACCOUNTS || BAREPERF_TASK_COUNTS)

/* With predivided, the cycle counter counts one for every so many. */
#define BAREPERF_DIVISOR 64U

struct bareperf_event {
    uint8_t type;
    uint8_t counter; /* of the PMU */
    bool sampled;
    bool divided;
    uint32_t id;
    uint32_t period;
    uint32_t setting;  /* the processor's event code, or the period in the timer's ticks */
    uint32_t shortest; /* with jitter, periods have this length and the following ones */
    uint32_t lengths;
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
    bool frozen; /* by bareperf_freeze(), which alone of these may come at any time */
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
    uint64_t time;     /* of the start, while a run lasts; then how long it lasted */
    uint64_t duration; /* the most that a run may last, in the clock's ticks; or 0 */
    uint32_t task_counts_nr;
    struct bareperf_event events[BAREPERF_EVENTS];
    uint32_t filters[BAREPERF_FILTERS][BAREPERF_TASKS ? PERF_MAX_FILTER_TSKS : 1];
    const char *names[BAREPERF_CUSTOM_EVENTS ? BAREPERF_EVENTS : 1];
};

/* One event on one core. */
struct bareperf_tally {
    uint64_t count;
    uint32_t left;    /* events from the start of this period to the next sample */
    uint32_t reading; /* of its hardware counter, when the count was last brought up to date */
};

/* What taking samples has cost one core, in the clock's ticks. */
struct bareperf_cost {
    uint64_t since;
    uint64_t spent;
    uint32_t longest;
};

/* Changed only by its own core, with interrupts masked. */
struct bareperf_cpu {
    bool running;
    bool selected;     /* running, and the task passes the filters */
    uint8_t timed;     /* the timed event's index + 1 while the timer runs, else 0 */
    bool has_timeline; /* running, with a timeline */
    uint32_t counters; /* those of the PMU that are in use */
    uint32_t task;
    uint32_t process;
    struct bareperf_tally tallies[BAREPERF_EVENTS];
    uint32_t random;
    struct bareperf_task_counts *task_row;
    bool tells_tasks_apart; /* running, with a filter or with counts for each task */
    struct bareperf_cost cost;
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

BAREPERF_INLINE struct bareperf_event *bareperf_event_at(uint32_t index)
{
    return &bareperf_state.events[BAREPERF_EVENTS > 1 ? index : 0];
}

/* The name that the application gave the event, or NULL. */
BAREPERF_INLINE const char *bareperf_custom_name(uint32_t index)
{
    return BAREPERF_CUSTOM_EVENTS ? bareperf_state.names[index] : NULL;
}

BAREPERF_INLINE bool bareperf_is_divided(const struct bareperf_event *event)
{
    return BAREPERF_HW_PMU && event->divided;
}

/* From what the event's counter counted to events. */
BAREPERF_INLINE uint64_t bareperf_events_counted(const struct bareperf_event *event, uint64_t count)
{
    return bareperf_is_divided(event) ? count * BAREPERF_DIVISOR : count;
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

BAREPERF_INLINE bool bareperf_has_timeline(void)
{
    return BAREPERF_HAS_TIMELINE && (bareperf_state.flags & BAREPERF_TIMELINE) != 0;
}

BAREPERF_INLINE bool bareperf_buffer_mode_is(enum bareperf_buffer_mode mode)
{
    return BAREPERF_BUFFER_MODES && bareperf_state.buffer_mode == mode;
}

/* Whether another core has frozen the buffer. The core that does so stops. */
BAREPERF_INLINE bool bareperf_is_frozen(void)
{
    return BAREPERF_SMP && BAREPERF_BUFFER_MODES && BAREPERF_PEEK(bareperf_state.frozen);
}

BAREPERF_INLINE void bareperf_call_flush_hook(void)
{
    PERF_BUF_FLUSH_HOOK flush = BAREPERF_PEEK(bareperf_state.flush);
    if (flush != NULL && (BAREPERF_BUFFER_SIZE > 0 || bareperf_state.buffer != NULL)) {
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

/* Stops this core if the run has lasted as long as it may. With BAREPERF_ACCOUNTS. */
void bareperf_check_duration(void);

BAREPERF_INLINE void bareperf_stop_if_due(void)
{
    if (BAREPERF_ACCOUNTS && bareperf_state.duration != 0) {
        bareperf_check_duration();
    }
}

/* bareperf_freeze(), for registers whose pc may be a return address. They may be NULL. */
void bareperf_freeze_with(const struct bareperf_regs *regs, bool has_return_address);

/*
 * Moves from stopped to BAREPERF_CHANGING, initialising the port first if nobody has. The caller
 * then releases the next status.
 */
uint32_t bareperf_begin_change(void);

#endif
