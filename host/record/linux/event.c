#include "record/linux/event.h"

#include "record/linux/allocator_probe.h"

enum {
    PRESCALER = 64
};

struct linux_event *events_add(event_list *events, const char *name,
                               const struct perf_event_attr *attr)
{
    vec_push(events, (struct linux_event){.name = mem_string(name), .attr = *attr, .divisor = 1});
    return vec_last(events);
}

void events_prescale(event_list *events)
{
    vec_each(event, events) {
        if (event->role == ROLE_CYCLES)
            event->divisor = PRESCALER;
    }
}

void events_free(event_list *events)
{
    vec_each(event, events) {
        if (event->is_allocator)
            allocator_probe_remove(event);
        vec_each(part, &event->parts)
            vec_free(&part->cpus);
        vec_free(&event->parts);
        free(event->name);
        free(event->filter);
        free(event->tracepoint);
        free(event->problem);
        free(event->unit);
    }
    vec_free(events);
}

void event_set_problem(struct linux_event *event, struct error *error)
{
    if (error && !event->problem)
        event->problem = mem_string(error->message);
    error_free(error);
}
