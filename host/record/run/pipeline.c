#include "record/run/pipeline.h"

/* Stack memory becomes a call chain on the way, unless the file is to keep it. */
static void describe_event(struct linux_event *event, const struct written_event *opened,
                           bool keeps_stacks, struct written_event *written)
{
    if (keeps_stacks && !event->is_wait)
        event->stack_fields = 0;
    *written = (struct written_event){event->name, event->tracepoint, opened->attr, {0}};
    vec_append(&written->ids, opened->ids.items, opened->ids.count);
    written->attr.sample_type &= ~event->stack_fields;
    if (event->stack_fields & PERF_SAMPLE_REGS_USER)
        written->attr.sample_regs_user = 0;
    /* sample_stack_user stays, to tell a report how much the unwinder had to go by. */
    if (event->stack_fields & PERF_SAMPLE_STACK_USER)
        written->attr.exclude_callchain_user = 0;
}

struct error *pipeline_open(struct pipeline *pipeline, event_list *events, struct scope *scope,
                            const struct measure_options *options, struct live_setup outlets)
{
    if (!events->count)
        pipeline->sampler = idle_sampler_open(events);
    else
        TRY((options->uses_timer ? timer_sampler_open : event_sampler_open)(events, scope, options,
                                                                            &pipeline->sampler));
    outlets.events = events;
    outlets.opened = pipeline->sampler->events;
    for (size_t i = 0; i < outlets.opened->count; i++) {
        const struct written_event *opened = &outlets.opened->items[i];
        /* No sample of such an event reaches the file, but a loss may carry its id. */
        if (events->items[i].watches_machine)
            vec_append(&pipeline->written.items[0].ids, opened->ids.items, opened->ids.count);
        else
            describe_event(&events->items[i], opened, options->call_graph == CALL_GRAPH_DWARF,
                           vec_add(&pipeline->written));
    }
    pipeline->sampler->live = pipeline->live = live_new(&outlets);
    return NULL;
}

void pipeline_close(struct pipeline *pipeline)
{
    if (pipeline->sampler)
        pipeline->sampler->close(pipeline->sampler);
    live_free(pipeline->live);
    written_events_free(&pipeline->written);
    *pipeline = (struct pipeline){0};
}
