#include "record/linux/rings.h"
#include "record/run/sampler.h"

struct idle_sampler {
    struct sampler sampler;
    written_event_list written;
};

static void start(struct sampler *sampler)
{
    (void)sampler;
}

static uint64_t step(struct sampler *sampler)
{
    (void)sampler;
    return UINT64_MAX;
}

static bool stop(struct sampler *sampler)
{
    (void)sampler;
    return false;
}

static void close_sampler(struct sampler *sampler)
{
    written_events_free(&((struct idle_sampler *)sampler)->written);
    free(sampler);
}

struct sampler *idle_sampler_open(event_list *events)
{
    struct idle_sampler *self = mem_new(struct idle_sampler);
    self->sampler = (struct sampler){&self->written, -1, NULL, start, step, stop, close_sampler};
    struct linux_event *event = events_add(
        events, "dummy",
        &(struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY});
    rings_prepare_attr(&event->attr);
    event->attr.sample_type = MADE_SAMPLE_FIELDS;
    struct written_event *written = vec_add(&self->written);
    *written = (struct written_event){.name = event->name, .attr = event->attr};
    vec_push(&written->ids, made_event_id(0));
    return &self->sampler;
}
