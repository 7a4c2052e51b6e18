/* Hands closed chunks to the reader, each with its CRC, in pieces of any size. */
#include "core/clock.h"
#include "core/copy.h"
#include "core/memory.h"
#include "core/output.h"
#include "core/writer.h"

#if !BAREPERF_CLASSIC_FORMAT

#define BINARY_PATIENCE_PER_SECOND 4U
#define BINARY_MAX_WORK_AHEAD (PERF_MAX_EVENT + 4U) /* a chunk and all the metadata */

static struct {
    const uint8_t *next; /* in the claimed chunk */
    uint16_t left;
    uint8_t cpu;
    bool hurry;
    uint32_t last_claim[BAREPERF_CPUS];
} binary_reader;

static uint32_t binary_crc(const bareperf_word *word, const bareperf_word *end)
{
    /* The reflected polynomial 0xEDB88320, four bits at a time. */
    static const uint32_t table[16] = {
        0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4,
        0x4DB26158, 0x5005713C, 0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C,
        0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C,
    };
    uint32_t crc = UINT32_MAX;

    while (word != end) {
        crc ^= *word++;
        for (unsigned byte = 0; byte < 4; byte++) {
            crc = table[crc & 15] ^ crc >> 4;
            crc = table[crc & 15] ^ crc >> 4;
        }
    }
    return ~crc;
}

/* Long chunks compress best, so an open one is closed only when waiting would be worse. */
static bool binary_claim(uint32_t cpu, bool hurry)
{
    struct bareperf_ring *ring = &bareperf_writers[cpu].ring;
    struct bareperf_chunk_header *chunk = bareperf_ring_claim(ring);
    uint32_t now = (uint32_t)bareperf_now();

    if (chunk == NULL) {
        if (!hurry && (BAREPERF_PEEK(bareperf_rings->flags) & BAREPERF_CHUNK_STOPPED) == 0 &&
            now - binary_reader.last_claim[cpu] <
                bareperf_port_time_hz() / BINARY_PATIENCE_PER_SECOND) {
            return false;
        }
        bareperf_ring_close_early(ring);
        chunk = bareperf_ring_claim(ring);
        if (chunk == NULL) {
            return false;
        }
    }
    bareperf_word *words = (bareperf_word *)chunk;
    uint32_t length = chunk->length;
    bareperf_word *end = (bareperf_word *)((uint8_t *)chunk + length);
    *end = binary_crc(words, end);
    binary_reader.next = (const uint8_t *)chunk;
    binary_reader.left = (uint16_t)(length + BAREPERF_CHUNK_CRC_SIZE);
    binary_reader.last_claim[cpu] = now;
    return true;
}

/* The cores take turns, so that a busy one cannot starve the others. */
static bool binary_claim_any(void)
{
    bool hurry = BAREPERF_PEEK(binary_reader.hurry);

    for (uint32_t tried = 0; tried < BAREPERF_CPUS; tried++) {
        if (BAREPERF_SMP && ++binary_reader.cpu == BAREPERF_CPUS) {
            binary_reader.cpu = 0;
        }
        if (binary_claim(BAREPERF_SMP ? binary_reader.cpu : 0, hurry)) {
            return true;
        }
    }
    if (hurry) {
        BAREPERF_POKE(binary_reader.hurry, false);
    }
    return false;
}

uint32_t bareperf_output_read(uint8_t *dest, uint32_t size)
{
    uint32_t copied = 0;

    while (copied != size && (binary_reader.left != 0 || binary_claim_any())) {
        uint32_t piece = binary_reader.left < size - copied ? binary_reader.left : size - copied;
        const uint8_t *next = binary_reader.next;
        binary_reader.next += piece;
        binary_reader.left = (uint16_t)(binary_reader.left - piece);
        for (const uint8_t *end = next + piece; next != end;) {
            dest[copied++] = *next++;
        }
        if (binary_reader.left == 0) {
            bareperf_ring_give_back(&bareperf_writers[BAREPERF_SMP ? binary_reader.cpu : 0].ring);
        }
    }
    if (BAREPERF_STACK_RECORDS) {
        bareperf_depth_put_next_mark();
    }
    /* The limit is for chunks so small that the metadata alone fills them. */
    for (uint32_t piece = 0; piece < BINARY_MAX_WORK_AHEAD && bareperf_output_work_ahead();) {
        piece++;
    }
    return copied;
}

bool bareperf_output_init(void *buffer, uint32_t size)
{
    if (!bareperf_rings_init(buffer, size)) {
        return false;
    }
    binary_reader.left = 0;
    return true;
}

void bareperf_flush(void)
{
    BAREPERF_POKE(binary_reader.hurry, true);
}

#endif
