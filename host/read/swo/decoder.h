/*
 * Finds the ITM's packets in the bytes of an SWO pin. Nothing says whether those are in TPIU
 * frames, where a frame starts or which source is the ITM, and a capture may hold no
 * synchronisation at all. So each way of reading is tried on a window of bytes, and again whenever
 * it stops fitting.
 */
#ifndef BAREPERF_READ_SWO_DECODER_H
#define BAREPERF_READ_SWO_DECODER_H

#include "base/cursor.h"
#include "read/swo/itm.h"
#include "read/swo/tpiu.h"

enum {
    SWO_WINDOW = 512
};

/* One way to read the bytes, and how far it has got. */
struct swo_framing {
    uint8_t source; /* the ITM's in TPIU frames, or 0 without frames */
    uint8_t skip;   /* without frames: bytes that are the rest of a packet */
    struct tpiu_deframer tpiu;
    struct itm_parser itm;
};

/* Embed this in a struct of your own, set `found`, and leave the rest zero. */
struct swo_decoder {
    /* ITM_MALFORMED stands for any bytes that were left out. */
    void (*found)(struct swo_decoder *decoder, const struct itm_packet *packet);

    bool has_framing;
    bool is_confirmed; /* by the last window */
    struct swo_framing framing;
    uint8_t window[SWO_WINDOW];
    size_t size;
};

/* The bytes may come in pieces of any size. */
void swo_decoder_feed(struct swo_decoder *decoder, struct bytes bytes);
/* For a pause: passes on the packets that wait for their window to fill, if they are sound. */
void swo_decoder_catch_up(struct swo_decoder *decoder);
/* No more bytes will come. */
void swo_decoder_finish(struct swo_decoder *decoder);

/* Whether the bytes start with PC samples or exceptions, beyond doubt. */
bool swo_is_likely(struct bytes bytes);

#endif
