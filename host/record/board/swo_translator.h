/*
 * Turns the bytes of an SWO pin into our stream. A recording has one origin: the DWT's PC samples
 * and exceptions, or the library's own stream on a stimulus port, whichever shows first.
 */
#ifndef BAREPERF_RECORD_BOARD_SWO_TRANSLATOR_H
#define BAREPERF_RECORD_BOARD_SWO_TRANSLATOR_H

#include "base/cursor.h"
#include "base/out.h"
#include "read/object.h"

struct swo_translator;

struct swo_settings {
    uint64_t clock_rate;    /* of the timestamps, in Hz; 0 if unknown */
    uint32_t period_cycles; /* between PC samples; 0 if unknown */
    bool has_port;          /* then only the library's stream on that port is wanted */
    uint8_t port;
    struct build_id build_id;
};

NEVER_NULL struct swo_translator *swo_translator_new(const struct swo_settings *settings);
void swo_translator_free(struct swo_translator *translator);

/* These append whole chunks to `out`. No bytes at all mean that the pin has been quiet a while. */
void swo_translator_feed(struct swo_translator *translator, struct bytes bytes, struct out *out);
void swo_translator_finish(struct swo_translator *translator, struct out *out);

/* Whether the recording is of the DWT's packets, whose losses are the ITM's and no buffer's. */
bool swo_translator_uses_hardware(const struct swo_translator *translator);
/* Why there is no recording, as far as can be told. */
const char *swo_translator_advice(const struct swo_translator *translator);
/* Warns of what was lost or left out. */
void swo_translator_sum_up(const struct swo_translator *translator, const char *name);

#endif
