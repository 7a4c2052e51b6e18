/* The flags of `stat`, `record` and `start`. */
#include "shell_parts.h"

#define SHELL_ALL_FIELDS 0xFFU
#define SHELL_MAX_JITTER 50U
#define SHELL_MAX_DEPTH (BAREPERF_CLASSIC_FORMAT ? PERF_MAX_CALLCHAIN_DEPTH : BAREPERF_MAX_DEPTH)

/* Each parser returns NULL, or what is wrong with the item, which stands in for the %. */

static const char *shell_parse_events(const char *list, struct shell_request *request,
                                      struct shell_span *item)
{
    PerfEventConfig *config = &request->attr.eventsCfg;
    struct shell_event event;

    while (bareperf_shell_next_item(&list, item)) {
        if (!bareperf_shell_find_event(*item, &event)) {
            return "unknown event %; see perf list";
        }
        if (!bareperf_supports(event.type, event.id)) {
            return "this build or processor cannot count %; see perf list";
        }
        if (config->eventsNr == PERF_MAX_EVENT) {
            return "no room for %: the limit is 7 events";
        }
        request->extras.types[config->eventsNr] = event.type;
        config->events[config->eventsNr++].eventId = event.id;
    }
    return NULL;
}

static const char *shell_parse_periods(const char *list, struct shell_request *request,
                                       struct shell_span *item)
{
    uint32_t period;

    request->periods_nr = 0;
    while (bareperf_shell_next_item(&list, item)) {
        if (!bareperf_shell_number(*item, 0, &period) || period == 0) {
            return "the period % is not a number from 1 to 4294967295";
        }
        if (request->periods_nr == PERF_MAX_EVENT) {
            return "no room for the period %: the limit is 7 events";
        }
        request->periods[request->periods_nr++] = period;
    }
    return NULL;
}

static const char *shell_parse_ids(const char *list, UINT32 *ids, UINT32 *count,
                                   struct shell_span *item)
{
    uint32_t id;

    if (!BAREPERF_TASKS) {
        return "cannot filter by %: this build knows no tasks";
    }
    while (bareperf_shell_next_item(&list, item)) {
        if (!bareperf_shell_number(*item, 0, &id)) {
            return "the id % is not a number";
        }
        if (*count == PERF_MAX_FILTER_TSKS) {
            return "no room for the id %: a filter holds 32";
        }
        ids[(*count)++] = id;
    }
    return NULL;
}

static const char *shell_parse_flag(char flag, const char *value, struct shell_request *request,
                                    struct shell_span *item)
{
    PerfConfigAttr *attr = &request->attr;
    uint32_t number = UINT32_MAX; /* stays out of every range if the value is no number */

    *item = bareperf_shell_span(value);
    (void)bareperf_shell_number(*item, 0, &number);
    switch (flag) {
    case 'e':
        return shell_parse_events(value, request, item);
    case 'p':
        return shell_parse_periods(value, request, item);
    case 't':
        return shell_parse_ids(value, attr->taskIds, &attr->taskIdsNr, item);
    case 'P':
        return shell_parse_ids(value, attr->processIds, &attr->processIdsNr, item);
    case 'o':
        request->output = value;
        return NULL;
    case 's':
        attr->sampleType = number;
        return number <= SHELL_ALL_FIELDS ? NULL : "-s takes a mask from 0 to 0xff, not %";
    case 'd':
        attr->eventsCfg.predivided = number;
        return number <= 1 ? NULL : "-d takes 0 or 1, not %";
    case 'j':
        request->extras.jitter = number;
        return number <= SHELL_MAX_JITTER ? NULL : "-j takes a percentage from 0 to 50, not %";
    case 'D':
        request->extras.depth = number;
        if (!BAREPERF_BACKTRACE || (!BAREPERF_FRAME_POINTERS && BAREPERF_TABLE_SIZE == 0)) {
            return "-D %: this build has neither frame pointers nor an unwind table";
        }
        return number - 1 < SHELL_MAX_DEPTH ? NULL : "-D takes 1 to this build's depth, not %";
    default:
        request->extras.flags = number == 1 ? BAREPERF_TIMELINE : 0;
        if (number == 1 && BAREPERF_CLASSIC_FORMAT) {
            return "-T %: the classic format has no timeline";
        }
        return number <= 1 ? NULL : "-T takes 0 or 1, not %";
    }
}

static bool shell_is_flag(const char *word, const char *letters)
{
    while (*letters != '\0' && *letters != word[1]) {
        letters++;
    }
    return *letters != '\0' && word[2] == '\0';
}

static uint32_t shell_default_fields(void)
{
    uint32_t fields = PERF_RECORD_IP | (BAREPERF_BACKTRACE ? PERF_RECORD_CALLCHAIN : 0);

    /* The classic format keeps the layout that its parsers are used to. */
    if (!BAREPERF_CLASSIC_FORMAT) {
        fields |= PERF_RECORD_CPU | PERF_RECORD_TIMESTAMP;
        fields |= BAREPERF_TASKS ? PERF_RECORD_TID | PERF_RECORD_PID : 0;
    }
    return fields;
}

int bareperf_shell_parse(const struct bareperf_shell *shell, bool sampling, int argc,
                         const char *const *argv, struct shell_request *request)
{
    *request = (struct shell_request){
        .attr = {.needSample = sampling, .sampleType = sampling ? shell_default_fields() : 0},
        .extras = {.jitter = sampling ? SHELL_MAX_JITTER : 0},
    };
    for (; argc > 0 && argv[0][0] == '-'; argc -= 2, argv += 2) {
        struct shell_span item = bareperf_shell_span(argv[0]);
        const char *fault;

        if (bareperf_shell_equal(argv[0], "--")) {
            argc--;
            argv++;
            break;
        }
        if (!shell_is_flag(argv[0], "eptPsdojDT")) {
            fault = "unknown flag %; see perf help";
        } else if (!sampling && shell_is_flag(argv[0], "ojDT")) {
            fault = "% belongs to record, not to stat";
        } else if (argc == 1) {
            fault = "% needs a value";
        } else {
            fault = shell_parse_flag(argv[0][1], argv[1], request, &item);
        }
        if (fault != NULL) {
            return bareperf_shell_error(shell, SHELL_MISUSED, fault, item, NULL);
        }
    }
    request->argc = argc;
    request->argv = argv;
    if (request->periods_nr > 1 && request->periods_nr != request->attr.eventsCfg.eventsNr) {
        (void)bareperf_shell_fail(shell, "-p takes one period, or one for each event of -e");
        return SHELL_MISUSED;
    }
    return SHELL_DONE;
}
