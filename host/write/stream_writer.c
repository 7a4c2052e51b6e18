#include "write/stream_writer.h"

#include "base/names.h"
#include "base/vec.h"
#include "read/stream/chunk.h"

enum {
    CHUNK_ROOM = BAREPERF_CHUNK_MAX - CHUNK_HEADER_SIZE - BAREPERF_CHUNK_CRC_SIZE,
    /* The most that a timeline record takes, and the records that close a chunk. */
    SHORT_RECORD_ROOM = 64,
    CLOSING_ROOM = 64,
    LONGEST_TASK_NAME = 64,
    HARDWARE_EVENT_TYPE = 0,
    TIMER_EVENT_TYPE = 1,
    RAW_EVENT_TYPE = 3,
    FIRST_RUN = 1,
};

/* What a reader's decoder holds, which each CONTEXT resets. */
struct decoder_state {
    bool has_context;
    uint32_t fields, task, irq, depth;
    uint64_t time, step, code;
    enum bareperf_cut cut;
    uint64_t stack[BAREPERF_STREAM_MAX_ENTRIES]; /* outermost first */
};

struct core_writer {
    struct bareperf_chunk_header header; /* of the open chunk */
    struct out records;
    uint32_t samples; /* in those */
    bool has_news;    /* so the chunk is worth closing */
    uint64_t time;    /* of the newest record */
    uint32_t named_task;
    const char *named_as; /* what the open chunk last called that task; interned */
    struct decoder_state state;
};

struct stream_writer {
    struct stream_description about;
    uint32_t measured_period_us;
    uint64_t spent, longest, halts, now;
    struct names names;
    struct out body, closed;
    struct core_writer *cores;
};

static bool is_wide(const struct stream_writer *writer)
{
    return writer->about.arch == ARCH_AARCH64 || writer->about.arch == ARCH_RISCV64;
}

static void put_varint_record(struct out *out, enum bareperf_stream_tag tag, uint64_t operand)
{
    out_char(out, (char)tag);
    out_uleb128(out, operand);
}

