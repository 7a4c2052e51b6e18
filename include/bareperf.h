/*
 * What los_perf.h lacks. Calls that return uint32_t give LOS_OK or a LOS_ERRNO_PERF_* code unless
 * they say otherwise. The two headers drive the same measurement and can be mixed freely.
 * With several cores, only a task may configure, start or stop.
 */
#ifndef BAREPERF_H
#define BAREPERF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bareperf_options.h"
#include "los_perf.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The id of a software event that the application defines and raises with bareperf_event(). To
 * configure one, give bareperf_configure() extras, even if they are all zero. */
#define BAREPERF_USER_EVENTS 8U
#define BAREPERF_USER_EVENT(n) (8U + (n))

/* bareperf_extras.flags */
#define BAREPERF_MIXED_TYPES 0x1U /* types[] replaces eventsCfg.type */
#define BAREPERF_TIMELINE 0x2U    /* record switches, interrupts, waits and spans, with times */
#define BAREPERF_SAVE_COUNTS 0x4U /* write the counts to the stream in counting mode too */

/* What happens when the buffer is full. Whatever is dropped is counted as lost. */
enum bareperf_buffer_mode {
    BAREPERF_STREAMING,   /* drop new samples until a read makes room */
    BAREPERF_KEEP_OLDEST, /* drop all new samples until the next start, so there are no gaps */
    BAREPERF_KEEP_NEWEST, /* overwrite the oldest samples, as a flight recorder does */
};

/* One task's counts, over all cores. */
struct bareperf_task_counts {
    uint32_t used; /* nonzero if the row belongs to a task */
    uint32_t task;
    uint64_t counts[PERF_MAX_EVENT];
};

/* All zeroes mean the behaviour of LOS_PerfConfig. Arrays run parallel to eventsCfg.events. */
struct bareperf_extras {
    uint32_t flags;
    uint32_t types[PERF_MAX_EVENT];    /* enum PerfEventType, with BAREPERF_MIXED_TYPES */
    const char *names[PERF_MAX_EVENT]; /* for user and raw events; kept by reference */
    uint32_t count_only;               /* bit i: event i is counted while the others are sampled */
    uint32_t depth;                    /* callers to walk, up to BAREPERF_MAX_DEPTH; or 0 */
    /* Vary each period at random by up to this percentage (at most 50, which is also the best
     * value), so that sampling cannot lock on to a loop or to the tick. */
    uint32_t jitter;
    uint32_t buffer_mode; /* enum bareperf_buffer_mode */
    /* A table that each start clears and the library fills, a row for each task that runs. Read it
     * after stop. Tasks that find it full are in the totals only. */
    struct bareperf_task_counts *task_counts;
    uint32_t task_counts_nr;
    __extension__ union {
        uint32_t reserved[4]; /* the last three must be zero */
        /* After so long, each core stops measuring at its next sample or bareperf_poll(), even if
         * no task can run to stop it. The status changes only with a stop. 0 is no limit. */
        uint32_t duration_ms;
    };
};

/* LOS_PerfConfig with extras, which may be NULL. What this build cannot do is refused, and with
 * none of the features of BAREPERF_EXTRAS that is any extras. */
uint32_t bareperf_configure(const PerfConfigAttr *attr, const struct bareperf_extras *extras);

/* LOS_PerfStart and LOS_PerfStop, but with a result, and silent. */
uint32_t bareperf_start(uint32_t section);
uint32_t bareperf_stop(void);

enum PerfStatus bareperf_status(void);

/* Whether this build, on this processor, can count the event. */
bool bareperf_supports(uint32_t type, uint32_t id);

/* The name that LOS_PerfStop prints for the event, or "unknown". With BAREPERF_COUNTING or
 * BAREPERF_ACCOUNTS, like bareperf_elapsed_us(). */
const char *bareperf_event_name(uint32_t type, uint32_t id);

/*
 * The count of eventsCfg.events[event] since the last start, on one core or on all. A timed event
 * counts periods, and predivided cycles are multiplied back. Allowed while running, from a task.
 * With BAREPERF_COUNTING or BAREPERF_ACCOUNTS.
 */
#define BAREPERF_ALL_CPUS 0xFFFFFFFFU
uint32_t bareperf_count(uint32_t event, uint32_t cpu, uint64_t *count);

/* Microseconds from the last start to its stop, or to now. */
uint64_t bareperf_elapsed_us(void);

