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

/* GCC's Thumb code points r7 below its locals, so a walk would take those for callers. */
#if defined(__thumb__) && !defined(__clang__)
#define CLASSIC_WALKS 0
#else
#define CLASSIC_WALKS BAREPERF_BACKTRACE
#endif

#define CLASSIC_HEADER_WORDS 5U
#define CLASSIC_FIELD_WORDS 8U /* all but the addresses */
#define CLASSIC_ADDRESS_WORDS (BAREPERF_MAPPINGS ? 2 + (BAREPERF_CLASSIC_MAX_PATH + 3) / 4 : 1)
#define CLASSIC_RECORD_WORDS                                                                       \
    (CLASSIC_HEADER_WORDS + CLASSIC_FIELD_WORDS +                                                  \
     (1 + BAREPERF_CLASSIC_MAX_DEPTH) * CLASSIC_ADDRESS_WORDS)

/* Positions are in bytes, and run up to twice the size, so that full differs from empty. */
static struct {
    uint32_t *words;
    uint32_t size;
    uint32_t head;
    uint32_t tail;
    uint32_t locked;
    bool needs_header;
    bool frozen;
    uint32_t record[CLASSIC_RECORD_WORDS]; /* on its way in */
} classic_ring;

static struct classic_cpu {
    bool busy;
    uint32_t stored;
    uint32_t dropped[2]; /* by whether the writer was nested, so that each has one writer */
} classic_cpus[BAREPERF_CPUS];

static uint32_t classic_offset(uint32_t position)
{
    return position < classic_ring.size ? position : position - classic_ring.size;
}

static uint32_t classic_after(uint32_t position, uint32_t bytes)
{
    return position + bytes == 2 * classic_ring.size ? 0 : position + bytes;
}

/* Each classic_put function writes words at out, and returns their end. */

static uint32_t *classic_put_path(uint32_t *out, const char *path)
{
    uint32_t *size = out++;
    char *text = (char *)out;
    uint32_t length = 0;

    for (; length < BAREPERF_CLASSIC_MAX_PATH && path[length] != '\0'; length++) {
        text[length] = path[length];
    }
    for (; length % 4 != 0; length++) {
        text[length] = '\0';
    }
    *size = length;
    return out + length / 4;
}

static uint32_t *classic_put_addresses(uint32_t *out, const uintptr_t *addresses, uint32_t count)
{
    static const union {
        char text[8];
        uint32_t words[2];
    } kernel = {BAREPERF_CLASSIC_KERNEL_PATH};
    struct bareperf_mapping mapping;

    for (uint32_t i = 0; i < count; i++) {
        uintptr_t address = addresses[i];
        if (!BAREPERF_MAPPINGS) {
            *out++ = (uint32_t)address;
        } else if (bareperf_port_mapping(address, &mapping)) {
            *out++ = (uint32_t)(address - mapping.start + mapping.offset);
            out = classic_put_path(out, mapping.path);
        } else {
            *out++ = (uint32_t)address;
            *out++ = sizeof kernel;
            *out++ = kernel.words[0];
            *out++ = kernel.words[1];
        }
    }
    return out;
}

static uint32_t *classic_put_chain(uint32_t *out, const struct bareperf_regs *regs)
{
    uintptr_t chain[BAREPERF_CLASSIC_MAX_DEPTH + 1]; /* with the link register */
    const uintptr_t *first = chain;
    struct bareperf_bounds bounds;
    uint32_t flags = 0;

    if (!CLASSIC_WALKS) {
        *out++ = 0;
        return out;
    }
    bareperf_port_bounds(regs->sp, &bounds);
    const uintptr_t *end = bareperf_walk(regs, &bounds, chain, bareperf_state.depth, &flags);
    /* A missing caller is better than a false one. */
    if ((flags & BAREPERF_STACK_LINK) != 0 && !bareperf_arch_link_is_live(regs->pc, &bounds)) {
        first++;
    }
    uint32_t count = (uint32_t)(end - first);
    count = count < bareperf_state.depth ? count : bareperf_state.depth;
    *out++ = count;
    return classic_put_addresses(out, first, count);
}

