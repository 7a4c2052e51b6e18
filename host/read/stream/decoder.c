#include "read/stream/decoder.h"

#include "read/stream/marks.h"

uint32_t field_u32(struct cursor *body)
{
    return (uint32_t)cursor_uleb128(body);
}

uint64_t field_pair(struct cursor *body)
{
    uint64_t low = field_u32(body);
    return (uint64_t)field_u32(body) << 32 | low;
}

struct bytes field_text(struct cursor *body)
{
    struct cursor text = cursor_part(body, cursor_uleb128(body));
    return (struct bytes){text.data, text.size};
}

uint64_t field_signed(struct cursor *body)
{
    uint64_t folded = cursor_uleb128(body);
    return (folded >> 1) ^ (0 - (folded & 1));
}

void decoder_start(struct decoder *decoder, const struct chunk *chunk)
{
    decoder->records = chunk->records;
    decoder->is_malformed = false;
    decoder->word_mask = 0; /* until a CONTEXT */
}

static bool has_lanes(const struct decoder *decoder)
{
    return decoder->context.flags & BAREPERF_CONTEXT_LANES;
}

static bool read_context(struct decoder *decoder)
{
    struct cursor *body = &decoder->body;
    struct stream_context *context = &decoder->context;
    context->flags = field_u32(body);
    context->fields = field_u32(body);
    context->shift = field_u32(body);
    context->cache_bits = field_u32(body);
    context->run = field_u32(body);
    context->section = field_u32(body);
    decoder->now = decoder->time = field_pair(body);
    context->time_shift = has_lanes(decoder) ? field_u32(body) : 0;
    if (has_lanes(decoder) &&
        (context->flags & BAREPERF_CONTEXT_SLICES || context->time_shift > 31))
        return false;
    if (body->overran || context->shift > 2 || context->cache_bits < 1 ||
        context->cache_bits > BAREPERF_STREAM_MAX_CACHE_BITS)
        return false;
    if (context->fields & BAREPERF_FIELD_STACK)
        context->fields |= BAREPERF_FIELD_IP;
    if (context->flags & BAREPERF_CONTEXT_MARKS)
        context->flags |= BAREPERF_CONTEXT_TIMELINE;

    decoder->word_mask = context->flags & BAREPERF_CONTEXT_WIDE ? UINT64_MAX : UINT32_MAX;
    decoder->step = decoder->code = 0;
    decoder->event = decoder->task = decoder->process = decoder->irq = decoder->depth = 0;
    decoder->lanes_in_use = 0;
    decoder->marks = (struct timeline_state){0};
    decoder->is_cut = false;
    decoder->cut_cause = 0;
    decoder->prefixes = (struct sample_prefixes){0};
    memset(decoder->cache, 0, sizeof decoder->cache[0] << context->cache_bits);
    return true;
}

static uint64_t code_address(const struct decoder *decoder)
{
    return (decoder->code << decoder->context.shift) & decoder->word_mask;
}

static uint32_t slot_of(const struct decoder *decoder, uint64_t key)
{
    return bareperf_cache_slot((uint32_t)key, decoder->context.cache_bits);
}

static bool read_chain_entry(struct decoder *decoder, uint8_t first, struct stack_entry *entry)
{
    if (first < 0x80) {
        decoder->code = decoder->cache[first].value;
    } else {
        decoder->records.offset--;
        decoder->code = (decoder->code + field_signed(&decoder->records)) & decoder->word_mask;
        decoder->cache[slot_of(decoder, decoder->code)].value = decoder->code;
    }
    entry->value = code_address(decoder);
    return true;
}

