#include "read/stream/courier.h"

#include "bareperf_memory.h"
#include "read/stream/memory_records.h"
#include "read/stream/moments.h"
#include "read/stream/publish.h"

#include <endian.h>
#include <inttypes.h>

/* How far above its stack pointer a word of a slice may lie. */
enum {
    SLICE_REACH = 256 * 1024
};

/* Zero but for the words of the present sample. */
struct stack_copy {
    uint8_t bytes[SLICE_REACH];
    uint8_t present[SLICE_REACH / 4 / 8];
};

/* A sample's payload. */
struct detail {
    const struct stream_event *event;
    uint64_t late;
};

struct courier {
    struct walker walker; /* first, so that its callback can find the rest */
    const struct stream_index *index;
    struct sink *sink;

    const struct stream_run *run;
    const struct stream_target *target;
    bool has_clock;
    struct memory_records memory;
    struct stream_moments moments;

    struct registers registers;
    uint64_t chain[2 * (BAREPERF_STREAM_MAX_ENTRIES + 1)];
    struct stack_copy stacks[2];
};

/* DWARF's numbers. ARMv7-A's frame pointer is r11 in ARM state and r7 in Thumb state. */
static const struct register_numbers {
    uint8_t sp, link, fp, other_fp;
} register_numbers[] = {
    [ARCH_ARM] = {13, 14, 11, 7},      [ARCH_CORTEX_M] = {13, 14, 7, 7},
    [ARCH_AARCH64] = {31, 30, 29, 29}, [ARCH_RISCV32] = {2, 1, 8, 8},
    [ARCH_RISCV64] = {2, 1, 8, 8},
};

/* The time of a handler whose end is unknown stays with what it interrupted. */
static void deliver_interval(struct walker *walker, const struct core_position *core,
                             const struct interval *ended, enum interval_end how)
{
    struct interval interval = *ended;
    const struct courier *courier = (const struct courier *)walker;
    const struct stream_index *index = courier->index;
    const struct stream_run *run =
        stream_index_run(index, walker->position.boot, core->context.run);
    if (!run || !stream_clock_is_usable(index, run))
        return;
    if (how == END_MISSED || (how == END_OF_RECORD && interval.kind == INTERVAL_HANDLER &&
                              id_map_get(&index->unreliable_interrupts, interval.tid) != NO_ID))
        return;
    interval.start = stream_time(index, run, interval.start);
    interval.end = stream_time(index, run, interval.end);
    if (interval.start <= interval.end)
        courier->sink->interval(courier->sink, &interval);
}

static void deliver_stop(struct walker *walker, const struct core_position *core)
{
    const struct courier *courier = (const struct courier *)walker;
    if (courier->sink->moment)
        moments_deliver_stop(&courier->moments, core, courier->sink);
}

struct courier *courier_new(const struct stream_index *index,
                            const struct stream_position *position)
{
    struct courier *courier = mem_new(struct courier);
    courier->index = index;
    courier->memory = (struct memory_records){.index = index, .walker = &courier->walker};
    courier->moments = (struct stream_moments){.index = index, .walker = &courier->walker};
    courier->walker.timeline_ended = deliver_stop;
    courier->walker.position = stream_position_copy(position);
    return courier;
}

void courier_free(struct courier *courier)
{
    stream_position_free(&courier->walker.position);
    free(courier);
}

static uint64_t without_thumb_bit(const struct courier *courier, uint64_t address)
{
    enum arch arch = courier->target->arch;
    return arch == ARCH_ARM || arch == ARCH_CORTEX_M ? address & ~1ULL : address;
}

static enum cpu_mode mode_of(const struct courier *courier, const struct sample *sample,
                             uint64_t address)
{
    const struct stream_index *index = courier->index;
    bool is_mapped =
        index->processes.count && sample->pid != NO_ID &&
        history_locate(&index->recording->history, MODE_USER, sample->pid, address, sample->time);
    return is_mapped ? MODE_USER : MODE_KERNEL;
}

static void set_register(struct registers *registers, unsigned number, uint64_t value)
{
    registers->known |= 1ULL << number;
    registers->value[number] = value;
}

/* NULL for an architecture that we do not know. */
static const struct register_numbers *start_registers(struct courier *courier,
                                                      struct sample *sample)
{
    enum arch arch = courier->target->arch;
    if (arch == ARCH_UNKNOWN)
        return NULL;
    /* An unwinder may decode from the PC on, so it is a software event's true return address. */
    uint64_t pc = without_thumb_bit(courier, courier->walker.decoder.ip);
    courier->registers = (struct registers){.arch = arch, .mode = sample->mode, .pc = pc};
    sample->registers = &courier->registers;
    return &register_numbers[arch];
}