static uint32_t *classic_put_sample(uint32_t *out, uint32_t index, const struct bareperf_regs *regs)
{
    const struct bareperf_event *event = bareperf_event_at(index);
    uint32_t cpu = bareperf_cpu_number();
    uint32_t fields = bareperf_state.sample_type;

    if ((fields & PERF_RECORD_CPU) != 0) {
        *out++ = cpu;
    }
    if ((fields & PERF_RECORD_TID) != 0) {
        *out++ = bareperf_cpus[cpu].task;
    }
    if ((fields & PERF_RECORD_PID) != 0) {
        *out++ = bareperf_cpus[cpu].process;
    }
    if ((fields & PERF_RECORD_TYPE) != 0) {
        *out++ = bareperf_event_code(event);
    }
    if ((fields & PERF_RECORD_PERIOD) != 0) {
        *out++ = event->period;
    }
    if ((fields & PERF_RECORD_TIMESTAMP) != 0) {
        uint64_t now = bareperf_now();
        *out++ = (uint32_t)now;
        *out++ = (uint32_t)(now >> 32);
    }
    if ((fields & PERF_RECORD_IP) != 0) {
        uintptr_t pc = regs->pc >> BAREPERF_ARCH_CODE_SHIFT << BAREPERF_ARCH_CODE_SHIFT;
        out = classic_put_addresses(out, &pc, 1);
    }
    return (fields & PERF_RECORD_CALLCHAIN) != 0 ? classic_put_chain(out, regs) : out;
}

static uint32_t *classic_put_header(uint32_t *out)
{
    *out++ = BAREPERF_CLASSIC_MAGIC;
    *out++ = bareperf_state.events[0].type;
    *out++ = sizeof(struct bareperf_classic_header);
    *out++ = bareperf_state.sample_type;
    *out++ = bareperf_state.section;
    return out;
}

/* Copies the first bytes of the record to the head, in two runs where the ring wraps. */
static void classic_append(uint32_t bytes)
{
    const uint32_t *word = classic_ring.record;
    uint32_t head = classic_ring.head;

    while (bytes != 0) {
        uint32_t offset = classic_offset(head);
        uint32_t run = classic_ring.size - offset < bytes ? classic_ring.size - offset : bytes;
        uint32_t *to = classic_ring.words + offset / 4;
        for (const uint32_t *end = word + run / 4; word != end;) {
            *to++ = *word++;
        }
        bytes -= run;
        head = classic_after(head, run);
    }
    bareperf_release(&classic_ring.head, head);
}

/* Stores the section's header if it is still owed, and a sample if there are regs. */
static bool classic_store(uint32_t event, const struct bareperf_regs *regs, bool *crossed_watermark)
{
    uint32_t *out = classic_ring.record;

    if (classic_ring.needs_header) {
        out = classic_put_header(out);
    }
    if (regs != NULL) {
        out = classic_put_sample(out, event, regs);
    }
    uint32_t bytes = 4 * (uint32_t)(out - classic_ring.record);
    uint32_t size = classic_ring.size;
    uint32_t head = classic_ring.head;
    uint32_t tail = bareperf_acquire(&classic_ring.tail);
    uint32_t used = (head >= tail ? head : head + 2 * size) - tail;
    if (bytes > size - used || classic_ring.frozen) {
        classic_ring.frozen = bareperf_buffer_mode_is(BAREPERF_KEEP_OLDEST);
        return false;
    }
    classic_ring.needs_header = false;
    classic_append(bytes);
    uint32_t watermark = size / PERF_BUFFER_WATERMARK_ONE_N;
    *crossed_watermark = used < watermark && used + bytes >= watermark;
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

#if BAREPERF_SW_PMU
void bareperf_output_drop_sample(void)
{
    struct classic_cpu *cpu = &classic_cpus[bareperf_cpu_number()];

    BAREPERF_POKE(cpu->dropped[1], cpu->dropped[1] + 1);
}
#endif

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
