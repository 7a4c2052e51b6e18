/* The packets of a Cortex-M's ITM and DWT, as the ARMv7-M and ARMv8-M manuals lay them out. */
#ifndef BAREPERF_READ_SWO_ITM_H
#define BAREPERF_READ_SWO_ITM_H

#include <stdbool.h>
#include <stdint.h>

enum {
    ITM_PORTS = 256,
    ITM_THREAD_MODE = 0, /* in the place of an exception's number */
};

enum itm_kind {
    ITM_PC,
    ITM_SLEEP, /* a PC sample of a sleeping core */
    ITM_ENTER,
    ITM_EXIT,
    ITM_RETURN,    /* to the exception that was preempted, or to thread mode */
    ITM_TIMESTAMP, /* the ticks since the last one; it dates the packets before it */
    ITM_STIMULUS,
    ITM_OVERFLOW,
    ITM_OTHER, /* sound, but of no use to a profile: synchronisation, data trace, counters */
    ITM_MALFORMED,
};

struct itm_packet {
    enum itm_kind kind;
    uint32_t value;     /* an address, an exception's number, ticks, or bytes from the lowest up */
    uint8_t port, size; /* of a stimulus */
    bool is_delayed;    /* a timestamp that is later than its packet's event */
};

/* All zeros is between two packets. */
struct itm_parser {
    uint8_t header; /* 0 between packets */
    uint8_t count;  /* of the bytes after it, or between packets of zeros */
    uint8_t page;   /* of 32 stimulus ports */
    uint32_t payload;
};

/* True if the byte completes a packet. */
bool itm_parse(struct itm_parser *parser, uint8_t byte, struct itm_packet *packet);

#endif