static void add_chain(struct courier *courier, struct sample *sample)
{
    const struct decoder *decoder = &courier->walker.decoder;
    uint32_t depth = decoder->depth;
    if (decoder->prefixes.has_link && depth) {
        const struct register_numbers *numbers = start_registers(courier, sample);
        depth--;
        if (numbers)
            set_register(&courier->registers, numbers->link, decoder->stack[depth].value);
    }
    /* The unwinder can add a frame that the table leaves out on RISC-V. */
    enum arch arch = courier->target->arch;
    if (decoder->context.flags & BAREPERF_CONTEXT_TABLE &&
        (arch == ARCH_RISCV32 || arch == ARCH_RISCV64))
        start_registers(courier, sample);
    uint32_t length = 0;
    courier->chain[length++] = sample->ip;
    bool was_interrupted = false;
    for (enum cpu_mode mode = sample->mode; depth--;) {
        /* A call through a bad pointer is interrupted at any address, even that of the mark. */
        if (decoder->context.flags & BAREPERF_CONTEXT_TABLE && !was_interrupted &&
            decoder->stack[depth].value == BAREPERF_CHAIN_INTERRUPTED) {
            was_interrupted = true;
            continue;
        }
        uint64_t address = without_thumb_bit(courier, decoder->stack[depth].value);
        if (was_interrupted)
            address = MIN(address, CHAIN_FIRST_MARKER - 1);
        else if (address >= CHAIN_FIRST_MARKER)
            break;
        enum cpu_mode next_mode = mode_of(courier, sample, address);
        if (next_mode != mode || was_interrupted)
            courier->chain[length++] = next_mode == MODE_USER ? CHAIN_USER : CHAIN_KERNEL;
        mode = next_mode;
        was_interrupted = false;
        courier->chain[length++] = address;
    }
    sample->chain = courier->chain;
    sample->chain_length = length;
    sample->stack_end = decoder->is_cut ? STACK_CUT : STACK_WHOLE;
}

/* Writes the slice's words into the copies of the stacks, or wipes them out again. */
static void paint_slice(struct courier *courier, struct sample *sample, bool wipes)
{
    const struct decoder *decoder = &courier->walker.decoder;
    unsigned word_size = decoder_word_size(decoder);
    for (uint32_t i = 0; i + 1 < decoder->depth; i++) {
        const struct stack_entry *entry = &decoder->stack[i];
        /* A word belongs to the nearest stack pointer below it. */
        bool is_outer =
            decoder->prefixes.has_outer_sp &&
            entry->place - sample->stacks[1].address < entry->place - sample->stacks[0].address;
        struct stack_slice *slice = &sample->stacks[is_outer];
        struct stack_copy *copy = &courier->stacks[is_outer];
        uint64_t offset = entry->place - slice->address;
        if (offset >= SLICE_REACH || offset % word_size)
            continue;
        uint64_t word = wipes ? 0 : htole64(entry->value);
        size_t number = (size_t)offset / word_size;
        memcpy(copy->bytes + offset, &word, word_size);
        uint8_t *present = &copy->present[number / 8];
        *present = wipes ? 0 : (uint8_t)(*present | 1U << number % 8);
        slice->bytes.size = MAX(slice->bytes.size, (size_t)offset + word_size);
    }
}

static void add_slice(struct courier *courier, struct sample *sample)
{
    const struct decoder *decoder = &courier->walker.decoder;
    const struct sample_prefixes *prefixes = &decoder->prefixes;
    const struct register_numbers *numbers =
        decoder->depth ? start_registers(courier, sample) : NULL;
    sample->stack_end = decoder->is_cut || !numbers ? STACK_CUT : STACK_UNJUDGED;
    if (!numbers)
        return;
    const struct stack_entry *innermost = &decoder->stack[decoder->depth - 1];
    set_register(&courier->registers, numbers->sp, innermost->place);
    if (innermost->value)
        set_register(&courier->registers, numbers->link, innermost->value);
    if (prefixes->has_frame_offset) {
        uint64_t frame = (innermost->place + prefixes->frame_offset) & decoder->word_mask;
        set_register(&courier->registers, numbers->fp, frame);
        set_register(&courier->registers, numbers->other_fp, frame);
    }
    for (unsigned i = 0; i < 1U + prefixes->has_outer_sp; i++) {
        sample->stacks[i] = (struct stack_slice){
            .address = i ? prefixes->outer_sp : innermost->place,
            .bytes = {courier->stacks[i].bytes, 0},
            .present = courier->stacks[i].present,
        };
    }
    paint_slice(courier, sample, false);
}

