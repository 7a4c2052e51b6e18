/* The 16-byte frames in which a TPIU's formatter mixes several sources of trace. */
#ifndef BAREPERF_READ_SWO_TPIU_H
#define BAREPERF_READ_SWO_TPIU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TPIU_FRAME_SIZE = 16,
    TPIU_PADDING = 0,        /* the source of what fills a frame up */
    TPIU_LAST_SOURCE = 0x6F, /* those above are triggers and the like, or reserved */
    TPIU_UNKNOWN_SOURCE = 0x80,
};

struct tpiu_byte {
    uint8_t source, value;
};

struct tpiu_deframer {
    uint8_t frame[TPIU_FRAME_SIZE];
    uint8_t count;
    uint8_t source;
    uint32_t recent;  /* the last four bytes */
    bool has_slipped; /* the last byte ended a synchronisation that came within a frame */
};

/* For bytes that start `offset` bytes into a frame. The source of that frame's rest is unknown. */
struct tpiu_deframer tpiu_begin(unsigned offset);
/* Returns how many bytes of trace this one completes. */
size_t tpiu_add(struct tpiu_deframer *deframer, uint8_t byte,
                struct tpiu_byte trace[TPIU_FRAME_SIZE]);

#endif
