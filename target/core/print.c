#include "core/print.h"

#include "core/clock.h"
#include "pmu/source.h"

#if BAREPERF_COUNTING

/* Only the application's names can be too long. */
#define PRINT_MAX_TEXT 32U

struct print_line {
    uint32_t length;
    char text[128];
};

static void print_text(struct print_line *line, const char *text)
{
    for (uint32_t i = 0; i < PRINT_MAX_TEXT && text[i] != '\0'; i++) {
        line->text[line->length++] = text[i];
    }
}

/* The label, then the number with at least that many digits. */
static void print_number(struct print_line *line, const char *label, const uint64_t *number,
                         uint32_t base, uint32_t width)
{
    char digits[sizeof "18446744073709551615"];
    uint32_t count = 0;
    uint64_t rest = *number;

    do {
        uint32_t digit = bareperf_divide(&rest, base);
        digits[count++] = (char)(digit < 10 ? '0' + digit : 'a' + digit - 10);
    } while (rest != 0 || count < width);
    print_text(line, label);
    while (count != 0) {
        line->text[line->length++] = digits[--count];
    }
}

static void print_decimal(struct print_line *line, const char *label, uint64_t number)
{
    print_number(line, label, &number, 10, 1);
}

static void print_end(struct print_line *line, const char *ending)
{
    print_text(line, ending);
    line->text[line->length] = '\0';
    line->length = 0;
    bareperf_port_print(line->text);
}

/* A raw event that is one of the common ones goes by that name. */
static const char *printed_name(const struct bareperf_event *event, uint32_t index)
{
    uint32_t type = event->type;
    uint32_t id = event->id;

    if (bareperf_custom_name(index) != NULL) {
        return bareperf_custom_name(index);
    }
    for (uint32_t i = 0; BAREPERF_HW_PMU && type == PERF_EVENT_TYPE_RAW && i < PERF_COUNT_HW_MAX;
         i++) {
        if (bareperf_arch_pmu_code(i) == id) {
            type = PERF_EVENT_TYPE_HW;
            id = i;
        }
    }
    return bareperf_event_name(type, id);
}

static void print_count(struct print_line *line, uint32_t index, uint32_t cpu)
{
    const struct bareperf_event *event = bareperf_event_at(index);
    uint64_t count = bareperf_events_counted(event, bareperf_cpus[cpu].tallies[index].count);
    uint64_t code = bareperf_event_code(event);

    print_text(line, "[");
    print_text(line, printed_name(event, index));
    print_number(line, "] eventType: 0x", &code, 16, 1);
    print_decimal(line, " [core ", cpu);
    print_decimal(line, "]: ", count);
    print_end(line, "\n");
    if (BAREPERF_HW_PMU && count == 0 && event->type == PERF_EVENT_TYPE_HW &&
        event->id == PERF_COUNT_HW_CPU_CYCLES && !event->divided && !bareperf_is_filtered()) {
        bareperf_port_print("the cycle counter is not running\n");
    }
}

/* The classic format cannot say this itself. */
static void print_losses(struct print_line *line)
{
    struct bareperf_losses losses;

    bareperf_losses(&losses);
    if (losses.lost != 0) {
        print_decimal(line, "samples lost since boot: ", losses.lost);
        print_decimal(line, " of ", losses.produced);
        print_end(line, "\n");
    }
}

void bareperf_print_results(void)
{
    struct print_line line;

    line.length = 0;
    for (uint32_t i = 0; i < bareperf_event_count(); i++) {
        for (uint32_t cpu = 0; !bareperf_event_at(i)->sampled && cpu < BAREPERF_CPUS; cpu++) {
            print_count(&line, i, cpu);
        }
    }
    if (bareperf_writes()) {
        print_losses(&line);
    }
    uint64_t seconds = bareperf_state.time;
    uint64_t microseconds = bareperf_to_seconds(&seconds);
    print_decimal(&line, "time used: ", seconds);
    print_number(&line, ".", &microseconds, 10, 6);
    print_end(&line, "(s)\n");
}

#endif
