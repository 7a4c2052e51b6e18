#include "read/stream/marks.h"

static void advance(struct decoder *decoder, uint64_t delay)
{
    decoder->now = decoder->marks.mark += delay;
}

static uint32_t take_subject(struct decoder *decoder, uint64_t operand)
{
    uint32_t upper_bits = decoder->marks.subject_prefix << BAREPERF_SUBJECT_BITS;
    decoder->marks.subject_prefix = 0;
    advance(decoder, operand >> BAREPERF_SUBJECT_BITS);
    return upper_bits | (uint32_t)(operand & ((1U << BAREPERF_SUBJECT_BITS) - 1));
}

/* Of a pair of tags, the odd one repeats the last subject. */
static uint32_t take_or_repeat(struct decoder *decoder, uint8_t tag, uint64_t operand,
                               uint32_t *last)
{
    if (tag & 1)
        advance(decoder, operand);
    else
        *last = take_subject(decoder, operand);
    return *last;
}

bool marks_read_operand(struct decoder *decoder, uint8_t tag, uint64_t operand)
{
    struct timeline_state *marks = &decoder->marks;
    uint32_t *subject = &decoder->timeline.subject;
    switch (tag) {
    case BAREPERF_TAG_SUBJECT:
        marks->subject_prefix = (uint32_t)operand;
        break;
    case BAREPERF_TAG_RUN:
        decoder->tag = BAREPERF_TAG_SWITCH;
        __attribute__((fallthrough));
    case BAREPERF_TAG_READY:
    case BAREPERF_TAG_TASK_END:
        *subject = take_subject(decoder, operand);
        break;
    case BAREPERF_TAG_ENTER:
    case BAREPERF_TAG_ENTER_SAME:
    case BAREPERF_TAG_LEAVE:
    case BAREPERF_TAG_LEAVE_SAME:
        decoder->tag = tag < BAREPERF_TAG_LEAVE ? BAREPERF_TAG_IRQ_ENTER : BAREPERF_TAG_IRQ_EXIT;
        *subject = take_or_repeat(decoder, tag, operand, &marks->handler);
        break;
    case BAREPERF_TAG_BEGIN:
    case BAREPERF_TAG_BEGIN_SAME:
    case BAREPERF_TAG_END:
    case BAREPERF_TAG_END_SAME:
        decoder->tag = tag < BAREPERF_TAG_END ? BAREPERF_TAG_BEGIN : BAREPERF_TAG_END;
        *subject = take_or_repeat(decoder, tag, operand, &marks->span);
        return *subject < BAREPERF_STREAM_SPAN_SLOTS && marks->named_spans >> *subject & 1;
    default:
        return true;
    }
    return marks->is_open;
}

bool marks_read_body(struct decoder *decoder, uint8_t tag)
{
    struct timeline_state *marks = &decoder->marks;
    struct timeline_record *record = &decoder->timeline;
    struct cursor *body = &decoder->body;
    if (!decoder_has_timeline_record(decoder))
        return true;
    advance(decoder, tag >= BAREPERF_TAG_BLOCK ? field_u32(body) : 0);
    switch (tag) {
    case BAREPERF_TAG_TIMELINE:
        *marks = (struct timeline_state){.is_open = true};
        advance(decoder, field_pair(body));
        record->subject = field_u32(body);
        break;
    case BAREPERF_TAG_SPAN_NAME:
        record->subject = field_u32(body);
        record->text = field_text(body);
        if (record->subject >= BAREPERF_STREAM_SPAN_SLOTS)
            return false;
        marks->named_spans |= 1U << record->subject;
        break;
    case BAREPERF_TAG_OBJECT_NAME:
        record->object = cursor_uleb128(body);
        record->text = field_text(body);
        break;
    case BAREPERF_TAG_PROFILER:
        record->start = field_signed(body);
        record->length = field_u32(body);
        break;
    case BAREPERF_TAG_BLOCK:
        record->subject = field_u32(body);
        record->wait = field_u32(body);
        record->object = cursor_uleb128(body);
        break;
    case BAREPERF_TAG_HOLDER:
        record->subject = field_u32(body) - 1;
        record->object = cursor_uleb128(body);
        break;
    case BAREPERF_TAG_PRIORITY:
        record->subject = field_u32(body);
        record->urgency = (int32_t)field_signed(body);
        record->number = (int32_t)field_u32(body);
        break;
    default: /* OVERRUN */
        record->microseconds = field_u32(body);
        record->subject = field_u32(body) - 1;
        record->text = field_text(body);
    }
    return marks->is_open && !body->overran;
}