static enum cut_cause cut_cause_of(const struct decoder *decoder)
{
    static const enum cut_cause causes[] = {
        [BAREPERF_NOT_CUT] = CUT_UNEXPLAINED,     [BAREPERF_CUT_BY_DEPTH] = CUT_BY_DEPTH,
        [BAREPERF_CUT_BY_SEARCH] = CUT_BY_SEARCH, [BAREPERF_CUT_BY_BOUNDS] = CUT_BY_BOUNDS,
        [BAREPERF_CUT_BY_FRAME] = CUT_BY_FRAME,   [BAREPERF_CUT_NOT_EMBEDDED] = CUT_WITHOUT_TABLE,
    };
    if (!decoder->is_cut)
        return CUT_UNSAID;
    return decoder->cut_cause < COUNT_OF(causes) ? causes[decoder->cut_cause] : CUT_UNEXPLAINED;
}

static void add_code(struct courier *courier, bool is_return_address, struct sample *sample)
{
    const struct decoder *decoder = &courier->walker.decoder;
    if (!(decoder->context.fields & BAREPERF_FIELD_IP))
        return;
    sample->fields |= HAS_IP;
    sample->ip = without_thumb_bit(courier, decoder->ip);
    /* Two bytes back is in the call on every target. */
    if (is_return_address && sample->ip >= 4)
        sample->ip -= MAX(1U << decoder->context.shift, 2);
    sample->ip = MIN(sample->ip, CHAIN_FIRST_MARKER - 1);
    sample->mode = mode_of(courier, sample, sample->ip);
    if (!(decoder->context.fields & BAREPERF_FIELD_STACK))
        return;
    sample->fields |= HAS_CHAIN;
    if (courier->sink->ignores_stacks && !decoder->prefixes.is_fault)
        return;
    sample->cut_cause = cut_cause_of(decoder);
    if (decoder->context.flags & BAREPERF_CONTEXT_SLICES)
        add_slice(courier, sample);
    else
        add_chain(courier, sample);
}

/* The code that put the core to sleep took none of that time, so it becomes the caller. */
static void add_sleep(struct courier *courier, struct sample *sample)
{
    enum {
        ADDED = 3
    };
    uint32_t length = MIN(sample->chain_length, COUNT_OF(courier->chain) - ADDED);
    memmove(courier->chain + ADDED, courier->chain, length * sizeof *courier->chain);
    memcpy(courier->chain, (uint64_t[ADDED]){CHAIN_GIVEN, 0, CHAIN_KERNEL},
           ADDED * sizeof *courier->chain);
    sample->chain = courier->chain;
    sample->chain_length = length ? length + ADDED : ADDED - 1;
    sample->registers = NULL;
    if (!length)
        sample->stack_end = STACK_WHOLE;
}

/* Who, where and when. */
static inline struct sample start_sample(const struct courier *courier, bool is_in_interrupt)
{
    const struct walker *walker = &courier->walker;
    const struct decoder *decoder = &walker->decoder;
    struct owner owner =
        is_in_interrupt ? (struct owner){NO_ID, decoder->irq - 1} : walker_task(walker);
    bool has_time = decoder->context.fields & BAREPERF_FIELD_TIME && courier->has_clock;
    return (struct sample){
        .event = NO_ID,
        .fields = HAS_CPU | HAS_SECTION | (owner.tid != NO_ID ? HAS_TASK : 0) |
                  (is_in_interrupt ? IN_INTERRUPT : 0) | (has_time ? HAS_TIME : 0),
        .pid = owner.pid,
        .tid = owner.tid,
        .cpu = walker->core->header.cpu,
        .section = decoder->context.section,
        .time = stream_time(courier->index, courier->run, walker->core->ticks) +
                walker_time_nudge(walker),
        .branch_hardware_index = UINT64_MAX,
    };
}

static void deliver_fault(struct courier *courier)
{
    const struct decoder *decoder = &courier->walker.decoder;
    if (!courier->run || !courier->sink->fault)
        return;
    struct sample sample = start_sample(courier, decoder->irq);
    add_code(courier, decoder->prefixes.value == 1, &sample);
    memory_deliver_sample(&courier->memory, &sample, courier->sink);
    courier->sink->fault(courier->sink, &sample,
                         decoder->irq ? walker_task(&courier->walker).tid : NO_ID);
    if (sample.stacks[0].present)
        paint_slice(courier, &sample, true);
}

/* After a gap, the sample's BLOCK is among the missing records. */
static uint64_t block_ticks(const struct walker *walker)
{
    const struct core_position *core = walker->core;
    return core->is_in_timeline && !core->has_gap ? core->block_ticks : core->ticks;
}

