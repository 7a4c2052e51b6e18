#include "profile/window.h"

#include "profile/builder.h"
#include "unwind/unwinder.h"

struct batch {
    struct collector *collector; /* NULL until it has a sample */
    uint64_t lost_before;
    size_t loaded_locations;
};

struct window {
    struct recording *live;
    const struct symbol_options *symbols;
    struct profile_options options;
    size_t span;
    VEC(struct batch) batches; /* the oldest first */
    source_list sources;       /* empty until a sample has come */
    struct unwinder *unwinder; /* between two batches, so that its rules last */
    bool is_symbolizer_borrowed;
    struct id_map loaded_objects;
};

struct window *window_new(struct recording *live, const struct symbol_options *symbols,
                          const struct profile_options *options, size_t span)
{
    struct window *window = mem_new(struct window);
    *window = (struct window){.live = live, .symbols = symbols, .options = *options, .span = span};
    vec_push(&window->batches, (struct batch){.lost_before = live->lost});
    return window;
}

void window_borrow_symbolizer(struct window *window, struct symbolizer *symbolizer)
{
    window->is_symbolizer_borrowed = symbolizer;
    if (symbolizer)
        vec_push(&window->sources, (struct source){window->live, symbolizer});
}

static void drop_batches(struct window *window, size_t count)
{
    for (size_t i = 0; i < count; i++)
        collector_free(window->batches.items[i].collector);
    window->batches.count -= count;
    memmove(window->batches.items, window->batches.items + count,
            window->batches.count * sizeof *window->batches.items);
}

void window_free(struct window *window)
{
    drop_batches(window, window->batches.count);
    vec_free(&window->batches);
    unwinder_free(window->unwinder);
    if (window->sources.count && !window->is_symbolizer_borrowed)
        symbolizer_free(window->sources.items->symbolizer);
    id_map_free(&window->loaded_objects);
    vec_free(&window->sources);
    free(window);
}

struct error *window_add(struct window *window, const struct sample *sample)
{
    /* Not sooner: a board's build id, which --elf must match, comes with its data. */
    if (!window->sources.count) {
        struct source source = {.recording = window->live};
        TRY(symbolizer_new(window->live, window->symbols, &source.symbolizer));
        vec_push(&window->sources, source);
    }
    struct batch *batch = vec_last(&window->batches);
    if (!batch->collector) {
        batch->collector = collector_new(window->sources.items, &window->options);
        batch->collector->unwinder = window->unwinder;
        window->unwinder = NULL;
    }
    collector_add_live(batch->collector, sample);
    return NULL;
}

void window_advance(struct window *window)
{
    struct collector *collector = vec_last(&window->batches)->collector;
    if (collector) {
        window->unwinder = collector->unwinder;
        collector->unwinder = NULL;
        collector_seal(collector);
    }
    vec_push(&window->batches, (struct batch){.lost_before = window->live->lost});
    if (window->batches.count > window->span)
        drop_batches(window, 1);
}

void window_clear(struct window *window)
{
    window_advance(window);
    drop_batches(window, window->batches.count - 1);
}

void window_load_some_names(struct window *window)
{
    struct batch *batch = vec_last(&window->batches);
    while (batch->collector && batch->loaded_locations < batch->collector->locations.count) {
        struct location location = batch->collector->locations.items[batch->loaded_locations++];
        if (location.object == NO_ID || id_map_get(&window->loaded_objects, location.object) == 0)
            continue;
        *id_map_at(&window->loaded_objects, location.object) = 0;
        symbolizer_resolve(window->sources.items->symbolizer, location.object, 0,
                           &(struct code_place){.offset = location.offset}, 1);
        return;
    }
}

struct error *window_profile(struct window *window, struct profile *profile)
{
    collector_list collectors = {0};
    vec_each(batch, &window->batches) {
        if (batch->collector)
            vec_push(&collectors, batch->collector);
    }
    if (vec_last(&window->batches)->collector)
        collector_flush(vec_last(&window->batches)->collector);

    struct builder builder = builder_begin(profile, &window->sources, &window->options);
    struct error *error =
        window->sources.count ? builder_add(&builder, 0, &collectors, NULL) : NULL;
    builder_finish(&builder);
    vec_free(&collectors);
    /* The recording's own are those of all time. */
    profile->lost -= MIN(window->batches.items[0].lost_before, profile->lost);
    profile->counts.count = 0;
    return error;
}

size_t window_size(const struct window *window)
{
    size_t size = 0;
    vec_each(batch, &window->batches) {
        const struct collector *collector = batch->collector;
        if (collector)
            size += collector->tallies.count + collector->locations.count + collector->calls.count +
                    collector->contexts.count;
    }
    return size;
}
