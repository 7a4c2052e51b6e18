/* Checks a configuration and puts it in force. Nothing is cut to fit: what cannot be is refused. */
#include "bareperf_classic.h"
#include "core/clock.h"
#include "pmu/source.h"

#define CONFIG_MAX_JITTER 50U
#define CONFIG_STREAM_FLAGS (BAREPERF_TIMELINE | BAREPERF_SAVE_COUNTS)
#define CONFIG_TAKES_EXTRAS                                                                        \
    (BAREPERF_JITTER || BAREPERF_TIMELINE_RECORDS || BAREPERF_BUFFER_MODES ||                      \
     BAREPERF_TASK_COUNTS || BAREPERF_CUSTOM_EVENTS || BAREPERF_ACCOUNTS)

static bool set_filter(enum bareperf_filter filter, const UINT32 *ids, uint32_t count)
{
    if (!BAREPERF_TASKS) {
        return count == 0;
    }
    if (count > PERF_MAX_FILTER_TSKS) {
        return false;
    }
    bareperf_state.filter_sizes[filter] = (uint8_t)count;
    for (uint32_t i = 0; i < count; i++) {
        bareperf_state.filters[filter][i] = ids[i];
    }
    return true;
}

static bool extras_are_possible(const struct bareperf_extras *extras)
{
    const bool has_stream = !BAREPERF_CLASSIC_FORMAT;
    const uint32_t flags = (BAREPERF_CUSTOM_EVENTS ? BAREPERF_MIXED_TYPES : 0) |
                           (BAREPERF_TIMELINE_RECORDS && has_stream ? BAREPERF_TIMELINE : 0) |
                           (BAREPERF_ACCOUNTS && has_stream ? BAREPERF_SAVE_COUNTS : 0);
    const uint32_t last_mode = has_stream ? BAREPERF_KEEP_NEWEST : BAREPERF_KEEP_OLDEST;
    const uint32_t depth = has_stream ? BAREPERF_MAX_DEPTH : BAREPERF_CLASSIC_MAX_DEPTH;
    const bool has_table = BAREPERF_TASKS && BAREPERF_TASK_COUNTS && extras->task_counts != NULL;
    const uint32_t *reserved = extras->reserved;

    return (extras->flags & ~flags) == 0 && extras->depth <= depth &&
           extras->buffer_mode <= (BAREPERF_BUFFER_MODES ? last_mode : BAREPERF_STREAMING) &&
           extras->jitter <= (BAREPERF_JITTER ? CONFIG_MAX_JITTER : 0) &&
           (extras->count_only == 0 || BAREPERF_CUSTOM_EVENTS) &&
           (extras->task_counts_nr == 0 || has_table) &&
           (extras->duration_ms == 0 || BAREPERF_ACCOUNTS) &&
           (reserved[1] | reserved[2] | reserved[3]) == 0;
}

/* A slice's words are not callers, so only the build limits them. */
static uint32_t depth_in_force(uint32_t asked)
{
    if (asked != 0 && !BAREPERF_SLICES) {
        return asked;
    }
    bool as_in_liteos = BAREPERF_FRAME_POINTERS && !BAREPERF_HAS_TABLE &&
                        BAREPERF_MAX_DEPTH > PERF_MAX_CALLCHAIN_DEPTH;
    return as_in_liteos ? PERF_MAX_CALLCHAIN_DEPTH : BAREPERF_MAX_DEPTH;
}

static bool set_extras(const struct bareperf_extras *extras)
{
    struct bareperf_state *state = &bareperf_state;

    state->depth = (uint8_t)depth_in_force(0);
    if (!CONFIG_TAKES_EXTRAS) {
        return extras == NULL;
    }
    state->flags = 0;
    state->jitter = 0;
    state->buffer_mode = BAREPERF_STREAMING;
    state->task_counts_nr = 0;
    state->duration = 0;
    if (extras == NULL) {
        return true;
    }
    state->depth = (uint8_t)depth_in_force(extras->depth);
    state->flags = (uint8_t)extras->flags;
    state->jitter = (uint8_t)extras->jitter;
    state->buffer_mode = (uint8_t)extras->buffer_mode;
    state->task_counts = extras->task_counts;
    state->task_counts_nr = extras->task_counts_nr;
    if (BAREPERF_ACCOUNTS) {
        /* Rounded up, since 0 would be no limit. */
        state->duration = (uint64_t)extras->duration_ms * bareperf_port_time_hz() + 999;
        (void)bareperf_divide(&state->duration, 1000);
    }
    return extras_are_possible(extras);
}

