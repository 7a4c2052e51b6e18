/* Checks a configuration and puts it in force. Nothing is cut to fit: what cannot be is refused. */
#include "bareperf_classic.h"
#include "pmu/source.h"

#define CONFIG_MAX_JITTER 50U
#define CONFIG_STREAM_FLAGS (BAREPERF_TIMELINE | BAREPERF_SAVE_COUNTS)

static bool set_filter(struct bareperf_filter *filter, const UINT32 *ids, uint32_t count)
{
    if (!BAREPERF_TASKS) {
        return count == 0;
    }
    if (count > PERF_MAX_FILTER_TSKS) {
        return false;
    }
    filter->count = count;
    for (uint32_t i = 0; i < count; i++) {
        filter->ids[i] = ids[i];
    }
    return true;
}

static bool extras_are_possible(const struct bareperf_extras *extras)
{
    uint32_t flags = BAREPERF_CLASSIC_FORMAT ? 0 : BAREPERF_MIXED_TYPES | CONFIG_STREAM_FLAGS;
    uint32_t last_mode = BAREPERF_CLASSIC_FORMAT ? BAREPERF_KEEP_OLDEST : BAREPERF_KEEP_NEWEST;
    uint32_t depth = BAREPERF_CLASSIC_FORMAT ? BAREPERF_CLASSIC_MAX_DEPTH : BAREPERF_MAX_DEPTH;
    const uint32_t *reserved = extras->reserved;

    return (extras->flags & ~(flags | BAREPERF_MIXED_TYPES)) == 0 &&
           extras->buffer_mode <= last_mode && extras->depth <= depth &&
           extras->jitter <= CONFIG_MAX_JITTER &&
           (extras->task_counts_nr == 0 || (BAREPERF_TASKS && extras->task_counts != NULL)) &&
           (reserved[0] | reserved[1] | reserved[2] | reserved[3]) == 0;
}

static bool set_extras(const struct bareperf_extras *extras)
{
    struct bareperf_state *state = &bareperf_state;

    state->depth = BAREPERF_FRAME_POINTERS && BAREPERF_MAX_DEPTH > PERF_MAX_CALLCHAIN_DEPTH
                       ? PERF_MAX_CALLCHAIN_DEPTH
                       : BAREPERF_MAX_DEPTH;
    if (!BAREPERF_EXTRAS) {
        return extras == NULL;
    }
    state->flags = 0;
    state->jitter = 0;
    state->buffer_mode = BAREPERF_STREAMING;
    state->task_counts_nr = 0;
    if (extras == NULL) {
        return true;
    }
    state->flags = (uint8_t)extras->flags;
    state->jitter = (uint8_t)extras->jitter;
    state->buffer_mode = (uint8_t)extras->buffer_mode;
    state->task_counts = extras->task_counts;
    state->task_counts_nr = extras->task_counts_nr;
    /* A slice's words are not callers, so only the build limits them. */
    if (BAREPERF_FRAME_POINTERS && extras->depth != 0) {
        state->depth = (uint16_t)extras->depth;
    }
    return extras_are_possible(extras);
}

static uint32_t set_event(uint32_t index, const PerfConfigAttr *attr,
                          const struct bareperf_extras *extras)
{
    struct bareperf_event *event = &bareperf_state.events[index];
    uint32_t type = attr->eventsCfg.type;

    event->id = attr->eventsCfg.events[index].eventId;
    event->period = attr->eventsCfg.events[index].period;
    event->divided = BAREPERF_HW_PMU && attr->eventsCfg.predivided != 0;
    event->sampled = attr->needSample != 0;
    event->name = NULL;
    if (BAREPERF_EXTRAS && extras != NULL) {
        type = (extras->flags & BAREPERF_MIXED_TYPES) != 0 ? extras->types[index] : type;
        event->sampled = event->sampled && (extras->count_only >> index & 1) == 0;
        event->name = extras->names[index];
    } else if (type == PERF_EVENT_TYPE_SW && BAREPERF_SW_PMU && event->id >= PERF_COUNT_SW_MAX) {
        return LOS_ERRNO_PERF_PMU_CONFIG_ERROR; /* the old API has no user events */
    }
    event->type = (uint8_t)type;

    const struct bareperf_source *source = bareperf_source_of(type);
    if (source == NULL) {
        return LOS_ERRNO_PERF_INVALID_PMU;
    }
    /* A classic section has one type. */
    bool mixed =
        BAREPERF_CLASSIC_FORMAT && attr->needSample != 0 && type != bareperf_state.events[0].type;
    return !mixed && source->accept(bareperf_state.events, index) ? LOS_OK
                                                                  : LOS_ERRNO_PERF_PMU_CONFIG_ERROR;
}

static uint32_t set_config(const PerfConfigAttr *attr, const struct bareperf_extras *extras)
{
    struct bareperf_state *state = &bareperf_state;
    uint32_t count = attr->eventsCfg.eventsNr;

    state->event_count = 0;
    if (extras == NULL && bareperf_source_of(attr->eventsCfg.type) == NULL) {
        return LOS_ERRNO_PERF_INVALID_PMU;
    }
    if (count == 0 || count > BAREPERF_EVENTS || (!BAREPERF_COUNTING && attr->needSample == 0) ||
        !set_filter(&state->tasks, attr->taskIds, attr->taskIdsNr) ||
        !set_filter(&state->processes, attr->processIds, attr->processIdsNr) ||
        !set_extras(extras)) {
        return LOS_ERRNO_PERF_PMU_CONFIG_ERROR;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t error = set_event(i, attr, extras);
        if (error != LOS_OK) {
            return error;
        }
    }
    state->filtered = (attr->taskIdsNr | attr->processIdsNr) != 0;
    state->sample_type = attr->sampleType;
    state->writes = attr->needSample != 0 || bareperf_has_flag(CONFIG_STREAM_FLAGS);
    state->event_count = (uint8_t)count;
    return LOS_OK;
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
