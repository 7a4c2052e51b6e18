#include "profile/remedies.h"

#include "symbol/binary.h"

#include <inttypes.h>

#define USE_TABLE "unwind by table (BAREPERF_TABLE_SIZE and 'bareperf embed')"

enum {
    DEEPEST_BUILD = 255,
};

static const struct elf_file *firmware_file(const struct source *source)
{
    uint32_t object;
    const struct binary *binary = source_firmware(source, &object);
    return binary ? binary_file(binary) : NULL;
}

/* The largest section of code that is not wholly within the range, or NULL. */
static const struct elf_section *code_outside_range(const struct source *source)
{
    const struct stack_capture *stacks = &source->recording->stacks;
    const struct elf_file *file = firmware_file(source);
    const struct elf_section *largest = NULL;
    if (!file || !stacks->code_size)
        return NULL;
    vec_each(section, &file->sections) {
        bool is_outside = section->address < stacks->code_start ||
                          section->address + section->size > stacks->code_start + stacks->code_size;
        if (section->flags & SHF_EXECINSTR && is_outside &&
            section->size > (largest ? largest->size : 0))
            largest = section;
    }
    return largest;
}

void remedy_code_range(struct out *advice, const struct source *source)
{
    const struct stack_capture *stacks = &source->recording->stacks;
    const struct elf_section *section = code_outside_range(source);
    out_format(advice,
               "the range from __bareperf_code_start to __bareperf_code_end is %#" PRIx64
               " to %#" PRIx64,
               stacks->code_start, stacks->code_start + stacks->code_size);
    if (section)
        out_format(advice, ", which leaves out the section %s", section->name);
    out_text(advice, ": make it cover all code, or " USE_TABLE);
}

void remedy_missing_table(struct out *advice, const struct source *source)
{
    const struct elf_file *file = firmware_file(source);
    out_format(advice,
               "the firmware's unwind table is empty, so its stacks have no callers; run "
               "'bareperf embed %s' and flash it again",
               file ? file->path : "ELF");
}

static void remedy_depth(struct out *advice, const struct stack_capture *stacks)
{
    bool is_sliced = stacks->method == STACKS_SLICED;
    const char *entries = is_sliced ? "words" : "callers";
    uint32_t most = stacks->most_entries;
    if (stacks->method == STACKS_BY_DEBUGGER)
        out_format(advice, "a recording holds at most %u callers of a stack", most);
    else if (!most)
        out_text(advice, "the target's limit of depth was reached: raise BAREPERF_MAX_DEPTH");
    else if (most < stacks->most_entries_of_build && is_sliced)
        out_format(advice,
                   "a chunk of the buffer has room for %u words of a stack: enlarge the buffer "
                   "(BAREPERF_BUFFER_SIZE), which helps up to about 16 KB a core",
                   most);
    else if (most < stacks->most_entries_of_build)
        out_format(advice,
                   "a stack was limited to %u of the %u callers that the build allows: ask for "
                   "more (-D on the target, or bareperf_extras.depth), or if you did, enlarge the "
                   "buffer (BAREPERF_BUFFER_SIZE)",
                   most, stacks->most_entries_of_build);
    else if (most < DEEPEST_BUILD)
        out_format(advice, "a stack holds %u %s: raise BAREPERF_MAX_DEPTH", most, entries);
    else
        out_format(advice, "no build holds more than %u %s", most, entries);
    /* A table's entries are all callers, where a slice has stale words too. */
    if (is_sliced)
        out_text(advice, ", or " USE_TABLE);
}

/* The target gave no limit as the cause, so a frame could not be left. */
static void remedy_frames(struct out *advice, const struct source *source)
{
    enum stack_method method = source->recording->stacks.method;
    if (method == STACKS_SLICED && source->recording->machine.arch == ARCH_UNKNOWN)
        out_text(advice, "the capture lacks the target's description, which unwinding needs: "
                         "record for longer, or from the measurement's start");
    else if (method == STACKS_BY_DEBUGGER)
        out_text(advice, "a frame could not be unwound: compile all code with -g, and give its "
                         "assembly .cfi directives");
    else if (method == STACKS_BY_TABLE)
        out_text(advice, "the unwind table has no rule for some code: compile it with -g, or give "
                         "its assembly .cfi directives, and embed again");
    else if (method != STACKS_SLICED)
        out_text(advice, "a frame pointer was missing: compile all code with "
                         "-fno-omit-frame-pointer");
    else if (code_outside_range(source))
        remedy_code_range(advice, source);
    else
        out_text(advice, "a frame could not be unwound: compile all code with -g, and check that "
                         "it lies between __bareperf_code_start and __bareperf_code_end");
}

static void remedy_cause(struct out *advice, const struct source *source, enum cut_cause cause)
{
    const struct stack_capture *stacks = &source->recording->stacks;
    if (cause == CUT_BY_DEPTH) {
        remedy_depth(advice, stacks);
    } else if (cause == CUT_BY_SEARCH) {
        out_text(advice, "the stack is longer than the part that is searched: raise "
                         "BAREPERF_SLICE_BYTES");
        if (stacks->searched_bytes)
            out_format(advice, " above %u", stacks->searched_bytes);
        out_text(advice, ", or " USE_TABLE);
    } else if (cause == CUT_BY_BOUNDS) {
        out_text(advice, "the stack pointer was in no stack that the port knows: make "
                         "bareperf_port_bounds() cover every stack");
    } else if (cause != CUT_UNEXPLAINED) {
        remedy_frames(advice, source);
    } else if (stacks->method == STACKS_SLICED) {
        out_text(advice, "the target does not say which limit it met: check BAREPERF_MAX_DEPTH, "
                         "BAREPERF_SLICE_BYTES and the port's stack bounds");
    } else {
        out_text(advice, "the target does not say why: ask for more callers (-D on the target, or "
                         "bareperf_extras.depth), and check the port's stack bounds");
        if (stacks->method == STACKS_WALKED)
            out_text(advice, " and that all code has frame pointers");
    }
}

static void remedy_main_causes(struct out *advice, const struct source *source,
                               const struct quality *quality)
{
    /* A main cause has at least an even share, so there always is one. */
    for (enum cut_cause cause = 0; cause < CUT_CAUSE_COUNT; cause++) {
        double percent = percent_of(quality->broken_by[cause], quality->broken);
        if (cause == CUT_WITHOUT_TABLE || percent * CUT_CAUSE_COUNT < 100)
            continue;
        if (advice->size)
            out_text(advice, "; ");
        if (quality->broken_by[cause] < quality->broken)
            out_format(advice, "in %.0f%% of them, ", percent);
        remedy_cause(advice, source, cause);
    }
}

void remedy_broken_stacks(struct out *advice, const struct profile *profile)
{
    const struct source *source = profile->sources->items;
    while (source < vec_last(profile->sources) &&
           source->recording->stacks.method == STACKS_UNDESCRIBED)
        source++;
    const struct stack_capture *stacks = &source->recording->stacks;
    if (stacks->method == STACKS_UNDESCRIBED || stacks->method >= STACKS_BY_KERNEL)
        remedy_linux_stacks(advice, profile, source);
    else if (stacks->method == STACKS_SHALLOW)
        out_format(advice,
                   "this format holds %u callers: build the target without "
                   "BAREPERF_CLASSIC_FORMAT for more, and all code with frame pointers",
                   stacks->most_entries);
    else if (stacks->method == STACKS_SLICED && !firmware_file(source))
        out_text(advice, "slices of stacks need the firmware to unwind them: pass --elf");
    else
        remedy_main_causes(advice, source, &profile->quality);
}
