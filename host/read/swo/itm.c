#include "read/swo/itm.h"

enum {
    /* Headers, and their parts. */
    OVERFLOW = 0x70,
    END_OF_SYNC = 0x80,
    GLOBAL_TIME_LOW = 0x94,
    GLOBAL_TIME_HIGH = 0xB4,
    SIZE_BITS = 0x03,
    FROM_HARDWARE = 0x04,
    CONTINUES = 0x80,

    ZEROS_OF_SYNC = 5,
    PORTS_PER_PAGE = 32,

    /* What the DWT says. */
    SOURCE_COUNTER = 0,
    SOURCE_EXCEPTION = 1,
    SOURCE_PC = 2,
    SOURCE_PMU = 3,
    FIRST_DATA_SOURCE = 8,
    LAST_DATA_SOURCE = 23,
};

static bool is_timestamp(uint8_t header)
{
    return (header & 0x0F) == 0;
}

static bool is_extension(uint8_t header)
{
    return (header & 0x0B) == 0x08;
}

static struct itm_packet exception_packet(uint32_t payload)
{
    static const enum itm_kind kinds[] = {ITM_MALFORMED, ITM_ENTER, ITM_EXIT, ITM_RETURN};
    /* Bit 14 is reserved too, until ARMv8.1-M marks tail chaining with it. */
    const uint32_t reserved = 0x8E00;
    struct itm_packet packet = {kinds[payload >> 12 & 3], .value = payload & 0x1FF};
    if (payload & reserved || (packet.value == ITM_THREAD_MODE && packet.kind != ITM_RETURN))
        packet.kind = ITM_MALFORMED;
    return packet;
}

static struct itm_packet hardware_packet(unsigned source, unsigned size, uint32_t payload)
{
    if (source == SOURCE_EXCEPTION && size == 2)
        return exception_packet(payload);
    if (source == SOURCE_PC && size == 4 && payload % 2 == 0)
        return (struct itm_packet){ITM_PC, .value = payload};
    if (source == SOURCE_PC && size == 1 && payload == 0)
        return (struct itm_packet){.kind = ITM_SLEEP};
    /* ARMv8-M gives all ones for a PC that may not be traced. */
    bool is_sound = ((source == SOURCE_COUNTER || source == SOURCE_PMU) && size == 1) ||
                    (source == SOURCE_PC && payload == UINT32_MAX) ||
                    (source >= FIRST_DATA_SOURCE && source <= LAST_DATA_SOURCE);
    return (struct itm_packet){.kind = is_sound ? ITM_OTHER : ITM_MALFORMED};
}

static bool parse_source_byte(struct itm_parser *parser, uint8_t byte, struct itm_packet *packet)
{
    uint8_t size = (uint8_t)(1U << ((parser->header & SIZE_BITS) - 1));
    unsigned source = parser->header >> 3;
    parser->payload |= (uint32_t)byte << 8 * parser->count;
    if (++parser->count < size)
        return false;
    if (parser->header & FROM_HARDWARE)
        *packet = hardware_packet(source, size, parser->payload);
    else
        *packet = (struct itm_packet){ITM_STIMULUS, parser->payload, .size = size,
                                      .port = (uint8_t)(parser->page * PORTS_PER_PAGE + source)};
    return true;
}

/* Timestamps and extensions have seven bits to a byte. */
static bool parse_protocol_byte(struct itm_parser *parser, uint8_t byte, struct itm_packet *packet)
{
    unsigned longest = parser->header == GLOBAL_TIME_HIGH ? 6 : 4;
    if (is_timestamp(parser->header))
        parser->payload |= (uint32_t)(byte & ~CONTINUES) << 7 * parser->count;
    if (++parser->count < longest && byte & CONTINUES)
        return false;
    if (byte & CONTINUES && !is_extension(parser->header))
        *packet = (struct itm_packet){.kind = ITM_MALFORMED};
    else if (is_timestamp(parser->header))
        *packet = (struct itm_packet){ITM_TIMESTAMP, parser->payload,
                                      .is_delayed = parser->header & 0x30};
    else
        *packet = (struct itm_packet){.kind = ITM_OTHER};
    return true;
}

static bool has_payload(uint8_t header)
{
    return header & SIZE_BITS || (header & 0xCF) == 0xC0 || header == GLOBAL_TIME_LOW ||
           header == GLOBAL_TIME_HIGH || (is_extension(header) && header & CONTINUES);
}

static bool parse_header(struct itm_parser *parser, uint8_t header, struct itm_packet *packet)
{
    if (header == 0) {
        if (parser->count < ZEROS_OF_SYNC)
            parser->count++;
        return false;
    }
    bool ends_sync = header == END_OF_SYNC && parser->count == ZEROS_OF_SYNC;
    parser->count = 0;
    if (has_payload(header)) {
        parser->header = header;
        parser->payload = 0;
        return false;
    }
    *packet = (struct itm_packet){.kind = ITM_MALFORMED};
    if (header == OVERFLOW) {
        packet->kind = ITM_OVERFLOW;
    } else if (is_timestamp(header) && !(header & CONTINUES)) {
        *packet = (struct itm_packet){ITM_TIMESTAMP, .value = header >> 4};
    } else if (ends_sync || (is_extension(header) && !(header & FROM_HARDWARE))) {
        parser->page = ends_sync ? 0 : header >> 4;
        packet->kind = ITM_OTHER;
    }
    return true;
}

bool itm_parse(struct itm_parser *parser, uint8_t byte, struct itm_packet *packet)
{
    if (!parser->header)
        return parse_header(parser, byte, packet);
    bool is_whole = parser->header & SIZE_BITS ? parse_source_byte(parser, byte, packet)
                                               : parse_protocol_byte(parser, byte, packet);
    if (is_whole)
        parser->header = parser->count = 0;
    return is_whole;
}
