/* A recording whose moments a test lists itself, slice by slice. */
#ifndef BAREPERF_TESTS_SCRIPTED_RECORDING_H
#define BAREPERF_TESTS_SCRIPTED_RECORDING_H

#include "profile/timing/timing.h"
#include "read/reader.h"
#include "unit.h"

typedef VEC(struct moment) moment_list;

struct script {
    VEC(moment_list) slices;
    source_list sources;
    struct timing timing;
};

enum {
    IDLE_TID = 0,
    TASK_COUNT = 7, /* with the idle one */
};

static const char *const task_names[TASK_COUNT] = {"idle", "t1", "t2", "t3", "t4", "t5", "t6"};

static inline struct moment moment_at(uint64_t time, uint32_t cpu, enum moment_kind kind,
                                      uint32_t tid)
{
    return (struct moment){.time = time,
                           .pid = NO_ID,
                           .tid = tid,
                           .cpu = cpu,
                           .section = NO_ID,
                           .waker = NO_ID,
                           .kind = (uint8_t)kind};
}

static inline struct error *read_scripted(const struct recording *recording, size_t slice,
                                          struct sink *sink)
{
    const struct script *script = recording->reader_state;
    vec_each(moment, &script->slices.items[slice]) {
        if (sink->moment)
            sink->moment(sink, moment);
    }
    return NULL;
}

static inline void close_scripted(void *state)
{
    struct script *script = state;
    vec_each(slice, &script->slices)
        vec_free(slice);
    vec_free(&script->slices);
}

static inline const struct timing *script_time(struct script *script, size_t worst_count)
{
    static const struct reader reader = {"script", .read_slice = read_scripted,
                                         .close = close_scripted};
    static const struct symbol_options no_symbols;
    struct source source = {.recording = mem_new(struct recording)};
    *source.recording = (struct recording){.name = "script",
                                           .slice_count = script->slices.count,
                                           .has_timeline = true,
                                           .reader = &reader,
                                           .reader_state = script};
    for (uint32_t tid = 0; tid < TASK_COUNT; tid++)
        history_describe_task(&source.recording->history, 0, tid,
                              (struct task){task_names[tid], tid ? TASK_THREAD : TASK_IDLE});
    assert_ok(symbolizer_new(source.recording, &no_symbols, &source.symbolizer));
    vec_push(&script->sources, source);
    assert_ok(
        timing_build(&script->timing, &script->sources,
                     &(struct timing_options){.worst_count = worst_count, .keeps_episodes = true}));
    return &script->timing;
}

static inline void script_free(struct script *script)
{
    timing_free(&script->timing);
    sources_close(&script->sources);
    *script = (struct script){0};
}

#endif
