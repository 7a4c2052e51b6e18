/* Names the stack at which a program stopped, in full whatever the profile's options. */
#include "base/text.h"
#include "profile/collector.h"
#include "read/chain.h"

static void add_frames(struct fault *fault, const struct source *source,
                       const struct sample *sample, const struct chain_step *step)
{
    uint64_t inside = step->address - step->is_return_address;
    const struct mapping *mapping =
        history_locate(&source->recording->history, step->mode, sample->pid, inside, sample->time);
    struct code_place place = {.offset = mapping ? mapping_offset(mapping, inside) : 0};
    if (mapping)
        symbolizer_resolve(source->symbolizer, mapping->object, WANT_INLINES | WANT_LINES, &place,
                           1);
    static const struct source_frame unnamed;
    const struct source_frame *level = place.frame ? place.frame : &unnamed;
    /* The library's own call is inlined at the place, and says nothing about it. */
    if (level->inlined_into && text_equals(level->function, "bareperf_freeze"))
        level = level->inlined_into;
    bool was_interrupted = step->count > 1 && !step->is_return_address;
    for (; level; level = level->inlined_into, was_interrupted = false) {
        vec_push(&fault->frames, (struct fault_frame){
                                     .address = step->address,
                                     .function = level->function,
                                     .file = level->file,
                                     .line = level->line,
                                     .is_inlined = level->inlined_into != NULL,
                                     .was_interrupted = was_interrupted,
                                 });
    }
}

struct fault fault_describe(const struct source *source, const struct sample *sample,
                            uint32_t interrupted_tid)
{
    struct fault fault = {
        .context = context_of_task(&source->recording->history, sample->pid, sample->tid,
                                   sample->fields & IN_INTERRUPT, sample->time, &ALL_TIME),
        .interrupted = context_of_task(&source->recording->history, NO_ID, interrupted_tid, false,
                                       sample->time, &ALL_TIME),
        .time = sample->time,
        .has_time = sample->fields & HAS_TIME,
        .is_whole = sample->stack_end == STACK_WHOLE,
    };
    fault.context.event = NO_ID;
    fault.context.cpu = sample->cpu;
    fault.context.section = sample->section;
    for (struct chain_step step = {0}; chain_next(sample, &step);)
        add_frames(&fault, source, sample, &step);
    return fault;
}
