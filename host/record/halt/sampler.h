/* Takes a sample of each core of a halted target. */
#ifndef BAREPERF_RECORD_HALT_SAMPLER_H
#define BAREPERF_RECORD_HALT_SAMPLER_H

#include "record/halt/cores.h"
#include "record/halt/firmware.h"
#include "record/halt/stack_reader.h"
#include "record/halt/task_reader.h"
#include "write/stream_writer.h"

/* Its owner sets the members down to `wants_stacks`, and leaves the rest zero. */
struct halt_sampler {
    struct firmware *firmware;
    struct cores *cores;
    struct task_reader *tasks;
    struct stream_writer *writer;
    bool wants_stacks;

    struct stack_reader stacks;
    struct id_map handlers; /* from a function's start to its rank among the unnumbered */
    uint64_t samples, samples_outside_code;
};

/* `state` gets what the core's registers held. */
struct error *halt_sampler_take(struct halt_sampler *sampler, uint32_t core, uint64_t time,
                                struct core_state *state);
void halt_sampler_free(struct halt_sampler *sampler);

#endif
