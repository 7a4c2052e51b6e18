#include "record/linux/capture.h"
#include "record/run/sampler.h"

struct event_sampler {
    struct sampler sampler;
    struct capture *capture;
};

static struct capture *capture_of(struct sampler *sampler)
{
    return ((struct event_sampler *)sampler)->capture;
}

static void start(struct sampler *sampler)
{
    capture_start(capture_of(sampler), live_sink(sampler->live));
}

static uint64_t step(struct sampler *sampler)
{
    capture_drain(capture_of(sampler), live_sink(sampler->live));
    return capture_end_delay(capture_of(sampler));
}

static bool stop(struct sampler *sampler)
{
    capture_stop(capture_of(sampler), live_sink(sampler->live));
    return capture_has_overflowed(capture_of(sampler));
}

static void close_sampler(struct sampler *sampler)
{
    capture_close(capture_of(sampler));
    free(sampler);
}

struct error *event_sampler_open(event_list *events, struct scope *scope,
                                 const struct measure_options *options, struct sampler **result)
{
    struct capture *capture;
    TRY(capture_open(events, scope, options, &capture));
    struct event_sampler *self = mem_new(struct event_sampler);
    *self = (struct event_sampler){{capture_events(capture), capture_wake_file(capture), NULL,
                                    start, step, stop, close_sampler},
                                   capture};
    *result = &self->sampler;
    return NULL;
}
