/* Default events and periods, and the library's refusals in words. */
#include "shell_parts.h"

#define SHELL_MIN_HW_PERIOD 256U
/* 100 samples a second, with stack slices and as text, take about half of 115200 baud. */
#define SHELL_CONSOLE_PERIOD_US 10000U

/* The default events: the first of these sets that the library accepts. Bit n stands for id n. */
struct shell_event_set {
    uint32_t type;
    uint32_t ids;
};

static const struct shell_event_set shell_clock = {PERF_EVENT_TYPE_TIMED,
                                                   1U << PERF_COUNT_CPU_CLOCK};

static const struct shell_event_set shell_stat_defaults[] = {
    {PERF_EVENT_TYPE_HW, 1U << PERF_COUNT_HW_CPU_CYCLES | 1U << PERF_COUNT_HW_INSTRUCTIONS |
                             1U << PERF_COUNT_HW_DCACHE_REFERENCES |
                             1U << PERF_COUNT_HW_ICACHE_REFERENCES},
    {PERF_EVENT_TYPE_SW, 1U << PERF_COUNT_SW_TASK_SWITCH | 1U << PERF_COUNT_SW_IRQ_RESPONSE |
                             1U << PERF_COUNT_SW_MEM_ALLOC | 1U << PERF_COUNT_SW_MUX_PEND},
    {PERF_EVENT_TYPE_TIMED, 1U << PERF_COUNT_CPU_CLOCK},
};

static const struct shell_event_set shell_record_defaults[SHELL_COUNT_OF(shell_stat_defaults)] = {
    {PERF_EVENT_TYPE_HW, 1U << PERF_COUNT_HW_CPU_CYCLES},
    {PERF_EVENT_TYPE_TIMED, 1U << PERF_COUNT_CPU_CLOCK},
    {PERF_EVENT_TYPE_SW, 1U << PERF_COUNT_SW_TASK_SWITCH},
};

static const uint32_t shell_default_periods[PERF_EVENT_TYPE_MAX] = {
    [PERF_EVENT_TYPE_HW] = 65535,
    [PERF_EVENT_TYPE_TIMED] = 1000,
    [PERF_EVENT_TYPE_SW] = 1,
    [PERF_EVENT_TYPE_RAW] = 65535,
};

static uint32_t shell_default_period(const struct shell_request *request, uint32_t type)
{
    return request->is_for_console && type == PERF_EVENT_TYPE_TIMED ? SHELL_CONSOLE_PERIOD_US
                                                                    : shell_default_periods[type];
}

static void shell_choose_events(struct shell_request *request, struct shell_event_set set)
{
    PerfEventConfig *config = &request->attr.eventsCfg;

    config->eventsNr = 0;
    for (uint32_t id = 0; set.ids >> id != 0; id++) {
        if ((set.ids >> id & 1U) != 0 && bareperf_supports(set.type, id)) {
            request->extras.types[config->eventsNr] = set.type;
            config->events[config->eventsNr++].eventId = id;
        }
    }
}

static uint32_t shell_submit(struct shell_request *request, bool given_periods)
{
    PerfEventConfig *config = &request->attr.eventsCfg;

    config->type = request->extras.types[0];
    for (uint32_t i = 0; i < config->eventsNr; i++) {
        uint32_t type = request->extras.types[i];
        uint32_t given = given_periods ? request->periods[request->periods_nr > 1 ? i : 0] : 0;

        config->events[i].period = given != 0 ? given : shell_default_period(request, type);
        if (type != config->type) {
            request->extras.flags |= BAREPERF_MIXED_TYPES;
        }
    }
    return bareperf_configure(&request->attr, &request->extras);
}

