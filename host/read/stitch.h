/*
 * A CPU's record of the calls in progress (LBR) is a ring that forgets the outermost ones. Where
 * its oldest call is also in the thread's previous sample, in the same slot, that sample has the
 * callers.
 */
#ifndef BAREPERF_READ_STITCH_H
#define BAREPERF_READ_STITCH_H

#include "read/recording.h"

/* Reads the recording once. From then on, its samples have the longer chains. */
struct error *recording_stitch_calls(struct recording *recording);

/* For recording.c. */
struct error *stitches_read_slice(const struct recording *recording, size_t slice,
                                  struct sink *sink);
void stitches_free(struct stitches *stitches);

#endif
