/* Says what makes a profile less than trustworthy, and what to do about it. */
#include "bareperf_stream.h"
#include "base/notice.h"
#include "base/text.h"
#include "profile/handlers.h"
#include "profile/heap.h"
#include "profile/remedies.h"
#include "profile/runtimes.h"
#include "read/board_names.h"
#include "read/invocation.h"
#include "read/waits.h"

#include <inttypes.h>
#include <stdio.h>

/* Below these shares of the samples, a flaw changes no conclusion. */
static const double NOTABLE_SHARE = 0.01;
static const double NOTABLE_BROKEN = 0.05;
enum {
    MAX_OBJECT_WARNINGS = 3,
    MAX_INTERRUPT_WARNINGS = 3,
};

/* For the recording that lost most. */
static const char *loss_remedy(const struct profile *profile)
{
    static const char *const remedies[] = {
        [LOSS_UNEXPLAINED] = "record with a longer period or a larger buffer",
        [LOSS_BY_FULL_BUFFER] = "record with a longer period or, if the link keeps up on average, "
                                "send more often or enlarge the target's buffer",
        [LOSS_BY_OVERLOAD] = "the target steadily took them faster than it sent them, so record "
                             "with a longer period, or use a faster link or give the sender more "
                             "time, whichever holds it back",
        [LOSS_BY_DAMAGE] = "they went missing after they left the target, so check the link and "
                           "its framing",
    };
    const struct recording *worst = NULL;
    vec_each(source, profile->sources) {
        if (!worst || source->recording->lost > worst->lost)
            worst = source->recording;
    }
    if (worst && worst->observer == BAREPERF_OBSERVER_SWO)
        return "the trace overflowed or was damaged, and each such place counts as one sample; "
               "use a higher baud rate or a longer period";
    if (worst && worst->observer == BAREPERF_OBSERVER_PCSR)
        return "the core gave no address for them, as in secure code that may not be debugged";
    if (worst && worst->has_heap &&
        (worst->loss_cause == LOSS_BY_FULL_BUFFER || worst->loss_cause == LOSS_BY_OVERLOAD))
        return "no period thins out the heap's records, so send more often, use a faster link, or "
               "for a burst enlarge the target's buffer";
    return remedies[worst ? worst->loss_cause : LOSS_UNEXPLAINED];
}

static void warn_of_losses(const struct profile *profile)
{
    if (!profile->lost)
        return;
    uint64_t produced = profile->lost + profile->quality.samples + profile->filtered_out;
    bool is_notable = (double)profile->lost > NOTABLE_SHARE * (double)produced;
    notice_warning("%" PRIu64 " of %" PRIu64 " samples (%.2f%%) were lost%s%s", profile->lost,
                   produced, percent_of(profile->lost, produced),
                   is_notable ? ", so shares may be skewed; " : "",
                   is_notable ? loss_remedy(profile) : "");
}

static void warn_of_broken_stacks(const struct profile *profile)
{
    const struct quality *quality = &profile->quality;
    bool is_notable = (double)quality->broken > NOTABLE_BROKEN * (double)quality->with_stack;
    struct out advice = {0};
    vec_each(source, profile->sources) {
        const struct stack_capture *stacks = &source->recording->stacks;
        advice.size = 0;
        /* These two spoil stacks that look complete, or that this view has not read. */
        if (stacks->lacks_table) {
            remedy_missing_table(&advice, source);
        } else if ((double)stacks->samples_outside_code >
                   NOTABLE_SHARE * (double)(quality->samples + profile->filtered_out)) {
            out_format(&advice,
                       "%" PRIu64 " samples fell outside what the target takes for code, "
                       "so stacks lack callers, even where they look complete; ",
                       stacks->samples_outside_code);
            remedy_code_range(&advice, source);
        }
        if (advice.size)
            notice_warning("%s", out_string(&advice));
    }
    advice.size = 0;
    if (is_notable)
        remedy_broken_stacks(&advice, profile);
    char complete[sizeof "and 100.0% complete, "] = "";
    if (quality_knows_completeness(quality))
        snprintf(complete, sizeof complete, "and %.1f%% complete, ",
                 percent_of(quality->whole, quality->with_stack));
    if (advice.size)
        notice_warning("%.1f%% of the stacks are broken or cut, %sso callers and inclusive shares "
                       "are too low; %s",
                       percent_of(quality->broken, quality->with_stack), complete,
                       out_string(&advice));
    out_abandon(&advice);
}

static void warn_of_missed_exits(const struct source *source)
{
    const struct recording *recording = source->recording;
    struct handlers *handlers = handlers_new(source);
    struct names names = {0};
    for (size_t i = 0; i < MIN(recording->unended.count, MAX_INTERRUPT_WARNINGS); i++) {
        const struct interrupt_exits *exits = &recording->unended.items[i];
        const char *name = handlers_name(handlers, exits->number);
        notice_warning(
            "%" PRIu64 " of %" PRIu64 " entries of %s have no exit, so their time "
            "counts as that of what they interrupted; every path out of the handler must "
            "call bareperf_hook_irq_exit(), or on FreeRTOS traceISR_EXIT(), which its "
            "ports do only from V11 on",
            exits->missed, exits->missed + exits->seen,
            name ? name : board_interrupt_name(&names, recording->machine.arch, exits->number));
    }
    names_free(&names);
    handlers_free(handlers);
}

