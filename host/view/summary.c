#include "view/summary.h"

#include "base/text.h"

#include <inttypes.h>

enum {
    MOST_LISTED_FAULTS = 3
};

const char *task_kind_name(enum task_kind kind)
{
    return kind == TASK_INTERRUPT ? "interrupt" : kind == TASK_IDLE ? "idle" : "task";
}

void summary_write_duration(struct out *out, double nanoseconds)
{
    if (nanoseconds >= 1e9)
        out_format(out, "%.3f s", nanoseconds / 1e9);
    else if (nanoseconds >= 1e6)
        out_format(out, "%.3f ms", nanoseconds / 1e6);
    else
        out_format(out, "%.3f us", nanoseconds / 1e3);
}

void summary_write_samples(struct out *out, uint64_t samples)
{
    out_grouped(out, samples, 0);
    out_text(out, samples == 1 ? " sample" : " samples");
}

void summary_write_period(struct out *out, const struct event *event, uint64_t period)
{
    if (event_unit_ns(event->unit)) {
        summary_write_duration(out, (double)period * event_unit_ns(event->unit));
        return;
    }
    out_grouped(out, period, 0);
    const char *unit = event->unit == UNIT_BYTES ? "byte" : event->heap_measure ? "call" : "event";
    out_format(out, " %s%s", unit, period == 1 ? "" : "s");
}

const char *summary_amount_heading(const struct event *event)
{
    /* An export that is read again has its unit alone. A board's mem-alloc keeps its layout. */
    if (!event->heap_measure && (event->unit != UNIT_BYTES || event->value_unit == UNIT_BYTES))
        return NULL;
    return event->unit == UNIT_BYTES ? "Bytes" : "Calls";
}

unsigned summary_amount_width(uint64_t total)
{
    unsigned digits = 1;
    for (; total >= 10; total /= 10)
        digits++;
    return MAX(digits + (digits - 1) / 3 + 2, 9);
}

static void write_losses(struct out *out, const struct profile *profile)
{
    if (profile->has_unknown_losses && !profile->lost) {
        out_text(out, "losses unknown");
        return;
    }
    out_text(out, profile->has_unknown_losses ? "at least " : "");
    out_grouped(out, profile->lost, 0);
    out_text(out, " lost");
}

void summary_write_quality(struct out *out, const struct profile *profile)
{
    const struct quality *quality = &profile->quality;
    summary_write_samples(out, quality->samples);
    out_text(out, ", ");
    if (profile->filtered_out) {
        out_grouped(out, profile->filtered_out, 0);
        out_text(out, " filtered out, ");
    }
    write_losses(out, profile);
    uint64_t placed = quality->samples - quality->stackless_waits.samples;
    if (placed)
        out_format(out, "; %.1f%% named", percent_of(quality->named, placed));
    if (quality_knows_completeness(quality))
        out_format(out, "; %.1f%% of stacks complete",
                   percent_of(quality->whole, quality->with_stack));
    else if (quality->broken)
        out_format(out, "; %.1f%% of stacks cut", percent_of(quality->broken, quality->with_stack));
    if (quality->stackless_waits.samples)
        out_format(out, "; no stack for %.1f%% of the waiting",
                   percent_of(quality->stackless_waits.period, quality->waits.period));
    enum event_modes modes = profile_modes(profile);
    if (modes != MODES_ALL)
        out_format(out, "; only %s mode", modes == MODES_USER ? "user" : "kernel");
}

void summary_write_doubts(struct out *out, const struct event *event)
{
    out_text(out, event->is_estimate ? " (an estimate)" : "");
    out_text(out, event->is_uncertain ? " (uncertain)" : "");
}

void summary_write_event(struct out *out, const struct event *event, struct total total)
{
    out_format(out, "%s: ", event->name);
    summary_write_samples(out, total.samples);
    out_text(out, ", ");
    summary_write_period(out, event, total.period);
    summary_write_doubts(out, event);
}

static void write_halts(struct out *out, const struct sampling_cost *cost)
{
    out_format(out, "profiler: %.1f halts a second took %.2f%% of the time, the longest ",
               (double)cost->halts * 1e9 / (double)cost->elapsed_ns,
               percent_of(cost->spent_ns, cost->elapsed_ns));
    summary_write_duration(out, (double)cost->longest_ns);
    if (cost->is_emulated)
        out_text(out, "; times are the emulator's, not a chip's");
}

