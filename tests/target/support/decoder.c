#include "decoder.h"

#include <string.h>

struct decoder {
    const uint8_t *at;
    const uint8_t *end;
    bool bad;
    bool has_context;
    unsigned version;
    uint64_t mask; /* of a word */
    uint64_t shift, cache_bits, step, code, extra_push;
    uint64_t cached_values[128];
    uint64_t cached_gaps[128];
    bool new_lane;
    uint64_t time_shift, extra_pop;
    struct lane {
        bool in_use;
        uint64_t task, code;
        unsigned depth;
        uint64_t values[DECODER_ENTRIES];
    } lanes[4];
    bool has_timeline;
    uint64_t upper_subject, last_handler, last_span;
    uint32_t named_spans;
    char span_names[16][41];
    struct decoded now;
};

uint32_t decoder_crc(const uint8_t *bytes, size_t size)
{
    uint32_t crc = 0xFFFFFFFF;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        }
    }
    return ~crc;
}

static uint32_t little_endian(const uint8_t *bytes, int size)
{
    uint32_t value = 0;
    while (size-- > 0) {
        value = value << 8 | bytes[size];
    }
    return value;
}

static unsigned take_byte(struct decoder *d)
{
    d->bad |= d->at >= d->end;
    return d->bad ? 0 : *d->at++;
}

static uint64_t take_varint(struct decoder *d)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 70; shift += 7) {
        unsigned byte = take_byte(d);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    d->bad = true;
    return 0;
}

static uint64_t take_signed(struct decoder *d)
{
    uint64_t value = take_varint(d);
    return value >> 1 ^ (0 - (value & 1));
}

static unsigned slot_of(const struct decoder *d, uint64_t key)
{
    return (uint32_t)((uint32_t)key * 0x9E3779B1U) >> (32 - d->cache_bits);
}

static uint64_t code_address(const struct decoder *d)
{
    return d->code << d->shift & d->mask;
}

static void take_chain_entry(struct decoder *d)
{
    if (d->at < d->end && *d->at < 0x80) {
        d->code = d->cached_values[take_byte(d)];
    } else {
        d->code = (d->code + take_signed(d)) & d->mask;
        d->cached_values[slot_of(d, d->code)] = d->code;
    }
    d->now.values[d->now.depth++] = code_address(d);
}

static void take_slice_entry(struct decoder *d)
{
    unsigned byte = take_byte(d);
    uint64_t gap = byte < 0x80 ? d->cached_gaps[byte] : byte & 31;
    if (byte >= 0x80 && gap == 31) {
        gap = take_signed(d);
    }
    uint64_t above = d->now.depth != 0 ? d->now.places[d->now.depth - 1] : 0;
    uint64_t place = (above - gap * (d->mask > UINT32_MAX ? 8 : 4)) & d->mask;
    uint64_t value = d->cached_values[byte & 0x7F];

    if (byte >= 0x80) {
        uint64_t bases[] = {code_address(d), place, 0, 0};
        unsigned base = byte >> 5 & 3;
        d->bad |= base == 3;
        value = (bases[base] + take_signed(d)) & d->mask;
        d->code = base == 0 ? value >> d->shift : d->code;
        d->cached_gaps[slot_of(d, value + gap)] = gap;
        d->cached_values[slot_of(d, value + gap)] = value;
    }
    d->now.places[d->now.depth] = place;
    d->now.values[d->now.depth++] = value;
}

static void pop_entries(struct decoder *d, uint64_t count)
{
    d->bad |= count > d->now.depth;
    d->now.depth -= d->bad ? 0 : (unsigned)count;
}

static bool has_lanes(const struct decoder *d)
{
    return (d->now.flags & 32) != 0;
}

static void enter_lane(struct decoder *d, struct lane *lane, uint64_t pop)
{
    if (d->new_lane) {
        *lane = (struct lane){.in_use = true, .task = d->now.task};
    }
    d->bad |= !lane->in_use;
    d->now.task = lane->task;
    d->now.depth = lane->depth;
    memcpy(d->now.values, lane->values, sizeof lane->values);
    pop_entries(d, pop);
    d->code = pop != 0 ? lane->values[d->now.depth] >> d->shift : lane->code;
}

