/*
 * LiteOS-A's format, byte for byte. Its samples have no framing and a section's header covers all
 * cores, so they share one ring of words. A sample gets in whole or not at all.
 */
#include "bareperf_classic.h"
#include "core/clock.h"
#include "core/copy.h"
#include "core/output.h"
#include "core/walk.h"
#include "pmu/source.h"

#if BAREPERF_CLASSIC_FORMAT

#if UINTPTR_MAX > UINT32_MAX && !defined(BAREPERF_ARCH_CODE_FITS_32_BITS)
#error "The classic format has 32-bit addresses"
#endif

#define CLASSIC_MIN_SIZE 128U
#define CLASSIC_MAX_SIZE 0x40000000U
/* Far longer than another core takes to store a sample, but not for ever. */
#define CLASSIC_LOCK_TRIES 100000U

/* Positions are in bytes, and run up to twice the size, so that full differs from empty. */
static struct {
    uint32_t *words;
    uint32_t size;
    uint32_t head;
    uint32_t tail;
    uint32_t locked;
    bool needs_header;
    bool frozen;
} classic_ring;

static struct classic_cpu {
    bool busy;
    uint32_t stored;
    uint32_t dropped[2]; /* by whether the writer was nested, so that each has one writer */
} classic_cpus[BAREPERF_CPUS];

/* A record on its way into the ring. */
struct classic_record {
    uint32_t position;
    int32_t room; /* negative once it has run out */
};

static uint32_t classic_offset(uint32_t position)
{
    return position < classic_ring.size ? position : position - classic_ring.size;
}

static uint32_t classic_after(uint32_t position, uint32_t bytes)
{
    return position + bytes == 2 * classic_ring.size ? 0 : position + bytes;
}

static void classic_put(struct classic_record *record, uint32_t word)
{
    record->room -= 4;
    if (record->room >= 0) {
        classic_ring.words[classic_offset(record->position) / 4] = word;
        record->position = classic_after(record->position, 4);
    }
}

static void classic_put_address(struct classic_record *record, uintptr_t address)
{
    struct bareperf_mapping mapping;
    const char *path = BAREPERF_CLASSIC_KERNEL_PATH;

    if (BAREPERF_MAPPINGS && bareperf_port_mapping(address, &mapping)) {
        address += mapping.offset - mapping.start;
        path = mapping.path;
    }
    classic_put(record, (uint32_t)address);
    if (BAREPERF_MAPPINGS) {
        uint32_t length = 0;
        while (length < BAREPERF_CLASSIC_MAX_PATH && path[length] != '\0') {
            length++;
        }
        classic_put(record, (length + 3) & ~3U);
        for (uint32_t first = 0; first < length; first += 4) {
            uint32_t word = 0;
            for (uint32_t i = 0; i < 4 && first + i < length; i++) {
                word |= (uint32_t)(uint8_t)path[first + i] << 8 * i;
            }
            classic_put(record, word);
        }
    }
}

static void classic_put_chain(struct classic_record *record, const struct bareperf_regs *regs)
{
    uintptr_t chain[BAREPERF_CLASSIC_MAX_DEPTH + 1]; /* with the link register */
    uint32_t first = 0;
    uint32_t count = 0;

    if (BAREPERF_BACKTRACE) {
        struct bareperf_bounds bounds;
        uint32_t flags = 0;
        bareperf_port_bounds(regs->sp, &bounds);
        count =
            (uint32_t)(bareperf_walk(regs, &bounds, chain, bareperf_state.depth, &flags) - chain);
#ifdef BAREPERF_ARCH_DECODES_CALLS
        if ((flags & BAREPERF_STACK_LINK) != 0 &&
            !bareperf_arch_link_is_live(regs, count > 1 ? chain[1] : 0, &bounds)) {
            first = 1;
        }
#endif
        count = count - first < bareperf_state.depth ? count - first : bareperf_state.depth;
    }
    classic_put(record, count);
    for (uint32_t i = 0; i < count; i++) {
        classic_put_address(record, chain[first + i]);
    }
}

static void classic_put_sample(struct classic_record *record, uint32_t index,
                               const struct bareperf_regs *regs)
{
    const struct bareperf_event *event = bareperf_event_at(index);
    uint32_t cpu = bareperf_cpu_number();
    uint32_t fields = bareperf_state.sample_type;

    if ((fields & PERF_RECORD_CPU) != 0) {
        classic_put(record, cpu);
    }
    if ((fields & PERF_RECORD_TID) != 0) {
        classic_put(record, bareperf_cpus[cpu].task);
    }
    if ((fields & PERF_RECORD_PID) != 0) {
        classic_put(record, bareperf_cpus[cpu].process);
    }
    if ((fields & PERF_RECORD_TYPE) != 0) {
        classic_put(record, bareperf_event_code(event));
    }
    if ((fields & PERF_RECORD_PERIOD) != 0) {
        classic_put(record, event->period);
    }
    if ((fields & PERF_RECORD_TIMESTAMP) != 0) {
        uint64_t now = bareperf_now();
        classic_put(record, (uint32_t)now);
        classic_put(record, (uint32_t)(now >> 32));
    }
    if ((fields & PERF_RECORD_IP) != 0) {
        classic_put_address(record, regs->pc);
    }
    if ((fields & PERF_RECORD_CALLCHAIN) != 0) {
        classic_put_chain(record, regs);
    }
}

