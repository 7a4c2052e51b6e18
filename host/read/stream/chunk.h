/* The unit of the bareperf stream: see docs/stream-format.md. */
#ifndef BAREPERF_READ_STREAM_CHUNK_H
#define BAREPERF_READ_STREAM_CHUNK_H

#include "bareperf_stream.h"
#include "base/cursor.h"
#include "base/out.h"

#define CHUNK_HEADER_SIZE sizeof(struct bareperf_chunk_header)

struct chunk {
    struct bytes bytes; /* from the marker to the CRC */
    struct bareperf_chunk_header header;
    struct cursor records;
};

enum chunk_verdict {
    CHUNK_NONE,
    CHUNK_SHORT, /* it may be a chunk, but the bytes end too soon to tell */
    CHUNK_DAMAGED,
    CHUNK_WHOLE,
};

/* Judges what starts at the first byte. `chunk` holds a whole one. */
enum chunk_verdict chunk_check(struct bytes bytes, struct chunk *chunk);
/* Takes the next of a series of chunks that chunk_check() has passed. False at the end. */
bool chunk_take(struct cursor *series, struct chunk *chunk);
/* Whether the bytes start with a header that makes sense. There need be no CRC. */
bool chunk_read_header(struct bytes bytes, struct bareperf_chunk_header *header);
/* Writes a whole chunk. `records` holds what the header's length promises. */
void chunk_write(struct out *out, const struct bareperf_chunk_header *header,
                 const uint8_t *records);

static inline uint32_t chunk_version(const struct chunk *chunk)
{
    return chunk->header.marker_and_version >> 24;
}

#endif
