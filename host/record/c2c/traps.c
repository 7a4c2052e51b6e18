#include "record/c2c/traps.h"

#include "record/clock.h"
#include "record/linux/access.h"

#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* The control page, and one page of data. A few hits never wrap around it. */
static size_t ring_bytes(void)
{
    return 2 * (size_t)sysconf(_SC_PAGESIZE);
}

static uint64_t trap_length(uint32_t kind)
{
#ifdef __aarch64__
    if (kind == HW_BREAKPOINT_X)
        return HW_BREAKPOINT_LEN_4;
#endif
    (void)kind;
    return HW_BREAKPOINT_LEN_8;
}

bool trap_arm(struct trap *trap, const struct perf_event_attr *fields, uint32_t tid, uint32_t kind,
              uint64_t address, unsigned hits)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof attr,
        .bp_type = kind,
        .bp_addr = address,
        .bp_len = trap_length(kind),
        .sample_period = 1,
        .sample_type = fields->sample_type,
        .sample_regs_user = fields->sample_regs_user,
        .use_clockid = fields->use_clockid,
        .clockid = fields->clockid,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    trap->file = perf_event_open(&attr, (int)tid, -1, -1);
    if (trap->file < 0)
        return false;
    trap->ring = mmap(NULL, ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, trap->file, 0);
    if (trap->ring == MAP_FAILED) {
        close(trap->file);
        return false;
    }
    ioctl(trap->file, PERF_EVENT_IOC_REFRESH, hits);
    trap->armed_ns = record_clock_ns();
    return true;
}

size_t trap_read(struct trap *trap, const struct sample_head *hits[MOST_TRAP_HITS])
{
    const char *data = (const char *)trap->ring + trap->ring->data_offset;
    uint64_t end = __atomic_load_n(&trap->ring->data_head, __ATOMIC_ACQUIRE);
    size_t count = 0;
    for (uint64_t at = 0; at < end && count < MOST_TRAP_HITS;) {
        const struct perf_event_header *record = (const void *)(data + at);
        if (record->type == PERF_RECORD_SAMPLE)
            hits[count++] = (const struct sample_head *)record;
        at += record->size;
    }
    return count;
}

void trap_close(struct trap *trap)
{
    munmap(trap->ring, ring_bytes());
    close(trap->file);
}

uint64_t trap_measure_hit_ns(const struct perf_event_attr *fields)
{
    static volatile uint64_t word;
    struct trap trap;
    if (!trap_arm(&trap, fields, 0, HW_BREAKPOINT_W, (uintptr_t)&word, MOST_TRAP_HITS))
        return 0;
    for (int i = 0; i < MOST_TRAP_HITS; i++)
        word = 0;
    const struct sample_head *hits[MOST_TRAP_HITS];
    size_t count = trap_read(&trap, hits);
    uint64_t least = count > 1 ? UINT64_MAX : 0;
    for (size_t i = 1; i < count; i++)
        least = MIN(least, hits[i]->time - hits[i - 1]->time);
    trap_close(&trap);
    return least;
}
