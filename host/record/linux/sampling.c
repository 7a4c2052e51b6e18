#include "record/linux/sampling.h"

#include "base/notice.h"
#include "record/clock.h"
#include "record/linux/access.h"

#include <inttypes.h>

enum {
    /* Primes, so as not to keep step with a tick. Copying stacks costs more, so it is done less. */
    USUAL_FREQUENCY = 3989,
    STACK_COPY_FREQUENCY = 997,
    /* Assumed of an event whose rate cannot be known. */
    UNKNOWN_RATE = 10000,
    SHORTEST_CLOCK_PERIOD_NS = 10000,

    LEAF_STACK_BYTES = 512,
    PERF_STACK_BYTES = 8 << 10,
    OTHER_SAMPLE_BYTES = 300,

    /* A ring is meant to last an eighth of a second, and must last a sixteenth. */
    WANTED_FILLS_PER_SECOND = 8,
    MOST_FILLS_PER_SECOND = 16,
    /* Frame-pointer chains take so little work that waking up for them is much of it. */
    FP_FILLS_PER_SECOND = 2,
    SMALLEST_RING_BYTES = 512 << 10,
    LARGEST_RING_BYTES = 16 << 20,
    ALL_RINGS_BYTES = 256 << 20,
    /* For one who pauses to name, and stays all day. */
    PAUSING_FILLS_PER_SECOND = 2,
    ALL_PAUSING_RINGS_BYTES = 64 << 20,
};

static bool copies_stacks(const struct measure_options *options)
{
    return options->call_graph == CALL_GRAPH_UNWOUND || options->call_graph == CALL_GRAPH_DWARF;
}

/* The kernel would refuse the frequency, and would lengthen the period without saying so. */
static void limit_rate(struct linux_event *event, bool was_asked)
{
    struct perf_event_attr *attr = &event->attr;
    uint64_t highest = (uint64_t)access_sysctl("perf_event_max_sample_rate", INT32_MAX);
    if (attr->freq && event_is_clock(event))
        highest = MIN(highest, NS_PER_SECOND / SHORTEST_CLOCK_PERIOD_NS);
    if (attr->freq && attr->sample_freq > highest) {
        attr->sample_freq = highest;
        if (was_asked)
            notice_warning("%s is sampled %" PRIu64 " times a second, the most that the kernel "
                           "allows (kernel.perf_event_max_sample_rate)",
                           event->name, highest);
    }
    if (!attr->freq && event_is_clock(event) && attr->sample_period < SHORTEST_CLOCK_PERIOD_NS) {
        attr->sample_period = SHORTEST_CLOCK_PERIOD_NS;
        notice_warning("%s is sampled every %d microseconds, the kernel's shortest period",
                       event->name, SHORTEST_CLOCK_PERIOD_NS / 1000);
    }
}

struct error *sampling_choose_rate(struct linux_event *event, const struct measure_options *options)
{
    struct perf_event_attr *attr = &event->attr;
    bool was_asked = attr->sample_period || options->period || options->frequency;
    if (attr->sample_period) {
        /* The event's own rate stands. */
    } else if (options->period) {
        if (options->period > INT64_MAX / event->divisor)
            return error_usage("the period is too long");
        attr->sample_period = options->period * event->divisor;
    } else if (options->frequency || event_is_hardware(event) || event_is_clock(event)) {
        attr->freq = true;
        attr->sample_freq = options->frequency       ? options->frequency
                            : copies_stacks(options) ? STACK_COPY_FREQUENCY
                                                     : USUAL_FREQUENCY;
    } else {
        attr->sample_period = 1;
    }
    limit_rate(event, was_asked);
    /* With this field, the kernel samples every software event, whatever the period. */
    if (attr->freq || attr->sample_period == 1 || event->staggers_period)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    return NULL;
}

static uint64_t samples_per_second(const struct linux_event *event)
{
    if (event->attr.freq)
        return event->attr.sample_freq;
    if (event_is_clock(event))
        return NS_PER_SECOND / MAX(event->attr.sample_period, 1) + 1;
    return UNKNOWN_RATE;
}

static uint64_t wanted_stack_bytes(const struct measure_options *options)
{
    static const uint64_t usual[] = {
        [CALL_GRAPH_NONE] = 0,
        [CALL_GRAPH_UNWOUND] = MAX_STACK_BYTES,
        [CALL_GRAPH_FP] = LEAF_STACK_BYTES,
        [CALL_GRAPH_DWARF] = PERF_STACK_BYTES,
    };
    return options->stack_bytes && options->call_graph ? MIN(options->stack_bytes, MAX_STACK_BYTES)
                                                       : usual[options->call_graph];
}

uint64_t sampling_ring_bytes(const event_list *events, const struct measure_options *options,
                             size_t ring_count)
{
    if (options->ring_bytes)
        return options->ring_bytes;
    uint64_t bytes_per_second = 0;
    vec_each(event, events) {
        if (!event->is_injected && !event->uses_switch_records && !event->watches_machine)
            bytes_per_second +=
                samples_per_second(event) * (wanted_stack_bytes(options) + OTHER_SAMPLE_BYTES);
    }
    uint64_t largest = MIN(LARGEST_RING_BYTES, ALL_RINGS_BYTES / ring_count);
    uint64_t fills =
        options->call_graph == CALL_GRAPH_FP ? FP_FILLS_PER_SECOND : WANTED_FILLS_PER_SECOND;
    uint64_t bytes = bytes_per_second / fills;
    if (options->pauses_to_name)
        bytes = MAX(bytes, MIN(bytes_per_second / PAUSING_FILLS_PER_SECOND,
                               ALL_PAUSING_RINGS_BYTES / ring_count));
    return MAX(MIN(bytes, largest), SMALLEST_RING_BYTES);
}

/* The kernel copies only as far as the stack goes, so a large size costs just room in the ring. */
static uint64_t bearable_stack_bytes(const struct linux_event *event,
                                     const struct measure_options *options, uint64_t ring_bytes)
{
    uint64_t bytes = wanted_stack_bytes(options);
    if (options->call_graph == CALL_GRAPH_UNWOUND && !options->stack_bytes) {
        uint64_t room = ring_bytes * MOST_FILLS_PER_SECOND / samples_per_second(event);
        bytes = MIN(bytes, MAX(room, PERF_STACK_BYTES));
    }
    return (MIN(bytes, ring_bytes / 4) + 7) & ~7ULL;
}

void sampling_choose_stacks(struct linux_event *event, const struct measure_options *options,
                            uint64_t ring_bytes)
{
    struct perf_event_attr *attr = &event->attr;
    if (options->call_graph == CALL_GRAPH_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (!UNWIND_REGISTERS)
        return;
    event->stack_fields = (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER) & ~attr->sample_type;
    attr->sample_type |= event->stack_fields;
    attr->sample_regs_user |= copies_stacks(options) ? UNWIND_REGISTERS : LEAF_REGISTERS;
    attr->sample_stack_user = (uint32_t)bearable_stack_bytes(event, options, ring_bytes);
    /* In a file that keeps the stack's copy, perf would show the kernel's chain as well. */
    attr->exclude_callchain_user = options->call_graph == CALL_GRAPH_DWARF && !event->is_wait;
    event->replaces_chain = copies_stacks(options);
}