static uint64_t folded(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static void put_fields(struct out *body, const uint64_t *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out_uleb128(body, fields[i]);
}

#define PUT_FIELDS(body, ...)                                                                      \
    put_fields(body, (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))
#define PAIR(number) (uint32_t)(number), (number) >> 32

static void put_text(struct out *body, const void *text, size_t size)
{
    out_uleb128(body, size);
    out_bytes(body, text, size);
}

/* Makes a record of the fields that have been put in the writer's body. */
static void end_sized_record(struct stream_writer *writer, struct core_writer *core,
                             enum bareperf_stream_tag tag)
{
    out_char(&core->records, (char)tag);
    out_char(&core->records, (char)writer->body.size);
    out_bytes(&core->records, writer->body.data, writer->body.size);
    writer->body.size = 0;
}

static void put_event(struct stream_writer *writer, struct core_writer *core)
{
    const struct stream_description *about = &writer->about;
    uint32_t type = about->period_us       ? TIMER_EVENT_TYPE
                    : about->period_cycles ? HARDWARE_EVENT_TYPE
                                           : RAW_EVENT_TYPE;
    uint32_t period = about->period_us ? about->period_us : MAX(about->period_cycles, 1);
    const char *name = type == RAW_EVENT_TYPE ? "pc-samples" : "";
    PUT_FIELDS(&writer->body, 0, type, 0, period, BAREPERF_EVENT_SAMPLED, 0);
    put_text(&writer->body, name, strlen(name));
    end_sized_record(writer, core, BAREPERF_TAG_EVENT);
}

static void put_metadata(struct stream_writer *writer, struct core_writer *core)
{
    static const uint8_t architectures[] = {
        [ARCH_ARM] = BAREPERF_STREAM_ARCH_ARMV7A,
        [ARCH_AARCH64] = BAREPERF_STREAM_ARCH_AARCH64,
        [ARCH_CORTEX_M] = BAREPERF_STREAM_ARCH_CORTEX_M,
        [ARCH_RISCV32] = BAREPERF_STREAM_ARCH_RISCV32,
        [ARCH_RISCV64] = BAREPERF_STREAM_ARCH_RISCV64,
    };
    const struct stream_description *about = &writer->about;
    PUT_FIELDS(&writer->body, architectures[about->arch], about->cores, about->clock_rate, 1);
    put_text(&writer->body, about->build_id.bytes, about->build_id.size);
    end_sized_record(writer, core, BAREPERF_TAG_TARGET);
    put_event(writer, core);
    uint64_t most_entries = about->has_stacks ? BAREPERF_STREAM_MAX_ENTRIES : 0;
    PUT_FIELDS(&writer->body, most_entries, most_entries, 0, 0, 0);
    end_sized_record(writer, core, BAREPERF_TAG_LIMITS);
}

/* Makes sure that the decoder expects samples with these fields. */
static void use_fields(struct stream_writer *writer, struct core_writer *core, uint32_t fields)
{
    if (core->state.has_context && core->state.fields == fields)
        return;
    bool opens_chunk = !core->records.size;
    uint32_t flags = BAREPERF_CONTEXT_TABLE | (is_wide(writer) ? BAREPERF_CONTEXT_WIDE : 0) |
                     (writer->about.has_timeline ? BAREPERF_CONTEXT_TIMELINE : 0) |
                     (opens_chunk && !core->header.sequence ? BAREPERF_CONTEXT_START : 0);
    PUT_FIELDS(&writer->body, flags, fields, 0, 1, FIRST_RUN, 0, PAIR(core->time));
    end_sized_record(writer, core, BAREPERF_TAG_CONTEXT);
    core->state = (struct decoder_state){.has_context = true, .fields = fields, .time = core->time};
    /* Twice as often as a target need, since its first repeat must come within two chunks. */
    uint32_t sequence = core->header.sequence;
    if (opens_chunk && (sequence == 1 || sequence % (BAREPERF_METADATA_INTERVAL / 2) == 0))
        put_metadata(writer, core);
}

static void keep_fields(struct stream_writer *writer, struct core_writer *core)
{
    if (!core->state.has_context)
        use_fields(writer, core, writer->about.clock_rate ? BAREPERF_FIELD_TIME : 0);
}

static void close_chunk(struct stream_writer *writer, struct core_writer *core)
{
    keep_fields(writer, core);
    PUT_FIELDS(&writer->body, writer->about.observer, writer->measured_period_us);
    end_sized_record(writer, core, BAREPERF_TAG_OBSERVER);
    if (writer->spent) {
        uint64_t now = MAX(writer->now, writer->spent);
        PUT_FIELDS(&writer->body, PAIR(now), PAIR(now), PAIR(writer->spent),
                   MIN(writer->longest, UINT32_MAX), PAIR(writer->halts));
        end_sized_record(writer, core, BAREPERF_TAG_COST);
    }
    core->header.length = (uint16_t)(CHUNK_HEADER_SIZE + core->records.size);
    chunk_write(&writer->closed, &core->header, (const uint8_t *)core->records.data);
    core->header.sequence++;
    core->header.stored += core->samples;
    core->records.size = core->samples = 0;
    core->has_news = core->state.has_context = false;
    core->named_as = NULL;
}

static struct core_writer *core_at(struct stream_writer *writer, uint32_t cpu, uint64_t time)
{
    struct core_writer *core = &writer->cores[cpu];
    core->time = MAX(core->time, time);
    writer->now = MAX(writer->now, time);
    return core;
}

struct stream_writer *stream_writer_new(const struct stream_description *description)
{
    struct stream_writer *writer = mem_new(struct stream_writer);
    writer->about = *description;
    writer->cores = mem_array(struct core_writer, description->cores);
    for (uint32_t cpu = 0; cpu < description->cores; cpu++) {
        writer->cores[cpu].header.marker_and_version =
            BAREPERF_CHUNK_MARKER | BAREPERF_STREAM_VERSION << 24;
        writer->cores[cpu].header.cpu = (uint8_t)cpu;
    }
    return writer;
}

void stream_writer_free(struct stream_writer *writer)
{
    if (!writer)
        return;
    for (uint32_t cpu = 0; cpu < writer->about.cores; cpu++)
        out_abandon(&writer->cores[cpu].records);
    free(writer->cores);
    names_free(&writer->names);
    out_abandon(&writer->body);
    out_abandon(&writer->closed);
    free(writer);
}

static void use_irq(struct core_writer *core, uint32_t irq)
{
    if (core->state.irq != irq)
        put_varint_record(&core->records, BAREPERF_TAG_USE_IRQ, core->state.irq = irq);
}

static void name_task(struct stream_writer *writer, struct core_writer *core, uint32_t task,
                      const char *text, bool is_idle)
{
    const char *name = names_add_bytes(&writer->names, text, strnlen(text, LONGEST_TASK_NAME));
    if (name == core->named_as && task == core->named_task)
        return;
    PUT_FIELDS(&writer->body, task, is_idle ? BAREPERF_TASK_IDLE : 0);
    put_text(&writer->body, name, strlen(name));
    end_sized_record(writer, core, BAREPERF_TAG_TASK_NAME);
    core->named_task = task;
    core->named_as = name;
}

static void use_task(struct stream_writer *writer, struct core_writer *core,
                     const struct observed_sample *sample)
{
    name_task(writer, core, sample->task, sample->task_name, sample->is_idle);
    if (core->state.task != sample->task)
        put_varint_record(&core->records, BAREPERF_TAG_USE_TASK, core->state.task = sample->task);
}

static void use_cut(struct core_writer *core, enum bareperf_cut cut)
{
    if (core->state.cut == cut)
        return;
    core->state.cut = cut;
    out_char(&core->records, cut ? BAREPERF_TAG_CUT : BAREPERF_TAG_WHOLE);
    if (cut)
        put_varint_record(&core->records, BAREPERF_TAG_CUT_CAUSE, cut);
}

/* A chain's entry has at least two bytes, which tells it from the number of a cache slot. */
static void put_address(struct stream_writer *writer, struct core_writer *core, uint64_t address,
                        bool is_entry)
{
    uint64_t difference = address - core->state.code;
    uint64_t value = folded(is_wide(writer) ? difference : (uint64_t)(int32_t)difference);
    core->state.code = address;
    if (is_entry && value < 0x80)
        out_bytes(&core->records, (uint8_t[]){(uint8_t)(value | 0x80), 0}, 2);
    else
        out_uleb128(&core->records, value);
}

/* `depth` says how many of the sample's callers to keep. */
static void put_sample(struct stream_writer *writer, struct core_writer *core,
                       const struct observed_sample *sample, uint32_t depth)
{
    struct decoder_state *state = &core->state;
    struct out *records = &core->records;
    uint32_t code_fields =
        BAREPERF_FIELD_IP | (writer->about.has_stacks ? BAREPERF_FIELD_STACK : 0);
    use_fields(writer, core,
               (writer->about.clock_rate ? BAREPERF_FIELD_TIME : 0) |
                   (sample->task_name ? BAREPERF_FIELD_TASK : 0) |
                   (sample->lacks_pc ? 0 : code_fields));
    if (sample->task_name)
        use_task(writer, core, sample);
    if (sample->handler_name)
        name_task(writer, core, sample->irq - 1, sample->handler_name, false);
    use_irq(core, sample->irq);
    use_cut(core, depth < sample->caller_count ? BAREPERF_CUT_BY_DEPTH : sample->cut);

    uint32_t kept = 0;
    bool is_shared = true;
    for (uint32_t i = 0; i < depth; i++) {
        uint64_t entry = sample->callers[depth - 1 - i];
        entry = entry >= CHAIN_FIRST_MARKER ? BAREPERF_CHAIN_INTERRUPTED : entry;
        is_shared &= i < state->depth && state->stack[i] == entry;
        kept += is_shared;
        state->stack[i] = entry;
    }
    if (state->depth > kept)
        put_varint_record(records, BAREPERF_TAG_POP, state->depth - kept);
    if (depth > kept)
        put_varint_record(records, BAREPERF_TAG_PUSH, depth - kept);
    state->depth = depth;

    out_char(records, BAREPERF_TAG_SAMPLE);
    if (state->fields & BAREPERF_FIELD_TIME) {
        uint64_t step = core->time - state->time;
        out_uleb128(records, folded(step - state->step));
        state->step = step;
        state->time = core->time;
    }
    for (uint32_t i = kept; i < depth; i++)
        put_address(writer, core, state->stack[i], true);
    if (!sample->lacks_pc)
        put_address(writer, core, sample->pc, false);
}

void stream_writer_add_sample(struct stream_writer *writer, const struct observed_sample *sample)
{
    struct observed_sample stored = *sample;
    if (stored.is_asleep) {
        stored.task = BAREPERF_TASK_ASLEEP;
        stored.task_name = "sleep";
        stored.is_idle = true;
    }
    if (stored.lacks_pc || !writer->about.has_stacks)
        stored.caller_count = 0;
    struct core_writer *core = core_at(writer, stored.cpu, stored.time);
    /* What does not fit goes into a new chunk, and there loses callers until it does. */
    for (uint32_t depth = MIN(stored.caller_count, BAREPERF_STREAM_MAX_ENTRIES);;) {
        size_t size_before = core->records.size;
        put_sample(writer, core, &stored, depth);
        if (core->records.size <= CHUNK_ROOM - CLOSING_ROOM)
            break;
        core->records.size = size_before;
        if (size_before) {
            close_chunk(writer, core);
        } else {
            core->state.has_context = false;
            core->named_as = NULL;
            depth = depth * 7 / 8;
        }
    }
    core->samples++;
    core->has_news = true;
}

static void put_timeline_record(struct stream_writer *writer, struct core_writer *core,
                                enum bareperf_stream_tag tag, uint32_t irq)
{
    if (core->records.size > CHUNK_ROOM - CLOSING_ROOM - SHORT_RECORD_ROOM)
        close_chunk(writer, core);
    keep_fields(writer, core);
    use_irq(core, irq);
    put_varint_record(&core->records, tag, core->time - core->state.time);
    core->state.time = core->time;
    core->has_news = true;
}

void stream_writer_add_switch(struct stream_writer *writer, uint32_t cpu, uint64_t time,
                              uint32_t task, const char *name)
{
    struct core_writer *core = core_at(writer, cpu, time);
    if (core->records.size > CHUNK_ROOM - CLOSING_ROOM - 2 * SHORT_RECORD_ROOM - LONGEST_TASK_NAME)
        close_chunk(writer, core);
    keep_fields(writer, core);
    use_task(writer, core, &(struct observed_sample){.task = task, .task_name = name});
    put_timeline_record(writer, core, BAREPERF_TAG_SWITCH, 0);
}

void stream_writer_add_handler(struct stream_writer *writer, uint32_t cpu, uint64_t time,
                               uint32_t number, bool is_exit)
{
    put_timeline_record(writer, core_at(writer, cpu, time),
                        is_exit ? BAREPERF_TAG_IRQ_EXIT : BAREPERF_TAG_IRQ_ENTER, number + 1);
}

void stream_writer_add_losses(struct stream_writer *writer, uint32_t cpu, uint32_t samples,
                              uint32_t others)
{
    struct core_writer *core = &writer->cores[cpu];
    core->header.lost += samples;
    core->header.lost_other += others;
    core->has_news |= samples;
    /* A reader takes the hole in the timeline to follow the chunk that reports it. */
    if (others)
        close_chunk(writer, core);
}

void stream_writer_set_period(struct stream_writer *writer, uint32_t period_us)
{
    writer->measured_period_us = period_us;
}

void stream_writer_set_cost(struct stream_writer *writer, uint64_t spent, uint64_t longest,
                            uint64_t halts)
{
    writer->spent = spent;
    writer->longest = longest;
    writer->halts = halts;
}

void stream_writer_flush(struct stream_writer *writer, uint64_t time, struct out *out)
{
    writer->now = MAX(writer->now, time);
    for (uint32_t cpu = 0; cpu < writer->about.cores; cpu++) {
        if (writer->cores[cpu].has_news)
            close_chunk(writer, &writer->cores[cpu]);
    }
    out_bytes(out, writer->closed.data, writer->closed.size);
    writer->closed.size = 0;
}

void stream_writer_finish(struct stream_writer *writer, uint64_t time, struct out *out)
{
    for (uint32_t cpu = 0; cpu < writer->about.cores; cpu++) {
        struct core_writer *core = core_at(writer, cpu, time);
        put_timeline_record(writer, core, BAREPERF_TAG_STOP, 0);
        core->header.flags = BAREPERF_CHUNK_STOPPED;
    }
    stream_writer_flush(writer, time, out);
}
