/* Folds a collector's sums, which are by address, into the profile's, which are by frame. */
#include "base/text.h"
#include "profile/builder.h"
#include "profile/heap.h"

struct merged_call {
    uint32_t stack;
    uint8_t root; /* enum root_verdict */
    bool is_stray_root;
};

struct merger {
    struct builder *builder;
    const id_list *frames;
    const struct named_location *locations;
    struct merged_call *calls;
};

static struct context with_names(struct builder *builder, struct context context)
{
    enum arch arch = builder->profile->sources->items[context.source].recording->machine.arch;
    return context_with_names(context, arch, builder->handlers, &builder->profile->names);
}

uint32_t merge_context(struct builder *builder, struct context context)
{
    context = with_names(builder, context);
    return table_intern(&builder->contexts, &context, sizeof context);
}

static struct merged_call merge_call(struct merger *merger, uint32_t parent, uint32_t location)
{
    struct builder *builder = merger->builder;
    const struct named_location *named = &merger->locations[location];
    struct merged_call call = {NO_ID, (uint8_t)named->root, named->is_unmapped};
    if (parent != NO_ID) {
        /* A frame-pointer walk often reads one stray word past the true root. */
        bool is_true_root = merger->calls[parent].is_stray_root && named->root == ROOT_PLAUSIBLE;
        call = merger->calls[parent];
        call.root = is_true_root ? ROOT_PLAUSIBLE : call.root;
        call.is_stray_root = false;
    }
    for (uint32_t i = 0; i < named->count; i++) {
        uint32_t frame = merger->frames->items[named->first + i];
        uint32_t *stack = id_map_at(&builder->stack_ids, id_pair(call.stack, frame));
        if (*stack == NO_ID) {
            *stack = (uint32_t)builder->profile->stacks.count;
            vec_push(&builder->profile->stacks, (struct stack){call.stack, frame});
            vec_push(&builder->verdicts, VERDICT_NONE);
        }
        call.stack = *stack;
    }
    return call;
}

static enum stack_verdict judge(const struct leaf_tally *tally, enum root_verdict root)
{
    if (tally->stack_end != STACK_UNJUDGED)
        return tally->stack_end == STACK_WHOLE ? VERDICT_WHOLE : VERDICT_BROKEN + tally->cut_cause;
    return root == ROOT_PLAUSIBLE ? VERDICT_WHOLE
           : root == ROOT_NEVER   ? VERDICT_BROKEN
                                  : VERDICT_NONE;
}

/* A task blocks in its kernel, not in the hooks that are inlined there to record that. */
static uint32_t without_hooks(const struct builder *builder, uint32_t stack)
{
    const struct stack *stacks = builder->profile->stacks.items;
    while (stacks[stack].parent != NO_ID &&
           text_starts_with(builder->frames.items[stacks[stack].frame].name, "bareperf_"))
        stack = stacks[stack].parent;
    return stack;
}

/* If kept samples refer to the tally, leaves the profile's context, stack and spot in it. */
static void merge_tally(struct merger *merger, struct leaf_tally *tally, uint32_t context)
{
    struct builder *builder = merger->builder;
    struct profile *profile = builder->profile;
    struct merged_call leaf = merge_call(merger, tally->call, tally->location);
    const struct event *event =
        &profile->events.items[builder->contexts.items[context].event].about;
    if (event->kind == EVENT_BLOCK)
        leaf.stack = without_hooks(builder, leaf.stack);
    if (event->heap_measure)
        leaf.stack = heap_callers_stack(profile, builder->frames.items, leaf.stack);
    uint8_t *verdict = &builder->verdicts.items[leaf.stack];
    *verdict = MAX(*verdict, (uint8_t)judge(tally, leaf.root));

    uint32_t *id = id_map_at(&builder->tally_ids, id_pair(context, leaf.stack));
    if (*id == NO_ID) {
        *id = (uint32_t)profile->tallies.count;
        vec_push(&profile->tallies, (struct tally){context, leaf.stack, {0}});
    }
    total_add(&profile->tallies.items[*id].total, tally->total);
    if (builder->options.keeps_spots) {
        const struct named_location *place = &merger->locations[tally->location];
        vec_push(&profile->spots,
                 (struct spot){context, leaf.stack, place->offset,
                               place->offset - place->function_offset, tally->total});
    }
    if (builder->options.keeps_samples) {
        tally->context = context;
        tally->call = leaf.stack;
        tally->location = builder->options.keeps_spots ? (uint32_t)profile->spots.count - 1 : NO_ID;
    }
}

void merge_collector(struct builder *builder, uint32_t source, struct collector *collector,
                     const id_list *events, const id_list *frames,
                     const struct named_location *locations)
{
    uint32_t *contexts = mem_array(uint32_t, collector->contexts.count);
    for (size_t i = 0; i < collector->contexts.count; i++) {
        struct context context = collector->contexts.items[i];
        context.event = events->items[context.event];
        context.source = source;
        contexts[i] = merge_context(builder, context);
    }

    struct merger merger = {builder, frames, locations,
                            mem_array(struct merged_call, collector->calls.count)};
    for (size_t i = 0; i < collector->calls.count; i++) {
        struct call call = collector->calls.items[i];
        merger.calls[i] = merge_call(&merger, call.parent, call.location);
    }
    vec_each(tally, &collector->tallies)
        merge_tally(&merger, tally, contexts[tally->context]);
    vec_each(fault, &collector->faults) {
        fault->context.source = source;
        fault->context = with_names(builder, fault->context);
        fault->interrupted = with_names(builder, fault->interrupted);
        vec_push(&builder->profile->faults, *fault);
    }
    collector->faults.count = 0;
    free(merger.calls);
    free(contexts);
}

void merge_sample(const struct builder *builder, const struct collector *collector,
                  struct kept_sample *sample)
{
    const struct leaf_tally *tally = &collector->tallies.items[sample->stack];
    sample->context = tally->context;
    sample->stack = tally->call;
    if (builder->options.keeps_spots)
        sample->spot = tally->location;
}
