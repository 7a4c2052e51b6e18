#include "view/header.h"

#include "base/text.h"

#include <inttypes.h>

static void write_fact(struct out *out, const char *label, const char *text)
{
    if (!text)
        return;
    out_format(out, "# %s : ", label);
    out_inert(out, text);
    out_char(out, '\n');
}

static void write_recording(struct out *out, const struct recording *recording)
{
    const struct machine *machine = &recording->machine;
    write_fact(out, "file", recording->name);
    write_fact(out, "hostname", machine->host_name);
    write_fact(out, "os release", machine->kernel_release);
    write_fact(out, "arch", machine->arch == ARCH_UNKNOWN ? NULL : arch_name(machine->arch));
    if (machine->cpu_count)
        out_format(out, "# nrcpus avail : %u\n", machine->cpu_count);
    write_fact(out, "cpudesc", machine->cpu_model);
    write_fact(out, "cmdline", machine->command_line);
    vec_each(event, &recording->events) {
        out_text(out, "# event : name = ");
        out_inert(out, event->name);
        if (event->frequency)
            out_format(out, ", sample_freq = %" PRIu64, event->frequency);
        else if (event->period)
            out_format(out, ", sample_period = %" PRIu64, event->period);
        out_char(out, '\n');
    }
}

static void write_time(struct out *out, const char *which, uint64_t time)
{
    out_format(out, "# time of %s sample : %" PRIu64 ".%06" PRIu64 "\n", which, time / 1000000000,
               time % 1000000000 / 1000);
}

void header_write(struct out *out, const struct profile *profile)
{
    out_text(out, "# ========\n");
    vec_each(source, profile->sources)
        write_recording(out, source->recording);
    struct time_span time = profile->time;
    if (time.first <= time.last) {
        write_time(out, "first", time.first);
        write_time(out, "last", time.last);
        out_format(out, "# sample duration : %10.3f ms\n", (double)(time.last - time.first) / 1e6);
    }
    out_text(out, "# ========\n#\n");
}
