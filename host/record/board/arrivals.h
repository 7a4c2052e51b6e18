/* Decodes what a board sends, and tells the user how it goes: progress, damage and losses. */
#ifndef BAREPERF_RECORD_BOARD_ARRIVALS_H
#define BAREPERF_RECORD_BOARD_ARRIVALS_H

#include "record/board/dialogue.h"
#include "record/board/link.h"
#include "record/board/loss_causes.h"

struct arrivals {
    struct live_stream *stream;
    struct live_totals totals;
    bool is_classic;
    uint64_t last_chunk_ms;

    const struct link *link;
    const struct measure_options *options;
    struct flow flow;
    struct out beginning;
    uint64_t start_ms, first_chunk_ms, bytes_at_first_chunk;
    /* While a measurement ran, so without a boot's log: the link's bytes, and those of chunks. */
    double link_bytes, chunk_bytes;
    struct rate_advice advice;
    bool has_told_of_silence, has_warned_of_rate;
};

/* `options` are those of the board's command, or NULL if the firmware measures by itself. */
void arrivals_begin(struct arrivals *arrivals, const struct link *link,
                    const struct measure_options *options);
/* Also for one that is all zeros. */
void arrivals_free(struct arrivals *arrivals);

/* Warns as soon as the bytes show a fault. `sink` may be NULL. */
void arrivals_add(struct arrivals *arrivals, struct bytes bytes, struct sink *sink);
void arrivals_show_progress(struct arrivals *arrivals);
/* Explains each loss, and says what went into the file unless its name is NULL. */
void arrivals_sum_up(const struct arrivals *arrivals, const struct dialogue *dialogue,
                     const char *file_name);

static inline bool arrivals_have_recording(const struct arrivals *arrivals)
{
    return arrivals->totals.chunks || arrivals->is_classic;
}

/* Why there is no recording, as far as can be told. */
const char *arrivals_advice(const struct arrivals *arrivals);

#endif
