#include "read/swo/tpiu.h"

/* In the order of arrival. The first comes between frames, and the second anywhere. */
#define FULL_SYNC 0xFFFFFF7FU
#define HALF_SYNC 0xFF7FU

struct tpiu_deframer tpiu_begin(unsigned offset)
{
    return (struct tpiu_deframer){.count = (uint8_t)offset, .source = TPIU_UNKNOWN_SOURCE};
}

/*
 * An even byte names a new source if its lowest bit is set, and is data otherwise. The last byte
 * has a bit for each: whether the next byte is still the old source's, or the data's lowest bit.
 */
static size_t unpack(struct tpiu_deframer *deframer, struct tpiu_byte *trace)
{
    const uint8_t *frame = deframer->frame;
    size_t count = 0;
    for (unsigned at = 0; at < TPIU_FRAME_SIZE; at += 2) {
        bool extra = frame[TPIU_FRAME_SIZE - 1] >> at / 2 & 1;
        uint8_t source_of_next = deframer->source;
        if (frame[at] & 1) {
            deframer->source = frame[at] >> 1;
            source_of_next = extra ? source_of_next : deframer->source;
        } else {
            trace[count++] = (struct tpiu_byte){deframer->source, frame[at] | extra};
        }
        if (at + 2 < TPIU_FRAME_SIZE)
            trace[count++] = (struct tpiu_byte){source_of_next, frame[at + 1]};
    }
    return count;
}

size_t tpiu_add(struct tpiu_deframer *deframer, uint8_t byte,
                struct tpiu_byte trace[TPIU_FRAME_SIZE])
{
    deframer->recent = deframer->recent << 8 | byte;
    deframer->frame[deframer->count++] = byte;
    deframer->has_slipped = deframer->recent == FULL_SYNC &&
                            deframer->count != sizeof deframer->recent &&
                            deframer->source != TPIU_UNKNOWN_SOURCE;
    if (deframer->recent == FULL_SYNC)
        deframer->count = 0;
    else if ((uint16_t)deframer->recent == HALF_SYNC && deframer->count % 2 == 0)
        deframer->count -= 2;
    if (deframer->count < TPIU_FRAME_SIZE)
        return 0;
    deframer->count = 0;
    return unpack(deframer, trace);
}
