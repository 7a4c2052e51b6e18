/* The names of events. */
#include "bareperf_memory.h"
#include "shell_parts.h"

#define SHELL_RAW_PREFIX "r"
#define SHELL_USER_PREFIX "user"
#define SHELL_LIST_WIDTH 57U

/* The names that LiteOS-A's command lists. bareperf_event_name() has those that it prints. */
static const struct shell_named_event {
    const char *name;
    struct shell_event event;
} shell_named_events[] = {
    {"cycles", {PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES}},
    {"instruction", {PERF_EVENT_TYPE_HW, PERF_COUNT_HW_INSTRUCTIONS}},
    {"dcache", {PERF_EVENT_TYPE_HW, PERF_COUNT_HW_DCACHE_REFERENCES}},
    {"dcache-miss", {PERF_EVENT_TYPE_HW, PERF_COUNT_HW_DCACHE_MISSES}},
    {"icache", {PERF_EVENT_TYPE_HW, PERF_COUNT_HW_ICACHE_REFERENCES}},
    {"icache-miss", {PERF_EVENT_TYPE_HW, PERF_COUNT_HW_ICACHE_MISSES}},
    {"branch", {PERF_EVENT_TYPE_HW, PERF_COUNT_HW_BRANCH_INSTRUCTIONS}},
    {"branch-miss", {PERF_EVENT_TYPE_HW, PERF_COUNT_HW_BRANCH_MISSES}},
    {"clock", {PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK}},
    {"task-switch", {PERF_EVENT_TYPE_SW, PERF_COUNT_SW_TASK_SWITCH}},
    {"irq-in", {PERF_EVENT_TYPE_SW, PERF_COUNT_SW_IRQ_RESPONSE}},
    {"mem-alloc", {PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MEM_ALLOC}},
    {"mux-pend", {PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MUX_PEND}},
#if BAREPERF_HEAP_RECORDS
    {"heap", {PERF_EVENT_TYPE_SW, BAREPERF_HEAP_EVENT}},
#endif
};

/* Takes the prefix off the span, if it is there. A hyphen may stand for a space, which few
 * consoles can quote. */
static bool shell_skip_prefix(struct shell_span *span, const char *prefix)
{
    size_t at = 0;

    for (; prefix[at] != '\0'; at++) {
        if (at == span->length ||
            (span->text[at] != prefix[at] && (span->text[at] != '-' || prefix[at] != ' '))) {
            return false;
        }
    }
    *span = (struct shell_span){span->text + at, span->length - at};
    return true;
}

static bool shell_spells(struct shell_span span, const char *name)
{
    return shell_skip_prefix(&span, name) && span.length == 0;
}

bool bareperf_shell_find_event(struct shell_span name, struct shell_event *event)
{
    uint32_t number;

    for (size_t i = 0; i < SHELL_COUNT_OF(shell_named_events); i++) {
        *event = shell_named_events[i].event;
        if (shell_spells(name, shell_named_events[i].name) ||
            shell_spells(name, bareperf_event_name(event->type, event->id))) {
            return true;
        }
    }
    if (shell_spells(name, "branch-misses")) { /* as the host and Linux have it */
        *event = (struct shell_event){PERF_EVENT_TYPE_HW, PERF_COUNT_HW_BRANCH_MISSES};
        return true;
    }
    if (shell_skip_prefix(&name, SHELL_USER_PREFIX)) {
        if (!bareperf_shell_number(name, 10, &number) || number >= BAREPERF_USER_EVENTS) {
            return false;
        }
        *event = (struct shell_event){PERF_EVENT_TYPE_SW, BAREPERF_USER_EVENT(number)};
        return true;
    }
    event->type = PERF_EVENT_TYPE_RAW;
    return shell_skip_prefix(&name, SHELL_RAW_PREFIX) &&
           bareperf_shell_number(name, 16, &event->id);
}

void bareperf_shell_add_event_name(struct shell_line *line, struct shell_event event)
{
    for (size_t i = 0; i < SHELL_COUNT_OF(shell_named_events); i++) {
        const struct shell_named_event *named = &shell_named_events[i];

        if (named->event.type == event.type && named->event.id == event.id) {
            bareperf_shell_add(line, named->name);
            return;
        }
    }
    if (event.type == PERF_EVENT_TYPE_RAW) {
        bareperf_shell_add(line, SHELL_RAW_PREFIX);
        bareperf_shell_add_number(line, event.id, 16, 1);
    } else {
        bareperf_shell_add(line, SHELL_USER_PREFIX);
        bareperf_shell_add_number(line, event.id - BAREPERF_USER_EVENT(0), 10, 1);
    }
}

void bareperf_shell_list_events(const struct bareperf_shell *shell)
{
    static const char *const kinds[] = {
        [PERF_EVENT_TYPE_HW] = "[Hardware event]",
        [PERF_EVENT_TYPE_TIMED] = "[Timed event]",
        [PERF_EVENT_TYPE_SW] = "[Software event]",
    };
    struct shell_line line = {.length = 0};

    shell->print("\n");
    for (size_t i = 0; i < SHELL_COUNT_OF(shell_named_events); i++) {
        const struct shell_named_event *named = &shell_named_events[i];
        const char *kind = kinds[named->event.type];

        if (bareperf_supports(named->event.type, named->event.id)) {
            bareperf_shell_add(&line, "\t ");
            bareperf_shell_add(&line, named->name);
            bareperf_shell_pad(&line, SHELL_LIST_WIDTH - bareperf_shell_span(kind).length);
            bareperf_shell_add(&line, kind);
            bareperf_shell_end_line(shell, &line);
        }
    }
    shell->print("\n");
}
