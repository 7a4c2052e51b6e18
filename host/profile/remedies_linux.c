/* What can mend broken stacks from Linux, going by the recorder and by where unwinding stopped. */
#include "base/text.h"
#include "profile/remedies.h"
#include "profile/runtimes.h"
#include "symbol/binary.h"
#include "symbol/call_frames.h"

#define UNWIND_AS_RECORDED "record with 'bareperf record -g'"

/* The frame at which most cut stacks end, or NULL. */
static const struct frame *commonest_end(const struct profile *profile)
{
    uint32_t *end_of_stack = mem_array(uint32_t, profile->stacks.count);
    for (uint32_t id = 0; id < profile->stacks.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        if (stack->parent == NO_ID)
            end_of_stack[id] = NO_ID;
        else if (profile->stacks.items[stack->parent].parent != NO_ID)
            end_of_stack[id] = end_of_stack[stack->parent];
        else
            end_of_stack[id] = text_equals(profile_leaf(profile, stack->parent)->name, CUT_NAME)
                                   ? stack->frame
                                   : NO_ID;
    }
    uint64_t *in_frame = mem_array(uint64_t, profile->frames.count);
    uint64_t *in_object = mem_array(uint64_t, profile->objects.count);
    vec_each(tally, &profile->tallies) {
        uint32_t end = end_of_stack[tally->stack];
        if (end == NO_ID)
            continue;
        in_frame[end] += tally->total.samples;
        in_object[profile->frames.items[end].object] += tally->total.samples;
    }
    const struct frame *frames = profile->frames.items, *best = NULL;
    vec_each(frame, &profile->frames) {
        int order = best ? COMPARE(in_object[frame->object], in_object[best->object]) : 1;
        if (in_frame[frame - frames] &&
            (order ? order > 0 : in_frame[frame - frames] > in_frame[best - frames]))
            best = frame;
    }
    free(in_object);
    free(in_frame);
    free(end_of_stack);
    return best;
}

static bool has_call_frames(const struct profile *profile, struct binary *binary,
                            const struct frame *frame)
{
    /* Code with no name is told by its start only if call-frame information gives that. */
    if (frame->origin == NO_ID)
        return !text_equals(frame->name, UNKNOWN_NAME);
    uint64_t address;
    struct frame_entry entry;
    return binary_address(binary, profile->origins.items[frame->origin].start, &address) &&
           binary_frame_entry(binary, address, &entry);
}

/* The code can be unwound, so the copy of the stack's memory ended too soon. */
static void remedy_short_copy(struct out *advice, const struct stack_capture *stacks)
{
    if (stacks->method == STACKS_COPIED && stacks->searched_bytes < MOST_COPIED_BYTES)
        out_format(advice,
                   "a sample holds only %u bytes of its stack: " UNWIND_AS_RECORDED
                   ", which reads up to 63 KB",
                   stacks->searched_bytes);
    else if (stacks->method == STACKS_UNWOUND && stacks->may_copy_less)
        out_text(advice, "too little of each stack was read: record with --stack-size 63K");
    else
        out_text(advice,
                 "the kernel copies at most 63 KB of a stack, and stops at a page that was never "
                 "touched: compile with -fno-omit-frame-pointer and record with --call-graph fp, "
                 "which follows as many frames as kernel.perf_event_max_stack allows");
}

static void remedy_unwinding(struct out *advice, const struct profile *profile,
                             const struct source *source, const struct frame *end)
{
    const struct profile_object *object = &profile->objects.items[end->object];
    if (object->source != NO_ID)
        source = &profile->sources->items[object->source];
    if (object->source == NO_ID || object->kind == OBJECT_DATA ||
        object_kind_is_kernel(object->kind)) {
        out_text(advice,
                 "the cause is not known, since unwinding stops outside any program's code");
        return;
    }
    const char *why = NULL;
    struct binary *binary = symbolizer_binary(source->symbolizer, object->id, &why);
    if (object->kind == OBJECT_JIT) {
        out_text(advice, "unwinding stops in JIT code: ");
        runtime_advise_jit_frames(advice, source, object->id);
    } else if (!binary) {
        out_format(advice, "unwinding stops in %s: %s", object->name, why);
    } else if (!has_call_frames(profile, binary, end)) {
        out_format(advice,
                   "%s in %s has no call-frame information: compile it with "
                   "-fasynchronous-unwind-tables, or give its assembly .cfi directives",
                   end->name, object->name);
    } else {
        remedy_short_copy(advice, &source->recording->stacks);
    }
}

void remedy_linux_stacks(struct out *advice, const struct profile *profile,
                         const struct source *source)
{
    enum stack_method method = source->recording->stacks.method;
    const struct frame *end =
        method == STACKS_UNWOUND || method == STACKS_COPIED ? commonest_end(profile) : NULL;
    if (end)
        remedy_unwinding(advice, profile, source, end);
    else if (method == STACKS_UNWOUND || method == STACKS_COPIED)
        out_text(advice, "they were unwound to their end, but no thread is known to start there");
    else if (method == STACKS_OF_BRANCHES)
        out_text(advice, "the processor remembers only the last few calls: " UNWIND_AS_RECORDED);
    else if (method == STACKS_BY_KERNEL)
        out_text(advice,
                 "they were taken along frame pointers: " UNWIND_AS_RECORDED ", which needs none");
    else if (method == STACKS_BY_SIMPLEPERF)
        out_text(advice, "simpleperf could not unwind them further");
    else
        out_text(advice, "they were so in the recording that this file was made from");
}
