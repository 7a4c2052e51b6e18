#include "core/print.h"

#include "core/clock.h"
#include "pmu/source.h"

#if BAREPERF_COUNTING

#define PRINT_MAX_NAME 32
#define PRINT_LINE_SIZE 128

/* Fields of a format. All but the name take the next number, and use its value up. */
#define PRINT_NAME "\1"
#define PRINT_DECIMAL "\2"
#define PRINT_HEX "\3"
#define PRINT_SIX_DIGITS "\4"

static void print_line(const char *format, uint64_t *numbers, const char *name)
{
    char line[PRINT_LINE_SIZE];
    char digits[sizeof "18446744073709551615"];
    char *const digits_end = &digits[sizeof digits - 1];
    char *out = line;

    *digits_end = '\0';
    for (char kind; (*out = kind = *format++) != '\0';) {
        if (kind > *PRINT_SIX_DIGITS) {
            out++;
            continue;
        }
        const char *text = name;
        if (kind != *PRINT_NAME) {
            char *first = digits_end;
            do {
                uint32_t digit = bareperf_divide(numbers, kind == *PRINT_HEX ? 16 : 10);
                *--first = (char)(digit < 10 ? '0' + digit : 'a' + digit - 10);
            } while (kind == *PRINT_SIX_DIGITS ? first != digits_end - 6 : *numbers != 0);
            text = first;
            numbers++;
        }
        /* Only the application's names can be too long. */
        for (unsigned i = 0; (!BAREPERF_EXTRAS || i < PRINT_MAX_NAME) && text[i] != '\0'; i++) {
            *out++ = text[i];
        }
    }
    bareperf_port_print(line);
}

/* A raw event that is one of the common ones goes by that name. */
static const char *printed_name(const struct bareperf_event *event, uint32_t index)
{
    uint32_t type = event->type;
    uint32_t id = event->id;

    if (BAREPERF_EXTRAS && bareperf_state.names[index] != NULL) {
        return bareperf_state.names[index];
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

static void print_count(const struct bareperf_event *event, uint32_t index, uint32_t cpu)
{
    uint64_t count = bareperf_cpus[cpu].tallies[index].count;
    uint64_t numbers[] = {bareperf_event_code(event), cpu, count};
    bool dead = BAREPERF_EXTRAS && event->type == PERF_EVENT_TYPE_HW &&
                event->id == PERF_COUNT_HW_CPU_CYCLES && count == 0 && !event->divided &&
                !bareperf_is_filtered();

    print_line("[" PRINT_NAME "] eventType: 0x" PRINT_HEX " [core " PRINT_DECIMAL
               "]: " PRINT_DECIMAL "\n",
               numbers, printed_name(event, index));
    if (dead) {
        bareperf_port_print("the cycle counter is not running\n");
    }
}

/* The classic format cannot say this itself. */
static void print_losses(void)
{
    struct bareperf_losses losses;
    bareperf_losses(&losses);

    uint64_t numbers[] = {losses.lost, losses.produced};
    if (losses.lost != 0) {
        print_line("samples lost since boot: " PRINT_DECIMAL " of " PRINT_DECIMAL "\n", numbers,
                   NULL);
    }
}

void bareperf_print_results(void)
{
    for (uint32_t i = 0; i < bareperf_event_count(); i++) {
        const struct bareperf_event *event = bareperf_event_at(i);
        for (uint32_t cpu = 0; !event->sampled && cpu < BAREPERF_CPUS; cpu++) {
            print_count(event, i, cpu);
        }
    }
    if ((BAREPERF_EXTRAS || BAREPERF_CLASSIC_FORMAT) && bareperf_writes()) {
        print_losses();
    }
    uint64_t time[2];
    time[0] = bareperf_state.time;
    time[1] = bareperf_to_seconds(&time[0]);
    print_line("time used: " PRINT_DECIMAL "." PRINT_SIX_DIGITS "(s)\n", time, NULL);
}

#endif