/* They are chosen at their default periods, so that the value of -p has no say in the choice. */
static uint32_t shell_submit_default_events(struct shell_request *request)
{
    const struct shell_event_set *defaults =
        request->attr.needSample ? shell_record_defaults : shell_stat_defaults;

    /* Only a timer's rate is known to fit a console, whatever the processor's speed. */
    if (request->is_for_console && request->periods_nr == 0 &&
        !request->attr.eventsCfg.predivided) {
        shell_choose_events(request, shell_clock);
        if (request->attr.eventsCfg.eventsNr != 0 && shell_submit(request, false) == LOS_OK) {
            return LOS_OK;
        }
    }
    for (size_t i = 0; i < SHELL_COUNT_OF(shell_stat_defaults); i++) {
        shell_choose_events(request, defaults[i]);
        if (request->attr.eventsCfg.eventsNr != 0) {
            uint32_t error = shell_submit(request, false);

            if (error != LOS_ERRNO_PERF_PMU_CONFIG_ERROR) {
                return error == LOS_OK ? shell_submit(request, true) : error;
            }
        }
    }
    return LOS_ERRNO_PERF_PMU_CONFIG_ERROR;
}

static bool shell_has_bad_period(const struct shell_request *request)
{
    for (uint32_t i = 0; i < request->attr.eventsCfg.eventsNr; i++) {
        uint32_t type = request->extras.types[i];
        uint32_t period = request->attr.eventsCfg.events[i].period;

        if ((type == PERF_EVENT_TYPE_HW || type == PERF_EVENT_TYPE_RAW) &&
            (period < SHELL_MIN_HW_PERIOD || period == UINT32_MAX)) {
            return true;
        }
    }
    return false;
}

/* NULL for a refusal of the configuration itself. */
static const char *shell_explain_state(uint32_t error)
{
    switch (error) {
    case LOS_ERRNO_PERF_STATUS_INVALID:
        return "a measurement is running; end it with perf stop";
    case LOS_ERRNO_PERF_HW_INIT_ERROR:
        return "the port could not set up the PMU's interrupt";
    case LOS_ERRNO_PERF_TIMED_INIT_ERROR:
        return "the port could not set up the sampling timer";
    case LOS_ERRNO_PERF_SW_INIT_ERROR:
        return "the port could not attach itself to the kernel";
    case LOS_ERRNO_PERF_BUF_ERROR:
        return "there is no buffer, or it is too small";
    default:
        return NULL;
    }
}

static const char *shell_explain(uint32_t error, const struct shell_request *request)
{
    if (shell_explain_state(error) != NULL) {
        return shell_explain_state(error);
    }
    if (shell_has_bad_period(request)) {
        return "the period of a hardware event is 256 to 4294967294";
    }
    if (request->attr.eventsCfg.eventsNr == 1 &&
        request->extras.types[0] == PERF_EVENT_TYPE_TIMED) {
        return "the period is too long or too short for this board's timer";
    }
    if (BAREPERF_CLASSIC_FORMAT && request->attr.needSample &&
        (request->extras.flags & BAREPERF_MIXED_TYPES) != 0) {
        return "the classic format holds one kind of event at a time";
    }
    return request->attr.needSample
               ? "cannot sample this: an event repeats or has no free counter that can interrupt, "
                 "or this build lacks what a flag asks for"
               : "cannot count this: an event repeats or has no free counter";
}

int bareperf_shell_configure(const struct bareperf_shell *shell, struct shell_request *request)
{
    uint32_t error = request->attr.eventsCfg.eventsNr != 0 ? shell_submit(request, true)
                                                           : shell_submit_default_events(request);

    return error == LOS_OK ? SHELL_DONE : bareperf_shell_fail(shell, shell_explain(error, request));
}

int bareperf_shell_start(const struct bareperf_shell *shell, uint32_t section)
{
    uint32_t error = bareperf_start(section);
    const char *cause = shell_explain_state(error);

    if (error == LOS_OK) {
        return SHELL_DONE;
    }
    return bareperf_shell_fail(shell,
                               cause != NULL ? cause : "nothing is configured; add -e EVENT");
}
