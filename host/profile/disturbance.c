/* Adds up what the profiler itself took from the program. */
#include "base/text.h"
#include "profile/builder.h"

/* The target library's functions that take data out of its buffer, or send it. */
static bool is_sender(const struct frame *frame)
{
    return text_equals(frame->function, "bareperf_read_line") ||
           text_equals(frame->function, "LOS_PerfDataRead") ||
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

static void sum_sending(struct profile *profile)
{
    bool *is_sending = mem_array(bool, profile->stacks.count);
    for (uint32_t id = 0; id < profile->stacks.count; id++) {
        uint32_t parent = profile->stacks.items[id].parent;
        is_sending[id] =
            (parent != NO_ID && is_sending[parent]) || is_sender(profile_leaf(profile, id));
    }
    uint32_t event = time_event(profile);
    vec_each(tally, &profile->tallies) {
        const struct context *context = &profile->contexts.items[tally->context];
        if (context->event != event)
            continue;
        profile->disturbance.sampled_period += tally->total.period;
        /* A handler's stack goes on into whatever it interrupted. */
        if (is_sending[tally->stack] && context->kind != TASK_INTERRUPT)
            profile->disturbance.sending_period += tally->total.period;
    }
    free(is_sending);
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
        total->is_too_fine |= cost->is_too_fine;
        has_targets_stacks |= source->recording->stacks.method != STACKS_UNDESCRIBED;
    }
    if (total->is_too_fine)
        *total = (struct sampling_cost){.is_too_fine = true};
    if (has_targets_stacks && !builder->options.leaves_only)
        sum_sending(profile);
}