static bool read_slice_entry(struct decoder *decoder, uint8_t first, struct stack_entry *entry)
{
    bool is_cached = first < 0x80;
    uint64_t gap = is_cached ? decoder->cache[first].gap : first & BAREPERF_SLICE_LONG_GAP;
    if (!is_cached && gap == BAREPERF_SLICE_LONG_GAP)
        gap = field_signed(&decoder->records);
    uint64_t above = entry == decoder->stack ? 0 : entry[-1].place;
    entry->place = (above - gap * decoder_word_size(decoder)) & decoder->word_mask;
    if (is_cached) {
        entry->value = decoder->cache[first].value;
        return true;
    }

    const uint64_t bases[] = {
        [BAREPERF_SLICE_BASE_CODE] = code_address(decoder),
        [BAREPERF_SLICE_BASE_PLACE] = entry->place,
        [BAREPERF_SLICE_BASE_ZERO] = 0,
    };
    unsigned base = first >> 5 & 3;
    if (base >= COUNT_OF(bases))
        return false;
    entry->value = (bases[base] + field_signed(&decoder->records)) & decoder->word_mask;
    if (base == BAREPERF_SLICE_BASE_CODE)
        decoder->code = entry->value >> decoder->context.shift;
    uint32_t slot = slot_of(decoder, entry->value + gap);
    decoder->cache[slot].gap = gap;
    decoder->cache[slot].value = entry->value;
    return true;
}

static bool pop(struct decoder *decoder, uint64_t count)
{
    if (count > decoder->depth)
        return false;
    decoder->depth -= (uint32_t)count;
    return true;
}

static bool push(struct decoder *decoder, uint64_t count)
{
    if (count > BAREPERF_STREAM_MAX_ENTRIES - decoder->depth)
        return false;
    bool is_slice = decoder->context.flags & BAREPERF_CONTEXT_SLICES;
    while (count--) {
        uint8_t first = cursor_u8(&decoder->records);
        if (decoder->records.overran || (first < 0x80 && first >> decoder->context.cache_bits))
            return false;
        struct stack_entry *entry = &decoder->stack[decoder->depth++];
        if (!(is_slice ? read_slice_entry : read_chain_entry)(decoder, first, entry))
            return false;
    }
    return true;
}

static void read_ip(struct decoder *decoder)
{
    if (decoder->context.fields & BAREPERF_FIELD_IP)
        decoder->code = (decoder->code + field_signed(&decoder->records)) & decoder->word_mask;
    decoder->ip = code_address(decoder);
}

static bool read_lane_sample(struct decoder *decoder, unsigned number)
{
    struct stream_lane *lane = &decoder->lanes[number / BAREPERF_LANE_TAGS];
    unsigned bit = 1U << number / BAREPERF_LANE_TAGS;
    if (decoder->prefixes.is_new_lane) {
        decoder->lanes_in_use |= bit;
        lane->task = decoder->task;
        lane->code = lane->depth = 0;
    }
    uint64_t popped =
        decoder->prefixes.pop + number % BAREPERF_LANE_TAGS / (BAREPERF_LANE_MAX_PUSH + 1);
    if (!(decoder->lanes_in_use & bit) || popped > lane->depth)
        return false;

    uint32_t kept = decoder->depth = lane->depth - (uint32_t)popped;
    for (uint32_t i = 0; i < kept; i++)
        decoder->stack[i].value = lane->chain[i];
    decoder->task = lane->task;
    decoder->code = popped ? lane->chain[kept] >> decoder->context.shift : lane->code;
    if (!push(decoder, decoder->prefixes.push + number % (BAREPERF_LANE_MAX_PUSH + 1)))
        return false;
    read_ip(decoder);
    for (uint32_t i = kept; i < decoder->depth; i++)
        lane->chain[i] = decoder->stack[i].value;
    lane->depth = decoder->depth;
    lane->code = decoder->code;
    return true;
}

static bool read_sample(struct decoder *decoder, uint8_t tag)
{
    unsigned number = (unsigned)tag - BAREPERF_TAG_SAMPLE;
    uint32_t fields = decoder->context.fields;
    if (fields & BAREPERF_FIELD_TIME) {
        decoder->step += field_signed(&decoder->records);
        decoder->time += decoder->step << decoder->context.time_shift;
        /* Its low bits may have been left out, but it came after the timeline's last record. */
        decoder->now = MAX(decoder->time, decoder->marks.mark);
    }
    if (fields & BAREPERF_FIELD_STACK) {
        if (has_lanes(decoder))
            return read_lane_sample(decoder, number);
        if (!pop(decoder, number >> 4) || !push(decoder, decoder->prefixes.push + (number & 15U)))
            return false;
    }
    read_ip(decoder);
    return true;
}

static bool is_timed(uint8_t tag)
{
    return (tag >= BAREPERF_TAG_SWITCH && tag <= BAREPERF_TAG_STOP) ||
           (tag >= BAREPERF_TAG_RUN && tag <= BAREPERF_TAG_TASK_END);
}

