#include "read/stream/chunk.h"

#include <endian.h>
#include <zlib.h>

#define MARKER_MASK 0xffffffU

bool chunk_read_header(struct bytes bytes, struct bareperf_chunk_header *header)
{
    struct cursor cursor = cursor_over(bytes.data, bytes.size, false);
    header->marker_and_version = cursor_u32(&cursor);
    header->length = cursor_u16(&cursor);
    header->cpu = cursor_u8(&cursor);
    header->flags = cursor_u8(&cursor);
    header->sequence = cursor_u32(&cursor);
    header->stored = cursor_u32(&cursor);
    header->lost = cursor_u32(&cursor);
    header->lost_other = cursor_u32(&cursor);
    return !cursor.overran && (header->marker_and_version & MARKER_MASK) == BAREPERF_CHUNK_MARKER &&
           header->length >= CHUNK_HEADER_SIZE &&
           header->length <= BAREPERF_CHUNK_MAX - BAREPERF_CHUNK_CRC_SIZE;
}

bool chunk_take(struct cursor *series, struct chunk *chunk)
{
    const uint8_t *start = series->data + series->offset;
    if (!chunk_read_header((struct bytes){start, cursor_left(series)}, &chunk->header))
        return false;
    size_t length = chunk->header.length;
    chunk->bytes = (struct bytes){start, length + BAREPERF_CHUNK_CRC_SIZE};
    chunk->records = cursor_over(start + CHUNK_HEADER_SIZE, length - CHUNK_HEADER_SIZE, false);
    return cursor_take(series, chunk->bytes.size) != NULL;
}

enum chunk_verdict chunk_check(struct bytes bytes, struct chunk *chunk)
{
    for (size_t i = 0; i < MIN(bytes.size, 3); i++) {
        if (bytes.data[i] != (uint8_t)(BAREPERF_CHUNK_MARKER >> 8 * i))
            return CHUNK_NONE;
    }
    if (bytes.size < CHUNK_HEADER_SIZE)
        return CHUNK_SHORT;
    struct cursor cursor = cursor_over(bytes.data, bytes.size, false);
    if (!chunk_take(&cursor, chunk))
        return cursor.overran ? CHUNK_SHORT : CHUNK_DAMAGED;
    cursor_seek(&cursor, chunk->header.length);
    return cursor_u32(&cursor) == crc32(0, bytes.data, chunk->header.length) ? CHUNK_WHOLE
                                                                             : CHUNK_DAMAGED;
}

void chunk_write(struct out *out, const struct bareperf_chunk_header *header,
                 const uint8_t *records)
{
    struct bareperf_chunk_header wire = {
        .marker_and_version = htole32(header->marker_and_version),
        .length = htole16(header->length),
        .cpu = header->cpu,
        .flags = header->flags,
        .sequence = htole32(header->sequence),
        .stored = htole32(header->stored),
        .lost = htole32(header->lost),
        .lost_other = htole32(header->lost_other),
    };
    size_t size = header->length - sizeof wire;
    uLong sum = crc32(crc32(0, (const uint8_t *)&wire, sizeof wire), records, (uInt)size);
    uint32_t wire_sum = htole32((uint32_t)sum);
    out_bytes(out, &wire, sizeof wire);
    out_bytes(out, records, size);
    out_bytes(out, &wire_sum, sizeof wire_sum);
}
