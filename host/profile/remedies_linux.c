/* What can mend broken stacks from Linux, going by the recorder and by where unwinding stopped. */
#include "base/text.h"
#include "profile/remedies.h"
#include "profile/runtimes.h"
#include "unwind/row.h"

#include <inttypes.h>

#define UNWIND_AS_RECORDED "record with 'bareperf record -g'"
#define C_FRAME_POINTERS "-fno-omit-frame-pointer"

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

/* What a binary says of the function in which unwinding stopped. */
struct last_function {
    bool can_be_unwound, is_rust;
    bool changes_stack, keeps_frame_pointer;
    int64_t frame_bytes; /* at least */
};

/* Frames do not keep their addresses, so this looks at places spread over the function. */
static void measure_frame(struct last_function *last, const struct frame_entry *entry,
                          const struct abi *abi)
{
    enum {
        PLACES = 64
    };
    for (uint64_t i = 0; abi && i < PLACES; i++) {
        struct row row = {0};
        uint64_t address = entry->start + (entry->end - entry->start) * i / PLACES;
        if (!row_from_call_frames(entry, address, &row) || row.cfa.kind != LOCATION_REGISTER)
            continue;
        last->keeps_frame_pointer |= row.cfa.source == abi->fp;
        last->frame_bytes = MAX(last->frame_bytes, row.cfa.offset);
    }
}

static bool section_holds(const struct binary *binary, const char *name, const char *text)
{
    const struct elf_section *section = elf_file_section(binary_file(binary), name);
    return section && memmem(section->bytes.data, section->bytes.size, text, strlen(text));
}

/* A frame that Go's table has named has no origin, and so no address. */
static bool find_go_function(struct binary *binary, const char *name, struct go_function *function)
{
    const struct go_table *table = binary_go_table(binary);
    for (uint64_t at = table->text; go_table_find(table, at, function) && function->end > at;
         at = function->end) {
        if (text_equals(function->name, name))
            return true;
    }
    return false;
}

static struct last_function in_go(const struct go_function *function)
{
    return (struct last_function){
        .can_be_unwound = true, .changes_stack = function->writes_sp, .keeps_frame_pointer = true};
}

static struct last_function study(const struct profile *profile, struct binary *binary,
                                  const struct frame *frame)
{
    struct go_function go;
    if (frame->origin == NO_ID && find_go_function(binary, frame->name, &go))
        return in_go(&go);
    /* Code with no name is told by its start only if call-frame information gives that. */
    if (frame->origin == NO_ID)
        return (struct last_function){
            .can_be_unwound = !text_equals(frame->name, UNKNOWN_NAME),
            .is_rust = section_holds(binary, ".comment", "rustc version"),
        };
    const struct origin *origin = &profile->origins.items[frame->origin];
    struct last_function last = {.is_rust = origin->symbol && is_rust_symbol(origin->symbol)};
    uint64_t address;
    struct frame_entry entry;
    if (!binary_address(binary, origin->start, &address))
        return last;
    if (go_table_find(binary_go_table(binary), address, &go))
        return in_go(&go);
    if (binary_frame_entry(binary, address, &entry)) {
        last.can_be_unwound = true;
        measure_frame(&last, &entry, abi_of(binary_file(binary)->arch));
    }
    return last;
}

/* The call of C, or the C code of a Go program, through which a callback has come. */
static bool is_in_cgo(struct binary *binary, const struct frame *end,
                      const struct last_function *last)
{
    return text_starts_with(end->name, "runtime.asmcgocall") ||
           text_starts_with(end->name, "crosscall2") ||
           (binary_go_table(binary)->function_count && last->can_be_unwound &&
            !last->keeps_frame_pointer && !last->is_rust);
}

static void remedy_cgo(struct out *advice, const struct binary *binary, bool is_ours)
{
    out_text(advice, "only frame pointers lead from C code back to the goroutine: ");
    /* Go notes its flags there. */
    if (!section_holds(binary, ".go.buildinfo", C_FRAME_POINTERS))
        out_format(advice, "build with CGO_CFLAGS='-O2 -g " C_FRAME_POINTERS "'%s",
                   is_ours ? "" : " and " UNWIND_AS_RECORDED);
    else
        out_text(advice, is_ours ? "the program's own C code keeps them, so use builds of the "
                                   "libraries that it calls that keep them too"
                                 : UNWIND_AS_RECORDED);
}

