/*
 * Remembers unwinder_leaf_frame() in one word for each sampled address. The unwinder's own rules
 * cost several misses of the processor's cache for each sample, which is most of a recorder's time.
 */
#ifndef BAREPERF_RECORD_RUN_LEAF_FRAMES_H
#define BAREPERF_RECORD_RUN_LEAF_FRAMES_H

#include "unwind/unwinder.h"

struct leaf_frames;

NEVER_NULL struct leaf_frames *leaf_frames_new(const struct history *history,
                                               struct unwinder *unwinder);
void leaf_frames_free(struct leaf_frames *frames);

/* Starts to fetch what a sample at this address will need. */
void leaf_frames_expect(const struct leaf_frames *frames, uint64_t pc);
int leaf_frames_find(struct leaf_frames *frames, uint32_t pid, uint64_t time, uint64_t pc);

#endif