static void deliver_sample(struct courier *courier)
{
    const struct decoder *decoder = &courier->walker.decoder;
    const struct stream_event *event =
        courier->run ? stream_index_event(courier->index, courier->run, decoder->event) : NULL;
    if (courier->sink->ignores_samples)
        return;
    if (!event) {
        courier->sink->unreadable++;
        return;
    }
    /* A switch is the outgoing task's, even where a handler such as PendSV carries it out. */
    bool is_switch = event->type == PERF_EVENT_TYPE_SW && event->id == PERF_COUNT_SW_TASK_SWITCH;
    bool is_block = event->index == BAREPERF_STREAM_EVENT_BLOCK;
    struct sample sample = start_sample(courier, decoder->irq && !is_switch && !is_block);
    if (is_block && courier->has_clock) {
        sample.fields |= HAS_TIME;
        sample.time = stream_time(courier->index, courier->run, block_ticks(&courier->walker));
    }
    sample.event = event->published;
    sample.period = event->period * event->scale;
    if (event->type == PERF_EVENT_TYPE_SW) {
        sample.fields |= HAS_VALUE;
        sample.value = decoder->prefixes.value;
    }
    struct detail detail = {event, decoder->prefixes.late};
    if (sample.fields & HAS_VALUE || detail.late)
        sample.payload = (struct bytes){(const uint8_t *)&detail, sizeof detail};
    add_code(courier, event->type == PERF_EVENT_TYPE_SW || is_block, &sample);
    if (courier->index->recording->observer && !decoder->irq && sample.tid == BAREPERF_TASK_ASLEEP)
        add_sleep(courier, &sample);

    if (!memory_deliver_sample(&courier->memory, &sample, courier->sink))
        courier->sink->sample(courier->sink, &sample);
    if (sample.stacks[0].present)
        paint_slice(courier, &sample, true);
}

static void enter_context(struct courier *courier)
{
    const struct walker *walker = &courier->walker;
    courier->run =
        stream_index_run(courier->index, walker->position.boot, walker->decoder.context.run);
    if (courier->run) {
        courier->target = stream_run_target(courier->index, courier->run);
        courier->has_clock = stream_clock_is_usable(courier->index, courier->run);
    }
}

void courier_deliver(struct courier *courier, struct bytes chunks, bool is_last, struct sink *sink)
{
    struct walker *walker = &courier->walker;
    struct cursor series = cursor_over(chunks.data, chunks.size, false);
    courier->sink = sink;
    walker->interval_ended = sink->interval ? deliver_interval : NULL;
    for (struct chunk chunk; chunk_take(&series, &chunk);) {
        uint32_t boot = walker->position.boot;
        walker_enter(walker, &chunk);
        if (sink->moment && walker->position.boot != boot)
            moments_deliver_reboot(&courier->moments, sink);
        while (walker_next(walker)) {
            if (walker->decoder.tag != BAREPERF_TAG_SAMPLE)
                memory_deliver_record(&courier->memory, sink);
            if (walker->decoder.tag == BAREPERF_TAG_SAMPLE)
                (walker->decoder.prefixes.is_fault ? deliver_fault : deliver_sample)(courier);
            else if (walker->decoder.tag == BAREPERF_TAG_CONTEXT)
                enter_context(courier);
            else if (sink->moment && courier->run && courier->has_clock)
                moments_deliver_record(&courier->moments, courier->run, sink);
        }
    }
    if (is_last)
        walker_release_cores(walker);
}

void courier_describe(const struct recording *recording, const struct sample *sample,
                      struct out *text)
{
    (void)recording;
    if (sample->payload.size != sizeof(struct detail))
        return;
    struct detail detail;
    memcpy(&detail, sample->payload.data, sizeof detail);
    if (!(sample->fields & HAS_VALUE))
        out_format(text, "late=%" PRIu64, detail.late * detail.event->scale);
    else if (detail.event->id == PERF_COUNT_SW_TASK_SWITCH)
        out_format(text, "next_task=%" PRIu64, sample->value);
    else if (detail.event->id == PERF_COUNT_SW_IRQ_RESPONSE)
        out_format(text, "irq=%" PRIu64, sample->value);
    else if (detail.event->id == PERF_COUNT_SW_MEM_ALLOC || detail.event->id == BAREPERF_HEAP_EVENT)
        out_format(text, "size=%" PRIu64, sample->value);
    else if (detail.event->id == PERF_COUNT_SW_MUX_PEND)
        out_format(text, "mutex=%#" PRIx64, sample->value);
    else
        out_format(text, "value=%" PRIu64, sample->value);
}