void summary_write_disturbance(struct out *out, const struct disturbance *disturbance)
{
    const struct sampling_cost *cost = &disturbance->sampling;
    if (cost->halts) {
        write_halts(out, cost);
        return;
    }
    if (cost->spent_ns) {
        double percent = percent_of(cost->spent_ns, cost->elapsed_ns);
        out_format(out, "profiler: sampling took %s%.2f%% of the CPU, longest interrupt ",
                   percent < 0.01 ? "under " : "", MAX(percent, 0.01));
        summary_write_duration(out, (double)cost->longest_ns);
    } else if (cost->is_too_fine) {
        out_text(out, "profiler: cost not measured, as the target's clock is too coarse");
    }
    bool has_cost = cost->spent_ns || cost->is_too_fine;
    if (!has_cost && !disturbance->sending_period && !disturbance->readers_caller)
        return;
    out_text(out, has_cost ? "; " : "profiler: ");
    if (disturbance->sending_period)
        out_format(out, "at least %.2f%% of the samples fell in sending its data",
                   percent_of(disturbance->sending_period, disturbance->sampled_period));
    else
        out_text(out, "sending its data is not counted");
    if (disturbance->readers_caller)
        out_format(out, " (see %s, which reads it)", disturbance->readers_caller);
}

static void write_fault_heading(struct out *out, const struct fault *fault)
{
    out_text(out, "The firmware stopped");
    if (fault->frames.count && fault->frames.items[0].function)
        out_format(out, " in %s", fault->frames.items[0].function);
    vec_each(frame, &fault->frames) {
        if (!frame->was_interrupted)
            continue;
        if (frame->function)
            out_format(out, ", which interrupted %s", frame->function);
        else
            out_format(out, ", which interrupted 0x%08" PRIx64 ", in no known function",
                       frame->address);
        break;
    }
    out_text(out, " (");
    if (fault->context.tid != NO_ID)
        out_format(out, "%s%s, ", fault->context.kind == TASK_INTERRUPT ? "" : "task ",
                   fault->context.task);
    if (fault->interrupted.tid != NO_ID)
        out_format(out, "during task %s, ", fault->interrupted.task);
    out_format(out, "CPU %u", fault->context.cpu);
    if (fault->has_time)
        out_format(out, ", at %" PRIu64 ".%06" PRIu64 " s", fault->time / 1000000000,
                   fault->time % 1000000000 / 1000);
    out_char(out, ')');
}

void summary_list_fault(const struct fault *fault, struct names *names, text_list *lines)
{
    struct out line = {0};
    write_fault_heading(&line, fault);
    vec_push(lines, names_add(names, out_string(&line)));
    vec_each(frame, &fault->frames) {
        if (frame->was_interrupted)
            vec_push(lines, "  which interrupted:");
        line.size = 0;
        out_format(&line, "  0x%08" PRIx64 "  %s%s", frame->address,
                   frame->function ? frame->function : UNKNOWN_NAME,
                   frame->is_inlined ? " (inlined)" : "");
        if (frame->file)
            out_format(&line, "  %s:%u", text_base_name(frame->file), frame->line);
        vec_push(lines, names_add(names, out_string(&line)));
    }
    if (!fault->is_whole)
        vec_push(lines, "  (further callers are unknown)");
    out_abandon(&line);
}

void summary_list_faults(const struct profile *profile, struct names *names, text_list *lines)
{
    size_t listed = MIN(profile->faults.count, MOST_LISTED_FAULTS);
    for (size_t i = 0; i < listed; i++) {
        summary_list_fault(&profile->faults.items[i], names, lines);
        vec_push(lines, "");
    }
    if (listed < profile->faults.count) {
        vec_push(lines, names_format(names, "It stopped %zu times in all; `script` lists them.",
                                     profile->faults.count));
        vec_push(lines, "");
    }
}

void summary_write_comments(struct out *out, const text_list *lines)
{
    vec_each(line, lines) {
        out_text(out, **line ? "# " : "");
        out_inert(out, *line);
        out_char(out, '\n');
    }
}

void summary_list_machine(const struct machine *machine, text_list *facts)
{
    const char *processor = machine->cpu_model;
    if (!processor && machine->arch != ARCH_UNKNOWN)
        processor = arch_name(machine->arch);
    const char *const known[] = {machine->host_name, machine->kernel_release, processor,
                                 machine->command_line};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i])
            vec_push(facts, known[i]);
    }
}