/* Totals over all cores since boot, modulo 2^32. */
struct bareperf_losses {
    uint32_t produced;   /* samples taken: each is stored in the buffer or lost */
    uint32_t lost;       /* samples dropped or overwritten */
    uint32_t lost_other; /* timeline, release and count records dropped */
};
void bareperf_losses(struct bareperf_losses *losses);

/*
 * While running, reads give whole chunks of the stream, so the newest samples wait for up to a
 * quarter of a second, and another core's also until it next writes. After this call the next reads
 * give all of their own core's at once.
 */
void bareperf_flush(void);

/*
 * LOS_PerfDataRead as text that can share a console with log lines. Writes one line, with its
 * newline and a terminator, and returns its length: 0 if there is no data or size is under 10.
 * With BAREPERF_TEXT_FRAMING.
 */
#define BAREPERF_LINE_SIZE 78U
uint32_t bareperf_read_line(char *line, uint32_t size);

/*
 * A span is a stretch of the application's work, which `bareperf latency` times. It begins and ends
 * in the same task or handler, under the same name, and spans may nest. They are recorded under
 * BAREPERF_TIMELINE, or on Linux by `bareperf record --timeline`; otherwise these do nothing.
 *
 * A name is remembered by its address, so its text must never change: use a string literal. Spans
 * are told apart by the first BAREPERF_SPAN_NAME_MAX bytes of that text.
 */
#define BAREPERF_SPAN_NAME_MAX 40U
void bareperf_span_begin(const char *name);
void bareperf_span_end(const char *name);

/*
 * On a target: names a mutex, semaphore or queue in the timeline, in place of any name that the
 * kernel has for it. The text is kept by reference, and a name of NULL gives its place up. Returns
 * LOS_ERRNO_PERF_BUF_ERROR if all places are taken. Allowed while running.
 */
#define BAREPERF_NAMED_OBJECTS 16U
uint32_t bareperf_name_object(const void *object, const char *name);

/*
 * On a target: ends the measurement as soon as the span, or the handler of interrupt n, has ended
 * after more than that time. With BAREPERF_TIMELINE and BAREPERF_KEEP_NEWEST, the buffer then holds
 * that instance and what led up to it. A handler's time leaves out nested handlers and the
 * profiler. Call these while stopped. A limit holds for all later runs, until it is set to 0. The
 * name is kept by reference. With BAREPERF_TIMELINE_RECORDS and BAREPERF_BUFFER_MODES.
 */
#define BAREPERF_MAX_LIMITS 4U
uint32_t bareperf_limit_span(const char *name, uint32_t microseconds);
uint32_t bareperf_limit_irq(uint32_t n, uint32_t microseconds);

/* Not for direct use: the parts of the hooks that are inlined. */
extern uint8_t bareperf_hooks_armed[BAREPERF_USER_EVENT(BAREPERF_USER_EVENTS)];
#define BAREPERF_ARMED(slot) __atomic_load_n(&bareperf_hooks_armed[slot], __ATOMIC_RELAXED)
void bareperf_arch_event(uint32_t armed, uintptr_t value);

/*
 * Raises a software event, from a task or an interrupt. Its samples carry the value, and name the
 * function that holds this call.
 */
static inline __attribute__((always_inline)) void bareperf_event(uint32_t id, uintptr_t value)
{
    bool exists = id != 0 && id != PERF_COUNT_SW_MAX && id < sizeof bareperf_hooks_armed;
    uint32_t armed = BAREPERF_SW_PMU && exists ? BAREPERF_ARMED(id) : 0U;
    if (__builtin_expect(armed != 0, 0)) {
        bareperf_arch_event(armed, value);
        __asm__ volatile(""); /* a tail call would hide this function from the sample */
    }
}

/* With libbareperf's own compiler flags, a span that is not recorded costs not even a call. */
#ifdef BAREPERF_LINUX_LIBRARY
extern const uint32_t *const bareperf_spans_armed; /* not for direct use */

static inline void bareperf_span_if_armed(void (*mark)(const char *), const char *name)
{
    if (__builtin_expect(__atomic_load_n(bareperf_spans_armed, __ATOMIC_RELAXED) != 0, 0))
        mark(name);
}
#define bareperf_span_begin(name) bareperf_span_if_armed(bareperf_span_begin, name)
#define bareperf_span_end(name) bareperf_span_if_armed(bareperf_span_end, name)
#endif

#ifdef __cplusplus
}
#endif

#endif