/* A record with no operand, or with one. */
static bool read_short_record(struct decoder *decoder, uint8_t tag)
{
    struct sample_prefixes *prefixes = &decoder->prefixes;
    uint64_t operand = tag >= BAREPERF_TAG_FIRST_VARINT ? cursor_uleb128(&decoder->records) : 0;
    switch (tag) {
    case BAREPERF_TAG_CUT:
    case BAREPERF_TAG_WHOLE:
        decoder->is_cut = tag == BAREPERF_TAG_CUT;
        decoder->cut_cause = 0;
        break;
    case BAREPERF_TAG_CUT_CAUSE:
        decoder->cut_cause = (uint32_t)operand;
        break;
    case BAREPERF_TAG_FAULT:
        prefixes->is_fault = true;
        break;
    case BAREPERF_TAG_USE_EVENT:
        decoder->event = (uint32_t)operand;
        break;
    case BAREPERF_TAG_USE_TASK:
        decoder->task = (uint32_t)operand;
        break;
    case BAREPERF_TAG_USE_PROCESS:
        decoder->process = (uint32_t)operand;
        break;
    case BAREPERF_TAG_USE_IRQ:
        decoder->irq = (uint32_t)operand;
        break;
    case BAREPERF_TAG_POP:
        if (!has_lanes(decoder))
            return pop(decoder, operand);
        prefixes->pop += operand;
        return operand <= BAREPERF_STREAM_MAX_ENTRIES;
    case BAREPERF_TAG_NEW_LANE:
        prefixes->is_new_lane = true;
        break;
    case BAREPERF_TAG_LINK:
        prefixes->has_link = true;
        break;
    case BAREPERF_TAG_PUSH:
        prefixes->push += operand;
        return operand <= BAREPERF_STREAM_MAX_ENTRIES;
    case BAREPERF_TAG_VALUE:
        prefixes->value = operand;
        break;
    case BAREPERF_TAG_LATE:
        prefixes->late = operand;
        break;
    case BAREPERF_TAG_FP:
        prefixes->has_frame_offset = true;
        prefixes->frame_offset = operand;
        break;
    case BAREPERF_TAG_OUTER_SP:
        prefixes->has_outer_sp = true;
        prefixes->outer_sp = operand & decoder->word_mask;
        break;
    case BAREPERF_TAG_SWITCH:
    case BAREPERF_TAG_IRQ_ENTER:
    case BAREPERF_TAG_IRQ_EXIT:
    case BAREPERF_TAG_STOP:
        decoder->now = decoder->time += operand;
        decoder->timeline.subject = tag == BAREPERF_TAG_SWITCH ? decoder->task : decoder->irq - 1;
        break;
    default:
        return marks_read_operand(decoder, tag, operand);
    }
    return true;
}

static bool read_record(struct decoder *decoder, uint8_t tag)
{
    if (!decoder->word_mask && tag != BAREPERF_TAG_CONTEXT)
        return tag == BAREPERF_TAG_PAD;
    if (tag >= BAREPERF_TAG_SAMPLE)
        return read_sample(decoder, tag);
    if (tag < BAREPERF_TAG_FIRST_SIZED)
        return read_short_record(decoder, tag);
    decoder->body = cursor_part(&decoder->records, cursor_u8(&decoder->records));
    return tag == BAREPERF_TAG_CONTEXT ? read_context(decoder) : marks_read_body(decoder, tag);
}

bool decoder_next(struct decoder *decoder)
{
    if (decoder->word_mask && decoder->tag == BAREPERF_TAG_SAMPLE)
        decoder->prefixes = (struct sample_prefixes){0};
    while (!decoder->is_malformed && cursor_left(&decoder->records)) {
        uint8_t tag = cursor_u8(&decoder->records);
        decoder->tag = (enum bareperf_stream_tag)MIN(tag, BAREPERF_TAG_SAMPLE);
        decoder->is_malformed = !read_record(decoder, tag) || decoder->records.overran;
        if (!decoder->is_malformed && (tag >= BAREPERF_TAG_FIRST_SIZED || is_timed(tag)))
            return true;
    }
    return false;
}
