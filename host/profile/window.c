#include "profile/window.h"

#include "read/reader.h"
#include "unwind/unwinder.h"

struct stored_sample {
    uint64_t time, period, ip;
    const uint64_t *chain;
    uint32_t chain_length;
    uint32_t event, fields, pid, tid, cpu, section;
    uint8_t mode, stack_end;
};

struct batch {
    VEC(struct stored_sample) samples;
    struct arena chains;
    uint64_t lost_before;
};

struct window {
    const struct recording *live;
    const struct symbol_options *options;
    size_t span;
    VEC(struct batch) batches; /* the oldest first; each is one slice */
    /* The live recording's tables, with this window as its reader. It owns nothing. */
    struct recording view;
    source_list sources;
    struct unwinder *unwinder;
    struct error *failure;
};

static struct error *read_batch(const struct recording *recording, size_t slice, struct sink *sink)
{
    const struct window *window = recording->reader_state;
    vec_each(stored, &window->batches.items[slice].samples) {
        sink->sample(sink, &(struct sample){
                               .event = stored->event,
                               .fields = stored->fields,
                               .pid = stored->pid,
                               .tid = stored->tid,
                               .cpu = stored->cpu,
                               .section = stored->section,
                               .time = stored->time,
                               .period = stored->period,
                               .mode = stored->mode,
                               .ip = stored->ip,
                               .chain = stored->chain,
                               .chain_length = stored->chain_length,
                               .stack_end = stored->stack_end,
                           });
    }
    return NULL;
}

static const struct reader batch_reader = {.format = "live", .read_slice = read_batch};

struct window *window_new(const struct recording *live, const struct symbol_options *options,
                          size_t span)
{
    struct window *window = mem_new(struct window);
    *window = (struct window){.live = live, .options = options, .span = span};
    vec_push(&window->batches, (struct batch){0});
    return window;
}

static void drop_batches(struct window *window, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        vec_free(&window->batches.items[i].samples);
        arena_free(&window->batches.items[i].chains);
    }
    window->batches.count -= count;
    memmove(window->batches.items, window->batches.items + count,
            window->batches.count * sizeof *window->batches.items);
}

void window_free(struct window *window)
{
    drop_batches(window, window->batches.count);
    vec_free(&window->batches);
    vec_each(source, &window->sources) {
        unwinder_free(window->unwinder);
        symbolizer_free(source->symbolizer);
    }
    vec_free(&window->sources);
    error_free(window->failure);
    free(window);
}

/* Not before the first sample: a board's build id, which --elf must match, comes with its data. */
static bool start_naming(struct window *window)
{
    if (window->sources.count || window->failure)
        return !window->failure;
    struct source source = {.recording = &window->view};
    window->failure = symbolizer_new(window->live, window->options, &source.symbolizer);
    if (window->failure)
        return false;
    vec_push(&window->sources, source);
    window->unwinder = unwinder_new(window->live, source.symbolizer);
    return true;
}

void window_add(struct window *window, const struct sample *sample)
{
    if (!start_naming(window))
        return;
    struct sample whole = *sample;
    if (whole.registers)
        unwinder_complete(window->unwinder, &whole);
    struct batch *batch = vec_last(&window->batches);
    size_t size = whole.chain_length * sizeof *whole.chain;
    vec_push(
        &batch->samples,
        (struct stored_sample){
            .time = whole.time,
            .period = whole.period,
            .ip = whole.ip,
            .chain = size ? memcpy(arena_alloc(&batch->chains, size), whole.chain, size) : NULL,
            .chain_length = whole.chain_length,
            .event = whole.event,
            .fields = whole.fields,
            .pid = whole.pid,
            .tid = whole.tid,
            .cpu = whole.cpu,
            .section = whole.section,
            .mode = (uint8_t)whole.mode,
            .stack_end = (uint8_t)whole.stack_end,
        });
}

void window_advance(struct window *window)
{
    vec_push(&window->batches, (struct batch){.lost_before = window->live->lost});
    if (window->batches.count > window->span)
        drop_batches(window, 1);
}

void window_clear(struct window *window)
{
    window_advance(window);
    drop_batches(window, window->batches.count - 1);
}

struct error *window_sources(struct window *window, const source_list **sources)
{
    window->view = *window->live;
    window->view.reader = &batch_reader;
    window->view.reader_state = window;
    window->view.slice_count = window->batches.count;
    window->view.lost -= MIN(window->batches.items[0].lost_before, window->view.lost);
    window->view.counts.count = 0;
    *sources = &window->sources;
    struct error *failure = window->failure;
    window->failure = NULL;
    return failure;
}
