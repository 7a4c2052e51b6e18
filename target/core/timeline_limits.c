/* Times the spans and handlers that have a limit, and freezes the buffer when one passes it. */
#include "core/metadata.h"
#include "core/timeline.h"

#if BAREPERF_HAS_TIMELINE && BAREPERF_BUFFER_MODES

#define LIMITS_OPEN_SPANS 8U
#define LIMITS_NESTED_HANDLERS 8U
/* With the ring's slack, this holds the record of an overrun. */
#define LIMITS_OVERRUN_BYTES 16U

/* Changed only while no core measures. */
static struct limit {
    const char *span; /* NULL for a handler */
    uint32_t number;
    uint32_t microseconds; /* 0 in a free place */
    uint64_t ticks;
} limits[BAREPERF_MAX_LIMITS];

/* Tasks move between cores, so all share these. Only its owner changes one that is taken. */
static struct limits_span {
    uint32_t limit; /* its index + 1, or 0 in a free place */
    uint32_t irq;   /* BAREPERF_IN_TASK only once the owner has been filled in */
    uint32_t owner; /* the task, or the handler's core */
    uint64_t since;
} limits_spans[LIMITS_OPEN_SPANS];

#define LIMITS_NOBODY UINT32_MAX /* as an irq */

static struct limits_core {
    uint32_t depth;
    uint32_t in_handlers; /* the ticks of all that have ended, each without those inside it */
    struct {
        uint32_t number, since;
    } open[LIMITS_NESTED_HANDLERS];
} limits_cores[BAREPERF_CPUS];

static bool limits_are_one_name(const char *name, const char *other)
{
    for (uint32_t i = 0; name != other && i < BAREPERF_SPAN_NAME_MAX; i++) {
        if (name == NULL || other == NULL || name[i] != other[i]) {
            return false;
        }
        if (name[i] == '\0') {
            break;
        }
    }
    return true;
}

static struct limit *limits_find(const char *span, uint32_t number)
{
    for (struct limit *limit = limits; limit != limits + BAREPERF_MAX_LIMITS; limit++) {
        if (limit->microseconds != 0 && limit->number == number &&
            limits_are_one_name(limit->span, span)) {
            return limit;
        }
    }
    return NULL;
}

static void limits_judge(const struct limit *limit, uint64_t ticks)
{
    struct bareperf_writer *writer = bareperf_this_writer();

    if (limit == NULL || ticks <= limit->ticks) {
        return;
    }
    uint32_t delay = bareperf_timeline_enter(writer, LIMITS_OVERRUN_BYTES, BAREPERF_ENDS);
    uintptr_t numbers[] = {delay, limit->microseconds,
                           limit->span == NULL ? BAREPERF_IN_IRQ(limit->number) : BAREPERF_IN_TASK,
                           bareperf_text_length(limit->span, BAREPERF_SPAN_NAME_MAX)};
    if (delay != BAREPERF_NO_DELAY) {
        bareperf_put_sized(writer, BAREPERF_TAG_OVERRUN, numbers, BAREPERF_COUNT_OF(numbers),
                           limit->span);
        bareperf_ring_leave(&writer->ring);
    }
    bareperf_freeze_with(NULL, false);
}

static void limits_free_span(struct limits_span *span)
{
    BAREPERF_POKE(span->irq, LIMITS_NOBODY);
    bareperf_release(&span->limit, 0);
}

static struct limits_span *limits_find_span(uint32_t limit, uint32_t irq, uint32_t owner)
{
    for (struct limits_span *span = limits_spans; span != limits_spans + LIMITS_OPEN_SPANS;
         span++) {
        if (bareperf_acquire(&span->irq) == irq && BAREPERF_PEEK(span->limit) == limit &&
            BAREPERF_PEEK(span->owner) == owner) {
            return span;
        }
    }
    return NULL;
}

static struct limits_span *limits_take_span(uint32_t limit, uint32_t irq, uint32_t owner)
{
    for (struct limits_span *span = limits_spans; span != limits_spans + LIMITS_OPEN_SPANS;
         span++) {
        if (BAREPERF_PEEK(span->limit) == 0 && bareperf_swap_if(&span->limit, 0, limit)) {
            BAREPERF_POKE(span->owner, owner);
            bareperf_release(&span->irq, irq);
            return span;
        }
    }
    return NULL;
}