/* Stores the section's header if it is still owed, and a sample if there are regs. */
static bool classic_store(uint32_t event, const struct bareperf_regs *regs, bool *crossed_watermark)
{
    uint32_t size = classic_ring.size;
    uint32_t head = classic_ring.head;
    uint32_t tail = bareperf_acquire(&classic_ring.tail);
    uint32_t used = (head >= tail ? head : head + 2 * size) - tail;
    struct classic_record record = {head, (int32_t)(size - used)};

    if (classic_ring.needs_header) {
        classic_put(&record, BAREPERF_CLASSIC_MAGIC);
        classic_put(&record, bareperf_state.events[0].type);
        classic_put(&record, sizeof(struct bareperf_classic_header));
        classic_put(&record, bareperf_state.sample_type);
        classic_put(&record, bareperf_state.section);
    }
    if (regs != NULL) {
        classic_put_sample(&record, event, regs);
    }
    if (record.room < 0 || classic_ring.frozen) {
        classic_ring.frozen = bareperf_buffer_mode_is(BAREPERF_KEEP_OLDEST);
        return false;
    }
    classic_ring.needs_header = false;
    bareperf_release(&classic_ring.head, record.position);
    uint32_t watermark = size / PERF_BUFFER_WATERMARK_ONE_N;
    *crossed_watermark = used < watermark && size - (uint32_t)record.room >= watermark;
    return true;
}

static bool classic_lock(void)
{
    for (uint32_t tries = 0; BAREPERF_SMP && !bareperf_swap_if(&classic_ring.locked, 0, 1);) {
        if (++tries == CLASSIC_LOCK_TRIES) {
            return false;
        }
    }
    return true;
}

void bareperf_sample(uint32_t event, const struct bareperf_regs *regs, uintptr_t detail)
{
    struct classic_cpu *cpu = &classic_cpus[bareperf_cpu_number()];
    bool stored = false;
    bool crossed_watermark = false;

    (void)detail;
    if (!bareperf_this_cpu()->selected) {
        return;
    }
    if (cpu->busy) {
        BAREPERF_POKE(cpu->dropped[1], cpu->dropped[1] + 1);
        return;
    }
    cpu->busy = true;
    BAREPERF_IN_ORDER();
    if (classic_lock()) {
        stored = classic_store(event, regs, &crossed_watermark);
        bareperf_release(&classic_ring.locked, 0);
    }
    uint32_t *tally = stored ? &cpu->stored : &cpu->dropped[0];
    BAREPERF_POKE(*tally, *tally + 1);
    bareperf_call_flush_hook();
    BAREPERF_IN_ORDER();
    cpu->busy = false;
    if (crossed_watermark) {
        bareperf_call_notify_hook();
    }
}

/* If the ring is full, the first sample that fits brings the header with it. */
void bareperf_output_begin(void)
{
    bool crossed_watermark = false;

    classic_ring.needs_header = true;
    classic_ring.frozen = false;
    if (classic_store(0, NULL, &crossed_watermark) && crossed_watermark) {
        bareperf_call_notify_hook();
    }
}

bool bareperf_output_init(void *buffer, uint32_t size)
{
    if (size < CLASSIC_MIN_SIZE) {
        return false;
    }
    classic_ring.words = buffer;
    classic_ring.size = size < CLASSIC_MAX_SIZE ? size & ~3U : CLASSIC_MAX_SIZE;
    classic_ring.head = 0;
    classic_ring.tail = 0;
    return true;
}

uint32_t bareperf_output_read(uint8_t *dest, uint32_t size)
{
    uint32_t head = bareperf_acquire(&classic_ring.head);
    uint32_t tail = classic_ring.tail;
    uint32_t copied = 0;

    /* A run of bytes ends at the head, or where the ring wraps. */
    while (copied < size && tail != head) {
        uint32_t offset = classic_offset(tail);
        uint32_t run = classic_ring.size - offset;
        run = head > tail && head - tail < run ? head - tail : run;
        run = size - copied < run ? size - copied : run;
        bareperf_copy(dest + copied, (const uint8_t *)classic_ring.words + offset, run);
        copied += run;
        tail = classic_after(tail, run);
    }
    bareperf_release(&classic_ring.tail, tail);
    return copied;
}

void bareperf_losses(struct bareperf_losses *losses)
{
    losses->produced = 0;
    losses->lost = 0;
    losses->lost_other = 0;
    for (uint32_t i = 0; i < BAREPERF_CPUS; i++) {
        const struct classic_cpu *cpu = &classic_cpus[i];
        uint32_t dropped = BAREPERF_PEEK(cpu->dropped[0]) + BAREPERF_PEEK(cpu->dropped[1]);
        losses->produced += dropped + BAREPERF_PEEK(cpu->stored);
        losses->lost += dropped;
    }
}

/* Every sample can be read at once, and there are no names and no timeline. */
void bareperf_flush(void)
{
}

void bareperf_names_changed(void)
{
}

void bareperf_irq_crossed(uint32_t irq, bool entering)
{
    (void)irq;
    (void)entering;
}

#endif
