#include "record/c2c/spe_samples.h"

#include "read/perf/spe_record.h"
#include "record/clock.h"
#include "record/linux/kernel_files.h"
#include "write/records.h"

static uint64_t read_midr(uint32_t cpu)
{
    char *text = kernel_text("/sys/devices/system/cpu/cpu%u/regs/identification/midr_el1", cpu);
    uint64_t midr = text ? strtoull(text, NULL, 16) : 0;
    free(text);
    return midr;
}

static double ns_per_tick(void)
{
    uint64_t frequency = 0;
#ifdef __aarch64__
    __asm__("mrs %0, cntfrq_el0" : "=r"(frequency));
#endif
    return frequency ? (double)NS_PER_SECOND / (double)frequency : 0;
}

static void send_sample(struct out *record, const struct linux_event *event,
                        const struct spe_record *access, const struct record_origin *origin,
                        uint64_t time, struct record_sink *sink)
{
    record_begin(record, PERF_RECORD_SAMPLE,
                 access->is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
    out_u64(record, origin->id);
    out_u64(record, access->ip);
    out_u32(record, origin->pid);
    out_u32(record, origin->tid);
    out_u64(record, time);
    out_u64(record, access->address);
    out_u32(record, origin->cpu);
    out_u32(record, 0);
    if (event->attr.sample_type & PERF_SAMPLE_PERIOD)
        out_u64(record, event->attr.sample_period);
    out_u64(record, access->latency);
    out_u64(record, access->data_source);
    if (event->attr.sample_type & PERF_SAMPLE_PHYS_ADDR)
        out_u64(record, access->physical_address);
    record_send(record, NULL, sink);
}

void spe_send_samples(const struct linux_event *event, const void *trace, size_t size,
                      const struct record_origin *origin, struct record_sink *sink)
{
    VEC(struct spe_record) accesses = {0};
    struct cursor packets = cursor_over(trace, size, false);
    uint64_t midr = size ? read_midr(origin->cpu) : 0;
    uint64_t damaged = 0;
    for (struct spe_record access; spe_next_record(&packets, midr, &access, &damaged);)
        vec_push(&accesses, access);

    /* The last access is taken to be as old as the notice of the trace. */
    struct out record = {0};
    vec_each(access, &accesses) {
        uint64_t last_ticks = vec_last(&accesses)->ticks;
        double age = (double)(last_ticks - MIN(access->ticks, last_ticks)) * ns_per_tick();
        send_sample(&record, event, access, origin,
                    origin->time - (uint64_t)MIN(age, (double)origin->time), sink);
    }
    if (damaged) {
        record_begin(&record, PERF_RECORD_LOST_SAMPLES, 0);
        out_u64(&record, damaged);
        record_send(&record, origin, sink);
    }
    out_abandon(&record);
    vec_free(&accesses);
}