static void limits_watch_span(const char *name, uint32_t irq, enum bareperf_edge edge)
{
    const struct limit *limit = name != NULL ? limits_find(name, 0) : NULL;
    const struct bareperf_cpu *cpu = bareperf_this_cpu();

    if (limit == NULL || !cpu->has_timeline) {
        return;
    }
    uint64_t time = bareperf_this_writer()->timeline.mark;
    uint32_t index = (uint32_t)(limit - limits) + 1;
    uint32_t owner = irq != BAREPERF_IN_TASK ? bareperf_cpu_number() : cpu->task;
    struct limits_span *span = limits_find_span(index, irq, owner);

    if (edge == BAREPERF_BEGINS) {
        span = span != NULL ? span : limits_take_span(index, irq, owner);
        if (span != NULL) {
            span->since = time;
        }
    } else if (span != NULL) {
        uint64_t ticks = time - span->since;
        limits_free_span(span);
        limits_judge(limit, ticks);
    }
}

static void limits_watch_handler(uint32_t number, enum bareperf_edge edge)
{
    struct limits_core *core = &limits_cores[bareperf_cpu_number()];
    /* This clock stands still in the profiler, and is set back when a nested handler ends. */
    uint32_t time =
        (uint32_t)bareperf_now() - bareperf_this_writer()->timeline.spent - core->in_handlers;
    uint32_t level = 0;

    while (level != core->depth && core->open[level].number != number) {
        level++;
    }
    /* Handlers that still seem open inside this one have missed their exits. */
    if (edge == BAREPERF_BEGINS && level != LIMITS_NESTED_HANDLERS) {
        core->open[level].number = number;
        core->open[level].since = time;
        core->depth = level + 1;
    } else if (level != core->depth) {
        uint32_t ticks = time - core->open[level].since;
        core->depth = level;
        core->in_handlers += ticks;
        limits_judge(limits_find(NULL, number), ticks);
    }
}

static void limits_start(void)
{
    limits_cores[bareperf_cpu_number()].depth = 0;
    for (uint32_t i = 0; bareperf_cpu_number() == 0 && i < LIMITS_OPEN_SPANS; i++) {
        limits_free_span(&limits_spans[i]);
    }
}

static uint32_t limits_set(const char *span, uint32_t number, uint32_t microseconds)
{
    static const struct bareperf_watch watch = {limits_start, limits_watch_span,
                                                limits_watch_handler};
    uint32_t error = bareperf_begin_change();

    if (error != LOS_OK) {
        return error;
    }
    struct limit *limit = limits_find(span, number);
    for (uint32_t i = 0; limit == NULL && i < BAREPERF_MAX_LIMITS; i++) {
        limit = limits[i].microseconds == 0 ? &limits[i] : NULL;
    }
    if (limit != NULL) {
        limit->span = span;
        limit->number = number;
        limit->microseconds = microseconds;
        limit->ticks = (uint64_t)microseconds * bareperf_port_time_hz();
        (void)bareperf_divide(&limit->ticks, BAREPERF_MICROSECONDS);
    } else if (microseconds != 0) {
        error = LOS_ERRNO_PERF_PMU_CONFIG_ERROR;
    }
    bareperf_watch = NULL;
    for (uint32_t i = 0; i < BAREPERF_MAX_LIMITS; i++) {
        bareperf_watch = limits[i].microseconds != 0 ? &watch : bareperf_watch;
    }
    bareperf_release(&bareperf_state.status, PERF_STOPPED);
    return error;
}

#else

static uint32_t limits_set(const char *span, uint32_t number, uint32_t microseconds)
{
    (void)span;
    (void)number;
    (void)microseconds;
    return LOS_ERRNO_PERF_PMU_CONFIG_ERROR;
}

#endif

uint32_t bareperf_limit_span(const char *name, uint32_t microseconds)
{
    return name != NULL ? limits_set(name, 0, microseconds) : LOS_ERRNO_PERF_CONFIG_NULL;
}

uint32_t bareperf_limit_irq(uint32_t n, uint32_t microseconds)
{
    return limits_set(NULL, n, microseconds);
}
