#include "read/converted.h"

#include "base/input.h"
#include "read/perf/format.h"
#include "read/reader.h"

/* The chain follows as 32-bit words if it is all given frames, and then the payload. */
struct kept {
    uint64_t time, period, merged, ip;
    uint32_t event, fields, pid, tid, cpu, section;
    uint32_t chain_length, payload_size;
    uint16_t mode, stack_end;
    uint32_t is_given;
};

struct frame_key {
    uint64_t offset, function_offset;
    const char *function, *file;
    uint32_t object, line;
    uint16_t is_return_address, is_inlined, is_unnamed, is_loaded_address;
};

struct converter {
    bool has_too_deep_stack;
    struct recording *recording;
    struct out spool;
    size_t size;
    VEC(size_t) slice_offsets;
    TABLE(struct frame_key) frames;
};

uint32_t converter_frame(struct converter *converter, const struct given_frame *frame)
{
    struct recording *recording = converter->recording;
    struct given_frame kept = *frame;
    if (frame->function)
        kept.function = names_add(&recording->history.names, frame->function);
    if (frame->file)
        kept.file = names_add(&recording->history.names, frame->file);
    struct frame_key key = {kept.offset,
                            kept.function_offset,
                            kept.function,
                            kept.file,
                            kept.object,
                            kept.line,
                            kept.is_return_address,
                            kept.is_inlined,
                            kept.is_unnamed,
                            kept.is_loaded_address};
    uint32_t id = table_intern(&converter->frames, &key, sizeof key);
    if (id == recording->given_frames.count)
        vec_push(&recording->given_frames, kept);
    return id;
}

uint32_t converter_object_at(struct converter *converter, uint64_t address, bool is_absolute)
{
    static const struct object kernel = {.path = PERF_KERNEL_NAME, .kind = OBJECT_KERNEL};
    static const struct object program = {.path = "[unknown]", .kind = OBJECT_FIRMWARE};
    bool is_kernel = address >> 48 == 0xffff;
    if (!is_kernel && !is_absolute)
        return NO_ID;
    return history_add_object(&converter->recording->history, is_kernel ? &kernel : &program);
}

static void keep(struct converter *converter, const void *bytes, size_t size)
{
    out_bytes(&converter->spool, bytes, size);
    converter->size += size;
}

void converter_add(struct converter *converter, const struct sample *sample)
{
    bool has_task_in_chain = converter->recording->first_names == FIRST_NAMES_TASKS;
    converter->has_too_deep_stack |= sample->chain_length - has_task_in_chain > MAX_CHAIN_LENGTH;
    if (!converter->slice_offsets.count ||
        converter->size - *vec_last(&converter->slice_offsets) >= SLICE_BYTES)
        vec_push(&converter->slice_offsets, converter->size);
    struct kept kept = {
        .time = sample->time,
        .period = sample->period,
        .merged = sample->merged,
        .ip = sample->ip,
        .event = sample->event,
        .fields = sample->fields,
        .pid = sample->pid,
        .tid = sample->tid,
        .cpu = sample->cpu,
        .section = sample->section,
        .chain_length = sample->chain_length,
        .payload_size = (uint32_t)sample->payload.size,
        .mode = (uint16_t)sample->mode,
        .stack_end = (uint16_t)sample->stack_end,
        .is_given = sample->chain_length && sample->chain[0] == CHAIN_GIVEN,
    };
    keep(converter, &kept, sizeof kept);
    if (!kept.is_given)
        keep(converter, sample->chain, sample->chain_length * sizeof *sample->chain);
    for (uint32_t i = 1; kept.is_given && i < sample->chain_length; i++)
        keep(converter, &(uint32_t){(uint32_t)sample->chain[i]}, sizeof(uint32_t));
    keep(converter, sample->payload.data, kept.payload_size);
}

struct error *converted_open(struct recording *recording, converter_parser *parse)
{
    struct converter *converter = mem_new(struct converter);
    recording->reader_state = converter;
    converter->recording = recording;
    recording->has_unknown_losses = true;
    TRY(spool_open(&converter->spool));
    TRY(parse(converter, recording));
    if (converter->has_too_deep_stack)
        return error_new("a stack has %d frames or more, which is past the limit",
                         MAX_CHAIN_LENGTH);
    table_free(&converter->frames);
    recording->slice_count = converter->slice_offsets.count;
    vec_push(&converter->slice_offsets, converter->size);
    input_close(&recording->input);
    return spool_to_input(&converter->spool, &recording->input);
}

void converted_close(void *reader_state)
{
    struct converter *converter = reader_state;
    out_abandon(&converter->spool);
    vec_free(&converter->slice_offsets);
    table_free(&converter->frames);
    free(converter);
}

/* Returns the chain's new length. */
static uint32_t drop_inlined(const struct recording *recording, uint64_t *chain, uint32_t length)
{
    uint32_t kept = 1;
    for (uint32_t i = 1; i < length; i++) {
        if (i + 1 == length || !recording->given_frames.items[chain[i]].is_inlined)
            chain[kept++] = chain[i];
    }
    return kept;
}

struct error *converted_read_slice(const struct recording *recording, size_t slice,
                                   struct sink *sink)
{
    const struct converter *converter = recording->reader_state;
    size_t start = converter->slice_offsets.items[slice];
    size_t size = converter->slice_offsets.items[slice + 1] - start;
    struct cursor cursor = cursor_over(recording->input.data + start, size, HOST_IS_BIG_ENDIAN);
    address_list chain = {0};
    for (const uint8_t *next; (next = cursor_take(&cursor, sizeof(struct kept)));) {
        struct kept kept;
        memcpy(&kept, next, sizeof kept);
        vec_reserve(&chain, kept.chain_length + 1U);
        chain.items[0] = CHAIN_GIVEN;
        for (uint32_t i = kept.is_given; i < kept.chain_length; i++)
            chain.items[i] = cursor_word(&cursor, kept.is_given ? 4 : 8);
        if (kept.is_given && sink->ignores_inlines)
            kept.chain_length = drop_inlined(recording, chain.items, kept.chain_length);
        struct sample sample = {
            .event = kept.event,
            .fields = kept.fields,
            .pid = kept.pid,
            .tid = kept.tid,
            .cpu = kept.cpu,
            .section = kept.section,
            .time = kept.time,
            .period = kept.period,
            .merged = kept.merged,
            .mode = kept.mode,
            .ip = kept.ip,
            .chain = chain.items,
            .chain_length = kept.chain_length,
            .stack_end = kept.stack_end,
            .payload = {cursor_take(&cursor, kept.payload_size), kept.payload_size},
            .branch_hardware_index = UINT64_MAX,
        };
        sink->sample(sink, &sample);
    }
    vec_free(&chain);
    input_release(recording->input, start, size);
    return NULL;
}
