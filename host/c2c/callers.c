#include "c2c/callers.h"

#include "unwind/unwinder.h"

enum {
    MOST_CALLERS = 8
};

/* The sites of the calls that led to a sample, the innermost first. */
struct calls {
    uint32_t sites[MOST_CALLERS];
    uint32_t count;
};

struct reading {
    struct sink sink;
    struct site_table *sites;
    struct unwinder *unwinder;
    struct id_map calls_by_sample;
    VEC(struct calls) calls;
};

static void take_sample(struct sink *sink, const struct sample *recorded)
{
    struct reading *reading = (struct reading *)sink;
    uint32_t id = id_map_get(&reading->calls_by_sample, sample_identity(recorded));
    if (id == NO_ID)
        return;
    struct sample sample = *recorded;
    if (sample.registers && sample.stacks[0].bytes.size)
        unwinder_complete(reading->unwinder, &sample);
    struct calls *calls = &reading->calls.items[id];
    bool is_leaf = true;
    for (size_t i = 0; i < sample.chain_length && calls->count < MOST_CALLERS; i++) {
        if (sample.chain[i] >= CHAIN_FIRST_MARKER)
            continue;
        struct line_sample call = {.time = sample.time,
                                   .code_address = sample.chain[i] - 1,
                                   .pid = sample.pid,
                                   .mode = MODE_USER};
        if (!is_leaf)
            calls->sites[calls->count++] = site_table_add(reading->sites, &call);
        is_leaf = false;
    }
}

static void choose_samples(struct reading *reading, const samples_by_line *samples)
{
    vec_each(list, samples) {
        vec_each(sample, list)
            site_table_add(reading->sites, sample);
    }
    site_table_name(reading->sites);
    vec_each(list, samples) {
        vec_each(sample, list) {
            uint32_t site = site_table_add(reading->sites, sample);
            if (!reading->sites->report->sites.items[site].is_runtime)
                continue;
            *id_map_at(&reading->calls_by_sample, sample->identity) =
                (uint32_t)reading->calls.count;
            vec_add(&reading->calls);
        }
    }
}

static void choose_caller(const struct reading *reading, struct line_sample *sample)
{
    uint32_t id = id_map_get(&reading->calls_by_sample, sample->identity);
    for (uint32_t i = 0; id != NO_ID && i < reading->calls.items[id].count; i++) {
        uint32_t caller = reading->calls.items[id].sites[i];
        const struct code_site *site = &reading->sites->report->sites.items[caller];
        if (site->object == NO_ID)
            return;
        if (!site->is_runtime) {
            sample->caller = (struct caller){caller, i + 1};
            return;
        }
    }
}

struct error *callers_find(struct site_table *sites, samples_by_line *samples)
{
    const struct source *source = sites->report->source;
    struct reading reading = {.sink.sample = take_sample,
                              .sites = sites,
                              .unwinder = unwinder_new(source->recording, source->symbolizer)};
    choose_samples(&reading, samples);
    struct error *error = NULL;
    for (size_t i = 0; reading.calls.count && !error && i < source->recording->slice_count; i++)
        error = recording_read_slice(source->recording, i, &reading.sink);
    site_table_name(sites);
    vec_each(list, samples) {
        vec_each(sample, list)
            choose_caller(&reading, sample);
    }
    unwinder_free(reading.unwinder);
    id_map_free(&reading.calls_by_sample);
    vec_free(&reading.calls);
    return error;
}
