/*
 * On silicon a sampling timer runs on while a debugger halts the core, so the first sample after
 * each halt comes late. Left in the stream, that would pass for time with interrupts masked.
 */
#ifndef BAREPERF_RECORD_BOARD_HALT_DELAYS_H
#define BAREPERF_RECORD_BOARD_HALT_DELAYS_H

#include "base/vec.h"
#include "read/stream/chunk.h"

/* How far a core had written when it was halted. */
struct halt_place {
    uint32_t sequence, length;
};

/* For one core. All zeros to begin with. */
struct halt_delays {
    VEC(struct halt_place) places; /* that no chunk has reached yet */
    /* By event: how many of its next samples may be the one that the last halt held up. */
    uint8_t suspects[32];
};

/* `open` is the header of the chunk that the core is writing. */
void halt_delays_note(struct halt_delays *delays, const struct bareperf_chunk_header *open);
/*
 * Takes the core's chunks in order, as they lie in their slots. Pads over the delays that halts
 * explain, and returns whether there were any.
 */
bool halt_delays_erase(struct halt_delays *delays, const struct bareperf_chunk_header *header,
                       uint8_t *slot);
void halt_delays_free(struct halt_delays *delays);

#endif
