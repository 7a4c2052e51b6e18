#include "read/stream/rings.h"

#include <endian.h>

enum {
    MAX_SLOTS = 1 << 24
};

bool rings_read_header(struct bytes memory, struct rings *rings)
{
    struct cursor cursor = cursor_over(memory.data, memory.size, false);
    struct bareperf_rings_header *header = &rings->header;
    header->magic[0] = cursor_u32(&cursor);
    header->magic[1] = cursor_u32(&cursor);
    header->generation = cursor_u32(&cursor);
    header->cpus = cursor_u32(&cursor);
    header->slots = cursor_u32(&cursor);
    header->slot_size = cursor_u32(&cursor);
    header->flags = cursor_u32(&cursor);
    return !cursor.overran && header->magic[0] == BAREPERF_RINGS_MAGIC_0 &&
           header->magic[1] == BAREPERF_RINGS_MAGIC_1 && header->cpus >= 1 &&
           header->cpus <= RINGS_MAX_CPUS && header->slots >= 2 && header->slots <= MAX_SLOTS &&
           header->slot_size % 4 == 0 && header->slot_size >= CHUNK_HEADER_SIZE &&
           header->slot_size <= BAREPERF_CHUNK_MAX;
}

bool rings_read_states(struct bytes memory, struct rings *rings)
{
    struct cursor cursor = cursor_over(memory.data, memory.size, false);
    cursor_seek(&cursor, RINGS_HEADER_SIZE);
    uint32_t positions = 2 * rings->header.slots;
    for (uint32_t cpu = 0; cpu < rings->header.cpus; cpu++) {
        struct bareperf_ring_state *state = &rings->states[cpu];
        state->head = cursor_u32(&cursor);
        state->tail = cursor_u32(&cursor);
        rings->is_claimed[cpu] = state->tail & BAREPERF_TAIL_CLAIMED;
        state->tail &= ~BAREPERF_TAIL_CLAIMED;
        state->lost = cursor_u32(&cursor);
        state->lost_other = cursor_u32(&cursor);
        /* With more closed chunks than that, a slot would be read twice. */
        if (state->head >= positions || state->tail >= positions ||
            (state->head + positions - state->tail) % positions >= rings->header.slots)
            return false;
    }
    return !cursor.overran;
}

size_t rings_state_offset(uint32_t cpu)
{
    return RINGS_HEADER_SIZE + cpu * sizeof(struct bareperf_ring_state);
}

uint64_t rings_slot_offset(const struct rings *rings, uint32_t cpu, uint32_t position)
{
    const struct bareperf_rings_header *header = &rings->header;
    uint64_t slot = (uint64_t)cpu * header->slots + position % header->slots;
    return rings_state_offset(header->cpus) + slot * header->slot_size;
}

uint32_t rings_next_position(const struct rings *rings, uint32_t position)
{
    return (position + 1) % (2 * rings->header.slots);
}

bool rings_write_chunk(const struct rings *rings, uint32_t cpu, uint32_t position,
                       struct bytes slot, struct out *chunks)
{
    struct bareperf_chunk_header header;
    if (!chunk_read_header(slot, &header) || header.length > slot.size || header.cpu != cpu)
        return false;
    const struct bareperf_ring_state *state = &rings->states[cpu];
    if (position == state->head) {
        header.flags = (uint8_t)(rings->header.flags | (header.flags & BAREPERF_CHUNK_HALTED));
        header.lost = state->lost;
        header.lost_other = state->lost_other;
    }
    chunk_write(chunks, &header, slot.data + CHUNK_HEADER_SIZE);
    return true;
}

struct bytes rings_find(struct bytes dump)
{
    const uint32_t magic[] = {htole32(BAREPERF_RINGS_MAGIC_0), htole32(BAREPERF_RINGS_MAGIC_1)};
    const uint8_t *end = dump.data + dump.size;
    struct bytes newest = {0};
    uint32_t generation = 0;
    for (const uint8_t *at = dump.data; (at = memmem(at, (size_t)(end - at), magic, sizeof magic));
         at++) {
        struct bytes memory = {at, (size_t)(end - at)};
        struct rings rings;
        if (rings_read_header(memory, &rings) && rings_read_states(memory, &rings) &&
            (!newest.size || rings.header.generation > generation)) {
            newest = memory;
            generation = rings.header.generation;
        }
    }
    return newest;
}

uint64_t rings_write_chunks(struct bytes memory, struct out *chunks)
{
    struct rings rings;
    if (!rings_read_header(memory, &rings) || !rings_read_states(memory, &rings))
        return 0;
    uint64_t missing = 0;
    for (uint32_t cpu = 0; cpu < rings.header.cpus; cpu++) {
        if (rings_slot_offset(&rings, cpu, 0) >= memory.size)
            return missing + rings.header.cpus - cpu;
        const struct bareperf_ring_state *state = &rings.states[cpu];
        uint32_t slots = rings.header.slots;
        uint32_t count = (state->head + 2 * slots - state->tail) % (2 * slots) + 1;
        for (uint32_t done = 0, step; done < count; done += step) {
            uint32_t at = (state->tail + done) % (2 * slots);
            size_t offset = (size_t)MIN(rings_slot_offset(&rings, cpu, at), memory.size);
            struct bytes slot = {memory.data + offset,
                                 MIN(memory.size - offset, rings.header.slot_size)};
            /* Past the dump's end, all slots up to the ring's last are missing too. */
            step = slot.size ? 1 : MIN(slots - at % slots, count - done);
            missing += rings_write_chunk(&rings, cpu, at, slot, chunks) ? 0 : step;
        }
    }
    return missing;
}
