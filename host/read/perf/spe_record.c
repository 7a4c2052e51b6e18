/* The packets are those of the Arm architecture manual's "Statistical Profiling" chapter. */
#include "read/perf/spe_record.h"

#include <linux/perf_event.h>

#define LOW_56_BITS (((uint64_t)1 << 56) - 1)
#define LEVEL(name) PERF_MEM_S(LVL, name)

enum {
    HEADER_PADDING = 0x00,
    HEADER_END = 0x01,
    HEADER_TIMESTAMP = 0x71,

    ADDRESS_OF_CODE = 0,
    ADDRESS_OF_DATA = 2,
    ADDRESS_PHYSICAL = 3,
    TOTAL_LATENCY = 0,
    CLASS_LOAD_OR_STORE = 1,

    EVENT_L1_ACCESS = 1 << 2,
    EVENT_L1_REFILL = 1 << 3,
    EVENT_LLC_ACCESS = 1 << 8,
    EVENT_LLC_MISS = 1 << 9,
    EVENT_REMOTE = 1 << 10,
};

struct packets {
    struct spe_record record;
    uint64_t events, source;
    bool is_memory, is_store, is_damaged;
};

/* Arm's own server cores, and those of their kin that share the codes. */
static bool has_neoverse_sources(uint64_t midr)
{
    static const uint16_t parts[] = {0xd0c /* N1 */, 0xd40 /* V1 */, 0xd49 /* N2 */,
                                     0xd4f /* V2 */, 0xd84 /* V3 */, 0xd8e /* N3 */};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if ((midr >> 24 & 0xff) == 'A' && (midr >> 4 & 0xfff) == parts[i])
            return true;
    }
    return false;
}

static uint64_t neoverse_source(const struct packets *packets)
{
    static const uint64_t by_code[] = {
        [0x0] = LEVEL(L1) | LEVEL(HIT) | PERF_MEM_S(SNOOP, NONE),
        [0x8] = LEVEL(L2) | LEVEL(HIT) | PERF_MEM_S(SNOOP, NONE),
        [0x9] = LEVEL(L2) | LEVEL(HIT) | PERF_MEM_S(SNOOPX, PEER), /* another core */
        [0xa] = LEVEL(L3) | LEVEL(HIT) | PERF_MEM_S(SNOOPX, PEER), /* this cluster */
        [0xb] = LEVEL(L3) | LEVEL(HIT) | PERF_MEM_S(SNOOP, HIT),   /* the system's cache */
        [0xc] = LEVEL(L3) | LEVEL(HIT) | PERF_MEM_S(SNOOPX, PEER), /* another cluster */
        [0xd] = LEVEL(REM_CCE1) | PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(SNOOPX, PEER),
        [0xe] = LEVEL(LOC_RAM) | LEVEL(HIT) | PERF_MEM_S(SNOOP, NONE),
    };
    if (packets->is_store)
        return LEVEL(NA) | PERF_MEM_S(SNOOP, NA);
    return packets->source < COUNT_OF(by_code) ? by_code[packets->source] : 0;
}

static uint64_t source_by_events(uint64_t events)
{
    uint64_t source = events & EVENT_REMOTE ? PERF_MEM_S(REMOTE, REMOTE) : 0;
    if (events & (EVENT_LLC_ACCESS | EVENT_LLC_MISS))
        return source | LEVEL(L3) | (events & EVENT_LLC_MISS ? LEVEL(MISS) : LEVEL(HIT));
    if (events & (EVENT_L1_ACCESS | EVENT_L1_REFILL))
        return source | LEVEL(L1) | (events & EVENT_L1_REFILL ? LEVEL(MISS) : LEVEL(HIT));
    return source;
}

/* The top byte holds a tag or an exception level. Kernel addresses have all of it set. */
static void take_address(struct spe_record *record, unsigned index, uint64_t payload)
{
    uint64_t address = payload & LOW_56_BITS;
    uint64_t whole = address >> 55 ? address | ~LOW_56_BITS : address;
    if (index == ADDRESS_OF_CODE) {
        record->ip = whole;
        record->is_kernel = payload >> 61 & 3;
    } else if (index == ADDRESS_OF_DATA) {
        record->address = whole;
    } else if (index == ADDRESS_PHYSICAL) {
        record->physical_address = address;
    }
}

static uint64_t read_payload(struct cursor *trace, uint8_t header)
{
    uint64_t payload = 0;
    for (unsigned byte = 0; byte < 1U << (header >> 4 & 3); byte++)
        payload |= (uint64_t)cursor_u8(trace) << 8 * byte;
    return payload;
}

/* Returns whether the packet ends a record. */
static bool read_packet(struct cursor *trace, struct packets *packets)
{
    uint8_t header = cursor_u8(trace);
    if (header == HEADER_PADDING || header == HEADER_END)
        return header == HEADER_END;
    unsigned index = 0;
    if ((header & 0xfc) == 0x20) { /* a second byte follows, and this one extends its index */
        index = (header & 3U) << 3;
        header = cursor_u8(trace);
    }
    index |= header & 7;
    if (header < 0x40) {
        packets->is_damaged |= header != HEADER_PADDING;
        return false;
    }
    uint64_t payload = read_payload(trace, header);
    if (header == HEADER_TIMESTAMP)
        packets->record.ticks = payload;
    else if ((header & 0xf8) == 0xb0)
        take_address(&packets->record, index, payload);
    else if ((header & 0xf8) == 0x98 && index == TOTAL_LATENCY)
        packets->record.latency = payload;
    else if ((header & 0xfc) == 0x64)
        packets->record.tid = (uint32_t)payload;
    else if ((header & 0xcf) == 0x42)
        packets->events = payload;
    else if ((header & 0xcf) == 0x43)
        packets->source = payload;
    if (header == (0x48 | CLASS_LOAD_OR_STORE)) {
        packets->is_memory = true;
        packets->is_store = payload & 1;
    }
    return header == HEADER_TIMESTAMP;
}

bool spe_next_record(struct cursor *trace, uint64_t midr, struct spe_record *record,
                     uint64_t *damaged)
{
    while (cursor_left(trace)) {
        struct packets packets = {.record.tid = NO_ID};
        while (!trace->overran && !read_packet(trace, &packets))
            continue;
        /* A trace may end in padding, which begins no record. */
        *damaged += packets.is_damaged || (trace->overran && packets.record.ip);
        if (trace->overran || packets.is_damaged || !packets.is_memory)
            continue;
        *record = packets.record;
        record->data_source = (packets.is_store ? PERF_MEM_S(OP, STORE) : PERF_MEM_S(OP, LOAD)) |
                              (has_neoverse_sources(midr) ? neoverse_source(&packets)
                                                          : source_by_events(packets.events));
        return true;
    }
    return false;
}