static void set_jitter(struct bareperf_event *event)
{
    uint32_t mean = bareperf_mean_period(event);
    uint32_t spread = mean <= INT32_MAX ? bareperf_scale(mean, bareperf_state.jitter, 100) : 0;

    event->shortest = mean - spread;
    event->lengths = 2 * spread + 1;
}

/* Each timed or software event can be measured once, and a classic section has one type. */
static bool clashes(const struct bareperf_event *event, const struct bareperf_event *earlier)
{
    if (BAREPERF_CUSTOM_EVENTS && event->type != earlier->type) {
        return BAREPERF_CLASSIC_FORMAT && bareperf_writes();
    }
    return event->id == earlier->id && !bareperf_is_hardware(event->type);
}

static uint32_t set_events(const PerfConfigAttr *attr, const struct bareperf_extras *extras)
{
    const PerfEventConfig *config = &attr->eventsCfg;
    bool mixed = extras != NULL && (extras->flags & BAREPERF_MIXED_TYPES) != 0;
    uint32_t counters = 0;

    if (!mixed && !bareperf_has_source(config->type)) {
        return LOS_ERRNO_PERF_INVALID_PMU;
    }
    if (config->eventsNr - 1 >= BAREPERF_EVENTS) {
        return LOS_ERRNO_PERF_PMU_CONFIG_ERROR;
    }
    for (uint32_t i = 0; i < (BAREPERF_EVENTS > 1 ? config->eventsNr : 1); i++) {
        struct bareperf_event *event = bareperf_event_at(i);
        if (mixed && !bareperf_has_source(extras->types[i])) {
            return LOS_ERRNO_PERF_INVALID_PMU;
        }
        event->type = (uint8_t)(mixed ? extras->types[i] : config->type);
        event->id = config->events[i].eventId;
        event->period = config->events[i].period;
        event->divided = BAREPERF_HW_PMU && config->predivided != 0;
        event->sampled =
            attr->needSample != 0 && (extras == NULL || !(extras->count_only >> i & 1));
        if (BAREPERF_CUSTOM_EVENTS) {
            bareperf_state.names[i] = extras != NULL ? extras->names[i] : NULL;
        }
        for (uint32_t cpu = 0; BAREPERF_KEEPS_COUNTS && cpu < BAREPERF_CPUS; cpu++) {
            bareperf_cpus[cpu].tallies[i].count = 0; /* it was another event's */
        }
        for (const struct bareperf_event *earlier = event - i; earlier != event; earlier++) {
            if (clashes(event, earlier)) {
                return LOS_ERRNO_PERF_PMU_CONFIG_ERROR;
            }
        }
        bool users = BAREPERF_CUSTOM_EVENTS && event->type == PERF_EVENT_TYPE_SW &&
                     event->id >= PERF_COUNT_SW_MAX;
        if ((users && extras == NULL) || !bareperf_source_accepts(event, &counters)) {
            return LOS_ERRNO_PERF_PMU_CONFIG_ERROR;
        }
        if (BAREPERF_JITTER) {
            set_jitter(event);
        }
    }
    bareperf_state.event_count = (uint8_t)config->eventsNr;
    return LOS_OK;
}

static uint32_t set_config(const PerfConfigAttr *attr, const struct bareperf_extras *extras)
{
    struct bareperf_state *state = &bareperf_state;

    state->event_count = 0;
    if ((!BAREPERF_COUNTING && attr->needSample == 0) || !set_extras(extras) ||
        !set_filter(BAREPERF_BY_TASK, attr->taskIds, attr->taskIdsNr) ||
        !set_filter(BAREPERF_BY_PROCESS, attr->processIds, attr->processIdsNr)) {
        return LOS_ERRNO_PERF_PMU_CONFIG_ERROR;
    }
    state->sample_type = attr->sampleType;
    state->only_counts = attr->needSample == 0 && (state->flags & CONFIG_STREAM_FLAGS) == 0;
    return set_events(attr, BAREPERF_CUSTOM_EVENTS ? extras : NULL);
}

uint32_t bareperf_configure(const PerfConfigAttr *attr, const struct bareperf_extras *extras)
{
    if (attr == NULL) {
        return LOS_ERRNO_PERF_CONFIG_NULL;
    }
    uint32_t error = bareperf_begin_change();
    if (error == LOS_OK) {
        error = set_config(attr, extras);
        bareperf_release(&bareperf_state.status, PERF_STOPPED);
    }
    return error;
}

UINT32 LOS_PerfConfig(PerfConfigAttr *attr)
{
    return bareperf_configure(attr, NULL);
}
