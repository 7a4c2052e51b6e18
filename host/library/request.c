#include "library/request.h"

#include "bareperf.h"

enum {
    SHORTEST_HARDWARE_PERIOD = 256
};

static struct error *with_code(uint32_t code, struct error *error)
{
    error->number = (int)code;
    return error;
}

#define REFUSE(...) with_code(LOS_ERRNO_PERF_PMU_CONFIG_ERROR, error_new(__VA_ARGS__))

static struct error *add_event(struct monitor_request *request, uint32_t type, uint32_t id,
                               uint32_t period)
{
    /* The command's events answer to the names that LiteOS-A prints. */
    const char *name = type == PERF_EVENT_TYPE_RAW ? arena_format(&request->texts, "r%x", id)
                                                   : bareperf_event_name(type, id);
    if (strcmp(name, "unknown") == 0)
        return REFUSE("event type %u has no event %u", type, id);
    char *spelling = arena_string(&request->texts, type == PERF_EVENT_TYPE_TIMED ? "clock" : name);
    for (char *space; (space = strchr(spelling, ' '));)
        *space = '-';

    bool is_hardware = type == PERF_EVENT_TYPE_HW || type == PERF_EVENT_TYPE_RAW;
    if (is_hardware && (period < SHORTEST_HARDWARE_PERIOD || period == UINT32_MAX))
        return REFUSE("the period of %s must be from %d to 0xFFFFFFFE", spelling,
                      SHORTEST_HARDWARE_PERIOD);
    if (type == PERF_EVENT_TYPE_SW && period == 0)
        return REFUSE("the period of %s must be at least 1", spelling);
    vec_push(&request->options.events, spelling);
    vec_push(&request->periods,
             type == PERF_EVENT_TYPE_TIMED ? MAX(period, SHORTEST_TIMED_PERIOD_US) : period);
    return NULL;
}

struct error *request_from_attr(const PerfConfigAttr *attr, struct monitor_request *request)
{
    const PerfEventConfig *events = &attr->eventsCfg;
    if (events->type >= PERF_EVENT_TYPE_MAX)
        return with_code(LOS_ERRNO_PERF_INVALID_PMU,
                         error_new("there is no event type %u", events->type));
    if (events->eventsNr == 0 || events->eventsNr > PERF_MAX_EVENT)
        return REFUSE("eventsNr must be from 1 to %d", PERF_MAX_EVENT);
    if (attr->taskIdsNr > PERF_MAX_FILTER_TSKS || attr->processIdsNr > PERF_MAX_FILTER_TSKS)
        return REFUSE("a filter holds at most %d ids", PERF_MAX_FILTER_TSKS);
    for (uint32_t i = 0; i < events->eventsNr; i++)
        TRY(add_event(request, events->type, events->events[i].eventId, events->events[i].period));

    struct measure_options *options = &request->options;
    vec_append(&options->tids, attr->taskIds, attr->taskIdsNr);
    vec_append(&options->pids, attr->processIds, attr->processIdsNr);
    options->is_prescaled = events->predivided;
    request->is_sampling = attr->needSample;
    if (request->is_sampling && (attr->sampleType & PERF_RECORD_CALLCHAIN))
        options->call_graph = CALL_GRAPH_UNWOUND;
    return NULL;
}
