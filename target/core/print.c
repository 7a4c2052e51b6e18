#include "core/print.h"

#include "core/clock.h"
#include "pmu/source.h"

#include <stdarg.h>

#if BAREPERF_COUNTING

#define PRINT_MAX_NAME 32
#define PRINT_LINE_SIZE 128

/* %s is a name. %u, %x and %6 (six digits) take a pointer to a uint64_t, and use its value up. */
static void print_line(const char *format, ...)
{
    char line[PRINT_LINE_SIZE];
    char digits[sizeof "18446744073709551615"];
    char *const digits_end = &digits[sizeof digits - 1];
    char *out = line;
    va_list arguments;

    va_start(arguments, format);
    *digits_end = '\0';
    while ((*out = *format++) != '\0') {
        if (*out++ != '%') {
            continue;
        }
        char kind = *format++;
        void *argument = va_arg(arguments, void *);
        char *text = kind == 's' ? argument : digits_end;
        if (kind != 's') {
            do {
                uint32_t digit = bareperf_divide(argument, kind == 'x' ? 16 : 10);
                *--text = (char)(digit < 10 ? '0' + digit : 'a' + digit - 10);
            } while (kind == '6' ? text != digits_end - 6 : *(uint64_t *)argument != 0);
        }
        out--;
        for (unsigned i = 0; i < PRINT_MAX_NAME && text[i] != '\0'; i++) {
            *out++ = text[i];
        }
    }
    va_end(arguments);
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
    uint64_t code = bareperf_event_code(event);
    uint64_t core = cpu;
    uint64_t count = bareperf_cpus[cpu].tallies[index].count;
    bool dead = BAREPERF_EXTRAS && event->type == PERF_EVENT_TYPE_HW &&
                event->id == PERF_COUNT_HW_CPU_CYCLES && count == 0 && !event->divided &&
                !bareperf_is_filtered();

    print_line("[%s] eventType: 0x%x [core %u]: %u\n", printed_name(event, index), &code, &core,
               &count);
    if (dead) {
        bareperf_port_print("the cycle counter is not running\n");
    }
}

/* The classic format cannot say this itself. */
static void print_losses(void)
{
    struct bareperf_losses losses;
    bareperf_losses(&losses);

    uint64_t lost = losses.lost;
    uint64_t produced = losses.produced;
    if (lost != 0) {
        print_line("samples lost since boot: %u of %u\n", &lost, &produced);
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
    uint64_t time = bareperf_state.stopped - bareperf_state.started;
    uint64_t microseconds = bareperf_to_seconds(&time);
    print_line("time used: %u.%6(s)\n", &time, &microseconds);
}

#endif
