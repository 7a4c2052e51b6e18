#include "record/board/halt_delays.h"

#include "read/stream/decoder.h"

enum {
    /* A halt may come in the middle of a sample, which is then stored first. */
    SUSPECTS_OF_A_HALT = 2
};

void halt_delays_note(struct halt_delays *delays, const struct bareperf_chunk_header *open)
{
    struct halt_place place = {open->sequence, open->length};
    const struct halt_place *last = delays->places.count ? vec_last(&delays->places) : NULL;
    if (last && last->sequence == place.sequence && last->length == place.length)
        return;
    if (last && last->sequence > place.sequence)
        delays->places.count = 0; /* the target has rebooted */
    vec_push(&delays->places, place);
}

/* `records` starts at the short records that come before a sample. */
static void pad_over_delay(struct cursor records, uint8_t *bytes)
{
    while (cursor_left(&records)) {
        size_t start = records.offset;
        uint8_t tag = cursor_u8(&records);
        if (tag >= BAREPERF_TAG_FIRST_SIZED)
            return;
        if (tag >= BAREPERF_TAG_FIRST_VARINT)
            cursor_uleb128(&records);
        if (tag == BAREPERF_TAG_LATE)
            memset(bytes + start, BAREPERF_TAG_PAD, records.offset - start);
    }
}

static bool is_before(struct halt_place place, uint32_t sequence, size_t end)
{
    return place.sequence != sequence ? place.sequence < sequence : place.length < end;
}

bool halt_delays_erase(struct halt_delays *delays, const struct bareperf_chunk_header *header,
                       uint8_t *slot)
{
    uint8_t *bytes = slot + CHUNK_HEADER_SIZE;
    struct chunk chunk = {.records = cursor_over(bytes, header->length - CHUNK_HEADER_SIZE, false)};
    struct decoder *decoder = mem_new(struct decoder);
    decoder_start(decoder, &chunk);
    bool has_erased = false;
    size_t passed = 0;
    for (struct cursor before = chunk.records; decoder_next(decoder); before = decoder->records) {
        size_t end = CHUNK_HEADER_SIZE + decoder->records.offset;
        for (; passed < delays->places.count &&
               is_before(delays->places.items[passed], header->sequence, end);
             passed++)
            memset(delays->suspects, SUSPECTS_OF_A_HALT, sizeof delays->suspects);
        uint8_t *suspects = &delays->suspects[decoder->event % COUNT_OF(delays->suspects)];
        if (decoder->tag != BAREPERF_TAG_SAMPLE || !*suspects)
            continue;
        --*suspects;
        if (decoder->prefixes.late) {
            pad_over_delay(before, bytes);
            *suspects = 0;
            has_erased = true;
        }
    }
    free(decoder);
    vec_keep(place, &delays->places, place >= delays->places.items + passed);
    return has_erased;
}

void halt_delays_free(struct halt_delays *delays)
{
    vec_free(&delays->places);
}
