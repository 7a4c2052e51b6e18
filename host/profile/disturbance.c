/* Adds up what the profiler itself took from the program. */
#include "base/text.h"
#include "profile/builder.h"

/* The target library's functions that take data out of its buffer. */
static bool is_reader(const struct frame *frame)
{
    return text_equals(frame->function, "bareperf_read_line") ||
           text_equals(frame->function, "LOS_PerfDataRead");
}

/* The manual's and the on-target command's functions, which do nothing but read and send. */
static bool is_sender(const struct frame *frame)
{
    return text_equals(frame->function, "profiler_send") ||
           text_starts_with(frame->function, "profiler_send.") ||
           text_starts_with(frame->function, "shell_drain") ||
           text_starts_with(frame->function, "bareperf_shell_drain");
}

/* The first event whose samples stand for the CPU's time, or NO_ID. */
static uint32_t time_event(const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const struct profile_event *event = &profile->events.items[id];
        if (event->fields &&
            (event->about.kind == EVENT_CLOCK || event->about.kind == EVENT_CYCLES))
            return id;
    }
    return NO_ID;
}

/* Each stack's period with that of all the stacks above it, in tasks. */
static uint64_t *sum_inclusive_periods(struct profile *profile)
{
    uint64_t *periods = mem_array(uint64_t, profile->stacks.count);
    uint32_t event = time_event(profile);
    vec_each(tally, &profile->tallies) {
        const struct context *context = &profile->contexts.items[tally->context];
        if (context->event != event)
            continue;
        profile->disturbance.sampled_period += tally->total.period;
        /* A handler's stack goes on into whatever it interrupted. */
        if (context->kind != TASK_INTERRUPT)
            periods[tally->stack] += tally->total.period;
    }
    for (size_t id = profile->stacks.count; id--;) {
        if (profile->stacks.items[id].parent != NO_ID)
            periods[profile->stacks.items[id].parent] += periods[id];
    }
    return periods;
}

/*
 * Any other caller of a reader may do the firmware's own work too, as a main loop does, so it is
 * named and not counted. Reading alone is a tiny part of sending, and would pass for the whole.
 */
static void sum_sending(struct profile *profile)
{
    uint64_t *periods = sum_inclusive_periods(profile);
    bool *is_counted = mem_array(bool, profile->stacks.count);
    uint64_t sending = 0;
    uint64_t reading_elsewhere = 0;
    uint64_t most_reading = 0;
    const struct frame *caller = NULL;
    for (uint32_t id = 0; id < profile->stacks.count; id++) {
        uint32_t parent = profile->stacks.items[id].parent;
        const struct frame *frame = profile_leaf(profile, id);
        if (parent != NO_ID && is_counted[parent]) {
            is_counted[id] = true;
        } else if (is_sender(frame)) {
            is_counted[id] = true;
            sending += periods[id];
        } else if (is_reader(frame)) {
            is_counted[id] = true;
            reading_elsewhere += periods[id];
            if (parent != NO_ID && periods[id] > most_reading) {
                most_reading = periods[id];
                caller = profile_leaf(profile, parent);
            }
        }
    }
    if (sending > reading_elsewhere)
        profile->disturbance.sending_period = sending;
    else if (caller && caller->is_named)
        profile->disturbance.readers_caller = caller->function;
    free(is_counted);
    free(periods);
}

void disturbance_sum(struct builder *builder)
{
    struct profile *profile = builder->profile;
    struct sampling_cost *total = &profile->disturbance.sampling;
    bool has_targets_stacks = false;
    vec_each(source, profile->sources) {
        const struct sampling_cost *cost = &source->recording->cost;
        total->elapsed_ns += cost->elapsed_ns;
        total->spent_ns += cost->spent_ns;
        total->longest_ns = MAX(total->longest_ns, cost->longest_ns);
        total->halts += cost->halts;
        total->is_emulated |= cost->is_emulated;
        total->is_too_fine |= cost->is_too_fine;
        has_targets_stacks |= source->recording->stacks.method != STACKS_UNDESCRIBED;
    }
    if (total->is_too_fine)
        *total = (struct sampling_cost){.is_too_fine = true};
    if (has_targets_stacks && !builder->options.leaves_only)
        sum_sending(profile);
}