/* Where the copy ends, our recorder goes on along the kernel's chain of frame pointers. */
static void remedy_frame_pointers(struct out *advice, const struct frame *end,
                                  const struct last_function *last, bool is_ours)
{
    if (last->frame_bytes > MOST_COPIED_BYTES)
        out_format(advice,
                   "a frame of %" PRId64 " KB in %s is beyond the 63 KB that the kernel "
                   "copies of a stack: ",
                   last->frame_bytes >> 10, end->function);
    else
        out_text(advice, "the kernel copies at most 63 KB of a stack, and stops at a page that "
                         "was never touched: ");
    if (!last->keeps_frame_pointer)
        out_format(advice, "compile that code and all that it calls with %s and %s",
                   last->is_rust ? "-C force-frame-pointers=yes" : C_FRAME_POINTERS,
                   is_ours ? "record with -g again" : UNWIND_AS_RECORDED);
    else if (!is_ours)
        out_text(advice, UNWIND_AS_RECORDED);
    else
        out_format(advice, "%s keeps a frame pointer, but all code that it calls must keep one too",
                   end->function);
    out_text(advice, "; frame pointers then lead on for as many frames as "
                     "kernel.perf_event_max_stack allows");
}

/* The code can be unwound, so the copy of the stack's memory did not hold the next frame. */
static void remedy_short_copy(struct out *advice, const struct stack_capture *stacks,
                              const struct frame *end, const struct last_function *last)
{
    bool is_ours = stacks->method == STACKS_UNWOUND;
    bool would_fit = stacks->searched_bytes && stacks->searched_bytes < MOST_COPIED_BYTES &&
                     last->frame_bytes < MOST_COPIED_BYTES;
    if (last->changes_stack)
        out_format(advice, "Go changes stacks in %s, and only frame pointers lead back: %s",
                   end->function,
                   is_ours ? "the kernel's chain of them did not" : UNWIND_AS_RECORDED);
    else if (would_fit && is_ours)
        out_format(advice,
                   "only %u bytes of each stack were read: record with --stack-size 63K, which "
                   "needs a buffer (-m) of 256K or more",
                   stacks->searched_bytes);
    else if (would_fit)
        out_format(advice,
                   "a sample holds only %u bytes of its stack: " UNWIND_AS_RECORDED
                   ", which reads up to 63 KB",
                   stacks->searched_bytes);
    else
        remedy_frame_pointers(advice, end, last, is_ours);
}

static void remedy_in_binary(struct out *advice, const struct profile *profile,
                             const struct stack_capture *stacks, struct binary *binary,
                             const struct frame *end)
{
    struct last_function last = study(profile, binary, end);
    if (is_in_cgo(binary, end, &last))
        remedy_cgo(advice, binary, stacks->method == STACKS_UNWOUND);
    else if (last.can_be_unwound)
        remedy_short_copy(advice, stacks, end, &last);
    else
        out_format(advice,
                   "%s in %s has no call-frame information: compile it with %s, or give its "
                   "assembly .cfi directives",
                   end->name, profile->objects.items[end->object].name,
                   last.is_rust ? "-C force-unwind-tables=yes" : "-fasynchronous-unwind-tables");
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
    } else {
        remedy_in_binary(advice, profile, &source->recording->stacks, binary, end);
    }
}

void remedy_linux_stacks(struct out *advice, const struct profile *profile,
                         const struct source *source)
{
    enum stack_method method = source->recording->stacks.method;
    const struct frame *end =
        method == STACKS_UNWOUND || method == STACKS_COPIED ? commonest_end(profile) : NULL;
    if (source->recording->has_heap &&
        profile->quality.broken_by[CUT_BY_FRAME] > profile->quality.broken / 2)
        out_text(advice, "an allocation's stack ends after 1,024 frames, or at code with no "
                         "call-frame information, such as JIT code or the start of a fiber");
    else if (end)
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