static void take_sample(struct decoder *d, unsigned tag)
{
    struct lane *lane = has_lanes(d) && d->now.fields & 0x40 ? &d->lanes[(tag - 0x40) / 48] : NULL;
    uint64_t push = (lane != NULL ? tag % 8 : tag % 16) + d->extra_push;

    if (d->now.fields & 0x10) {
        d->step += take_signed(d);
        d->now.time += d->step << d->time_shift;
    }
    if (d->now.fields & 0x40) {
        if (lane != NULL) {
            enter_lane(d, lane, d->extra_pop + (tag - 0x40) % 48 / 8);
        } else {
            pop_entries(d, (tag >> 4) - 4);
        }
        d->bad |= push > DECODER_ENTRIES - d->now.depth;
        for (; push > 0 && !d->bad; push--) {
            (d->now.flags & 2 ? take_slice_entry : take_chain_entry)(d);
        }
    }
    if (d->now.fields & 0x20) {
        d->code = (d->code + take_signed(d)) & d->mask;
        d->now.ip = code_address(d);
    }
    if (lane != NULL) {
        lane->code = d->code;
        lane->depth = d->now.depth;
        memcpy(lane->values, d->now.values, sizeof lane->values);
    }
}

static void apply_context(struct decoder *d)
{
    struct decoded *now = &d->now;

    now->flags = now->numbers[0];
    now->fields = now->numbers[1];
    d->shift = now->numbers[2];
    d->cache_bits = now->numbers[3];
    now->run = now->numbers[4];
    now->section = now->numbers[5];
    now->time = now->numbers[6] | now->numbers[7] << 32;
    d->mask = now->flags & 4 ? UINT64_MAX : UINT32_MAX;
    d->bad |= d->shift > 2 || d->cache_bits < 1 || d->cache_bits > 7;
    d->has_context = true;
    d->has_timeline = false;
    memset(d->lanes, 0, sizeof d->lanes);
    d->step = d->code = now->event = now->task = now->process = now->irq = 0;
    now->depth = 0;
    now->cut = false;
    memset(d->cached_values, 0, sizeof d->cached_values);
    memset(d->cached_gaps, 0, sizeof d->cached_gaps);
}

static void apply_timeline_body(struct decoder *d, unsigned tag)
{
    struct decoded *now = &d->now;

    if (tag == 0x31) {
        d->has_timeline = true;
        d->last_handler = d->last_span = d->named_spans = 0;
        now->mark = now->numbers[0] | now->numbers[1] << 32;
    } else if (tag == 0x32) {
        d->bad |= now->numbers[0] >= 16 || strlen(now->text) >= sizeof d->span_names[0];
        d->named_spans |= 1U << now->numbers[0] % 16;
        memcpy(d->span_names[now->numbers[0] % 16], now->text, sizeof d->span_names[0]);
    } else if (tag >= 0x35) {
        now->mark += now->numbers[0];
    }
    d->bad |= !d->has_timeline;
}

static void take_moment(struct decoder *d, unsigned tag, uint64_t operand)
{
    struct decoded *now = &d->now;
    bool is_span = tag >= 0x1E && tag <= 0x21;
    uint64_t *last = is_span ? &d->last_span : tag >= 0x1A && tag <= 0x1D ? &d->last_handler : NULL;
    bool is_same = last != NULL && tag % 2 == 1;

    now->subject = is_same ? *last : d->upper_subject << 7 | (operand & 0x7F);
    now->mark += is_same ? operand : operand >> 7;
    now->tag = tag - is_same;
    d->upper_subject = 0;
    d->bad |= !d->has_timeline || tag > 0x22;
    if (last != NULL) {
        *last = now->subject;
    }
    if (is_span) {
        d->bad |= now->subject >= 16 || (d->named_spans >> now->subject & 1) == 0;
        memcpy(now->text, d->span_names[now->subject % 16], sizeof d->span_names[0]);
    }
}

static void take_sized(struct decoder *d, unsigned tag)
{
    static const struct {
        int numbers;
        bool text;
    } shapes[] = {{8, false}, {4, true},  {6, true},  {2, true},  {4, true}, {3, false},
                  {4, false}, {5, false}, {7, false}, {3, false}, {1, true}, {1, true},
                  {2, false}, {4, false}, {3, false}, {4, false}, {3, true}};
    const uint8_t *chunk_end = d->end;
    unsigned length = take_byte(d);

    if (tag > 0x38 || length > (size_t)(d->end - d->at)) {
        d->bad = true;
        return;
    }
    d->end = d->at + length;
    for (int i = 0; i < shapes[tag - 0x28].numbers; i++) {
        d->now.numbers[i] = take_varint(d);
    }
    if (tag == 0x28) {
        d->time_shift = d->now.numbers[0] & 32 ? take_varint(d) : 0;
        d->bad |= (d->now.numbers[0] & 32) != 0 && d->version != 2;
    }
    memset(d->now.text, 0, sizeof d->now.text);
    uint64_t text_length = shapes[tag - 0x28].text ? take_varint(d) : 0;
    for (uint64_t i = 0; i < text_length && !d->bad; i++) {
        d->now.text[i] = (char)take_byte(d);
    }
    d->bad |= d->at != d->end;
    d->end = chunk_end;
    if (tag == 0x28) {
        apply_context(d);
    } else if (tag > 0x30) {
        apply_timeline_body(d, tag);
    }
}

