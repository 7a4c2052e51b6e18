/* The target's buffer as it lies in memory, for RAM dumps and debuggers. */
#ifndef BAREPERF_READ_STREAM_RINGS_H
#define BAREPERF_READ_STREAM_RINGS_H

#include "read/stream/chunk.h"

#define RINGS_HEADER_SIZE sizeof(struct bareperf_rings_header)
#define RINGS_MAX_CPUS 256U

struct rings {
    struct bareperf_rings_header header;
    struct bareperf_ring_state states[RINGS_MAX_CPUS]; /* a tail is without its claim */
    bool is_claimed[RINGS_MAX_CPUS];
};

/* Whether the bytes start with a header that makes sense. Fills in rings->header. */
bool rings_read_header(struct bytes memory, struct rings *rings);
/* Likewise for the states. `memory` starts at the header. */
bool rings_read_states(struct bytes memory, struct rings *rings);

/* Offsets from the header. That of the state after the last is the size of header and states. */
size_t rings_state_offset(uint32_t cpu);
uint64_t rings_slot_offset(const struct rings *rings, uint32_t cpu, uint32_t position);
uint32_t rings_next_position(const struct rings *rings, uint32_t position);

/* Writes the chunk in the slot at that position. False if the slot holds none. */
bool rings_write_chunk(const struct rings *rings, uint32_t cpu, uint32_t position,
                       struct bytes slot, struct out *chunks);

/* The part of a dump from its newest buffer on; of size 0 if it holds none. */
struct bytes rings_find(struct bytes dump);
/* Writes the unread chunks of what rings_find() gave. Returns how many were cut off or damaged. */
uint64_t rings_write_chunks(struct bytes memory, struct out *chunks);

#endif
