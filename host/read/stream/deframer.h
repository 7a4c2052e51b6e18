/* Finds whole chunks, in binary or in text framing, among whatever else a link carries. */
#ifndef BAREPERF_READ_STREAM_DEFRAMER_H
#define BAREPERF_READ_STREAM_DEFRAMER_H

#include "read/stream/chunk.h"
#include "read/text/console_data.h"

/* Embed this in a struct of your own, set `found`, and leave the rest zero. */
struct deframer {
    /* The chunk is of this version, and lasts for the call. */
    void (*found)(struct deframer *deframer, const struct chunk *chunk);

    uint64_t whole, damaged; /* chunks */
    uint32_t other_version;  /* of a whole chunk that was passed over, or 0 */

    byte_list binary, decoded; /* what may be the start of a chunk, in each framing */
    VEC(char) line;
};

/* The bytes may come in pieces of any size. */
void deframer_feed(struct deframer *deframer, struct bytes bytes);
/* No more bytes will come. Frees all but the counts. */
void deframer_finish(struct deframer *deframer);

#endif