static void take_operand(struct decoder *d, unsigned tag)
{
    struct decoded *now = &d->now;
    uint64_t *const targets[] = {&now->event, &now->task,     &now->process, &now->irq,
                                 NULL,        &d->extra_push, &now->value,   &now->late,
                                 &now->fp,    &now->outer_sp};
    uint64_t operand = take_varint(d);

    if (tag == 0x0C && has_lanes(d)) {
        d->extra_pop += operand;
    } else if (tag == 0x0C) {
        pop_entries(d, operand);
    } else if (tag == 0x16) {
        d->bad |= !now->cut || operand == 0;
        now->cut_cause = operand;
    } else if (tag <= 0x11) {
        *targets[tag - 0x08] = operand;
        now->has_fp |= tag == 0x10;
    } else if (tag <= 0x15) {
        now->time += operand;
    } else if (tag == 0x17) {
        d->upper_subject = operand;
    } else {
        take_moment(d, tag, operand);
    }
}

/* Returns the number of samples. */
static unsigned take_records(struct decoder *d, decoder_visit *visit, void *context)
{
    unsigned samples = 0;

    while (d->at < d->end && !d->bad) {
        unsigned tag = take_byte(d);
        d->now.tag = tag < 0x40 ? tag : 0x40;
        if (!d->has_context && tag != 0x28) {
            d->bad = true;
        } else if (tag >= 0x40) {
            take_sample(d, tag);
            samples++;
        } else if (tag >= 0x28) {
            take_sized(d, tag);
        } else if (tag >= 0x08) {
            take_operand(d, tag);
        } else {
            d->bad |= tag > 5;
            d->new_lane |= tag == 5;
            d->now.fault |= tag == 4;
            d->now.link |= tag == 1;
            d->now.cut = tag == 2 || (d->now.cut && tag != 3);
        }
        if (!d->bad && visit != NULL) {
            visit(&d->now, context);
        }
        if (tag >= 0x40) {
            d->now.link = d->now.has_fp = d->now.fault = d->new_lane = false;
            d->extra_pop = 0;
            d->extra_push = d->now.value = d->now.late = d->now.fp = d->now.outer_sp = 0;
        }
    }
    return samples;
}

/* The length of the good chunk that starts here, without its CRC; or 0. */
static size_t chunk_length(const uint8_t *bytes, size_t size)
{
    if (size < 28 || little_endian(bytes, 3) != 0x5042F5 || bytes[3] < 1 || bytes[3] > 2 ||
        bytes[6] >= DECODER_CPUS) {
        return 0;
    }
    size_t length = little_endian(bytes + 4, 2);
    bool good = length >= 24 && length <= 1020 && length + 4 <= size &&
                decoder_crc(bytes, length) == little_endian(bytes + length, 4);
    return good ? length : 0;
}

struct decoded_totals decode_stream(const uint8_t *bytes, size_t size, decoder_visit *visit,
                                    void *context)
{
    static struct decoder d;
    struct decoded_totals totals = {0};
    uint32_t stored[DECODER_CPUS] = {0};
    uint32_t lost[DECODER_CPUS][2] = {{0}};

    for (size_t at = 0; at < size;) {
        const uint8_t *chunk = bytes + at;
        size_t length = chunk_length(chunk, size - at);
        if (length == 0) {
            totals.skipped_bytes++;
            at++;
            continue;
        }
        unsigned cpu = chunk[6];
        memset(&d, 0, sizeof d);
        d.version = chunk[3];
        d.at = chunk + 24;
        d.end = chunk + length;
        d.now.cpu = cpu;
        d.now.sequence = little_endian(chunk + 8, 4);
        unsigned samples = take_records(&d, visit, context);

        totals.chunks++;
        totals.samples += samples;
        totals.malformed += d.bad;
        totals.missing += little_endian(chunk + 12, 4) - stored[cpu];
        totals.lost += little_endian(chunk + 16, 4) - lost[cpu][0];
        totals.lost_other += little_endian(chunk + 20, 4) - lost[cpu][1];
        totals.last_flags = chunk[7];
        stored[cpu] = little_endian(chunk + 12, 4) + samples;
        lost[cpu][0] = little_endian(chunk + 16, 4);
        lost[cpu][1] = little_endian(chunk + 20, 4);
        at += length + 4;
    }
    return totals;
}
