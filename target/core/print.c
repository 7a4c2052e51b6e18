#include "core/print.h"

#include "core/clock.h"
#include "pmu/source.h"

#if BAREPERF_COUNTING

#define PRINT_MAX_NAME 32
#define PRINT_LINE_SIZE 128

static char *print_number(char *out, uint64_t number, uint32_t base, unsigned min_digits)
{
    char digits[20];
    unsigned count = 0;

    while (number != 0 || count < min_digits) {
        uint64_t rest = bareperf_divide(number, base);
        uint32_t digit = (uint32_t)number - (uint32_t)rest * base;
        digits[count++] = (char)(digit < 10 ? '0' + digit : 'a' + digit - 10);
        number = rest;
    }
    while (count != 0) {
        *out++ = digits[--count];
    }
    return out;
}

/* %s is the name. %u, %x and %6 (six digits) each take the next number. */
static void print_line(const char *format, const char *name, const uint64_t *numbers)
{
    char line[PRINT_LINE_SIZE];
    char *out = line;

    for (; *format != '\0'; format++) {
        if (*format != '%') {
            *out++ = *format;
        } else if (*++format != 's') {
            out = print_number(out, *numbers++, *format == 'x' ? 16 : 10, *format == '6' ? 6 : 1);
        } else {
            for (unsigned i = 0; i < PRINT_MAX_NAME && name[i] != '\0'; i++) {
                *out++ = name[i];
            }
        }
    }
    *out = '\0';
    bareperf_port_print(line);
}

static const char *printed_name(const struct bareperf_event *event)
{
    if (BAREPERF_EXTRAS && event->name != NULL) {
        return event->name;
    }
    for (uint32_t id = 0; bareperf_is_hardware(event->type) && id < PERF_COUNT_HW_MAX; id++) {
        if (bareperf_arch_pmu_code(id) == bareperf_event_code(event)) {
            return bareperf_event_name(PERF_EVENT_TYPE_HW, id);
        }
    }
    return bareperf_event_name(event->type, event->id);
}

static void print_counts(uint32_t index)
{
    const struct bareperf_event *event = &bareperf_state.events[index];
    const char *name = printed_name(event);

    for (uint32_t cpu = 0; cpu < BAREPERF_CPUS; cpu++) {
        uint64_t numbers[] = {bareperf_event_code(event), cpu, bareperf_cpus[cpu].counts[index]};
        print_line("[%s] eventType: 0x%x [core %u]: %u\n", name, numbers);
        if (BAREPERF_HW_PMU && event->type == PERF_EVENT_TYPE_HW &&
            event->id == PERF_COUNT_HW_CPU_CYCLES && numbers[2] == 0 && !event->divided &&
            !bareperf_state.filtered) {
            bareperf_port_print("the cycle counter is not running\n");
        }
    }
}

void bareperf_print_results(void)
{
    for (uint32_t i = 0; i < bareperf_state.event_count; i++) {
        if (!bareperf_state.events[i].sampled) {
            print_counts(i);
        }
    }

    struct bareperf_losses losses;
    bareperf_losses(&losses);
    uint64_t numbers[] = {losses.lost, losses.produced};
    if (bareperf_state.writes && losses.lost != 0) {
        print_line("samples lost since boot: %u of %u\n", "", numbers);
    }

    uint64_t elapsed = bareperf_elapsed_us();
    numbers[0] = bareperf_divide(elapsed, BAREPERF_MICROSECONDS);
    numbers[1] = (uint32_t)elapsed - (uint32_t)numbers[0] * BAREPERF_MICROSECONDS;
    print_line("time used: %u.%6(s)\n", "", numbers);
}

void bareperf_print_refusal(uint32_t error)
{
    const char *cause = "not ready";
    if (error == LOS_ERRNO_PERF_PMU_CONFIG_ERROR) {
        cause = "not configured";
    } else if (error == LOS_ERRNO_PERF_STATUS_INVALID) {
        cause = "not stopped";
    }
    uint64_t number = error;
    print_line("perf start failed: %s (0x%x)\n", cause, &number);
}

#endif