/* For a text, which has no maps or build ids. NULL if the symbolizer knows better. */
static const char *problem_of_text(const struct source *source, uint32_t object)
{
    const struct recording *recording = source->recording;
    vec_each(frame, &recording->given_frames) {
        uint64_t offset;
        if (frame->object != object || !frame->is_unnamed)
            continue;
        if (symbolizer_place_unnamed(source->symbolizer, frame, &offset))
            return NULL;
        enum object_kind kind =
            object == NO_ID ? OBJECT_DATA : recording->history.objects.items[object].kind;
        if (kind == OBJECT_KERNEL)
            return "the text has only addresses; name the kernel's symbols with --kallsyms or "
                   "--vmlinux";
        if (kind == OBJECT_FILE && !frame->is_loaded_address)
            return "the text has only offsets; name an unstripped copy of the file with --elf";
        if (kind == OBJECT_FILE || kind == OBJECT_FIRMWARE)
            return "the text has only addresses; name the program with --elf if it is linked at a "
                   "fixed address, or else read the perf.data itself";
        return "the text does not say where they are; read the perf.data itself";
    }
    return !recording->observer && recording->given_frames.count &&
                   recording->given_frames.items->function
               ? "the input has neither names nor addresses for them"
               : NULL;
}

static bool has_addresses(const struct profile *profile)
{
    uint32_t fields = 0;
    vec_each(event, &profile->events)
        fields |= event->fields;
    return fields & (HAS_IP | HAS_CHAIN);
}

static void warn_of_object(const struct profile *profile, const struct profile_object *object,
                           uint64_t unnamed)
{
    const struct source *source =
        &profile->sources->items[object->source == NO_ID ? 0 : object->source];
    const char *problem = has_addresses(profile)
                              ? problem_of_text(source, object->id)
                              : "the recording does not say where in the code they fell";
    if (!problem)
        problem = object->source == NO_ID ? "their addresses are in no map that the recording lists"
                                          : symbolizer_problem(source->symbolizer, object->id);
    struct out text = {0};
    out_text(&text, problem ? problem : "no symbol covers their addresses");
    if (problem && object->kind == OBJECT_JIT) {
        out_text(&text, "; ");
        runtime_advise_jit_map(&text, source, object->id);
    }
    notice_warning("%.1f%% of the samples have no name, in %s: %s",
                   percent_of(unnamed, profile->quality.samples), object->name, out_string(&text));
    out_abandon(&text);
}

static void warn_of_missing_names(const struct profile *profile)
{
    uint64_t *unnamed = mem_array(uint64_t, profile->objects.count);
    vec_each(tally, &profile->tallies) {
        const struct frame *leaf = profile_leaf(profile, tally->stack);
        if (!leaf->is_named && !text_equals(leaf->name, NO_STACK_NAME))
            unnamed[leaf->object] += tally->total.samples;
    }
    for (int told = 0; told < MAX_OBJECT_WARNINGS; told++) {
        size_t worst = 0;
        for (size_t i = 1; i < profile->objects.count; i++)
            worst = unnamed[i] > unnamed[worst] ? i : worst;
        if ((double)unnamed[worst] <= NOTABLE_SHARE * (double)profile->quality.samples)
            break;
        warn_of_object(profile, &profile->objects.items[worst], unnamed[worst]);
        unnamed[worst] = 0;
    }
    free(unnamed);
}

void profile_warn_of_timeline(const source_list *sources, const struct profile *sampled)
{
    vec_each(source, sources)
        warn_of_missed_exits(source);
    if (!sampled->quality.samples)
        return;
    warn_of_broken_stacks(sampled);
    warn_of_missing_names(sampled);
}

void profile_warn(const struct profile *profile)
{
    if (!profile->quality.samples && profile->filtered_out)
        notice_warning("the filters leave none of the %" PRIu64 " samples", profile->filtered_out);
    else if (!profile->quality.samples && !profile->counts.count && !profile->shares.count &&
             !profile->faults.count)
        notice_warning("the recording holds no samples");
    warn_of_losses(profile);
    vec_each(source, profile->sources)
        heap_warn(source->recording);
    warn_of_broken_stacks(profile);
    waits_warn_of_missing_stacks(profile->quality.stackless_waits.period,
                                 profile->quality.waits.period);
    vec_each(source, profile->sources)
        warn_of_missed_exits(source);
    warn_of_missing_names(profile);
    runtimes_warn_of_interpreter(profile);
    vec_each(source, profile->sources) {
        const text_list *words = &source->recording->machine.command_words;
        if (source->recording->meant_pid && words->count)
            invocation_warn_of_attaching("bareperf", words->items + 1, words->count - 1,
                                         source->recording->meant_pid);
    }
}
