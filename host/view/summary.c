#include "view/summary.h"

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
    out_grouped(out, quality->samples, 0);
    out_text(out, " samples, ");
    if (profile->filtered_out) {
        out_grouped(out, profile->filtered_out, 0);
        out_text(out, " filtered out, ");
    }
    write_losses(out, profile);
    if (quality->samples)
        out_format(out, "; %.1f%% named", percent_of(quality->named, quality->samples));
    if (quality->whole || quality->broken)
        out_format(out, "; %.1f%% of stacks complete",
                   percent_of(quality->whole, quality->with_stack));
}

void summary_write_event(struct out *out, const struct event *event, struct total total)
{
    out_format(out, "%s: ", event->name);
    out_grouped(out, total.samples, 0);
    out_text(out, " samples, ");
    if (!event_unit_ns(event->unit)) {
        out_grouped(out, total.period, 0);
        out_text(out, event->unit == UNIT_BYTES ? " bytes" : " events");
    } else {
        summary_write_duration(out, (double)total.period * event_unit_ns(event->unit));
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
