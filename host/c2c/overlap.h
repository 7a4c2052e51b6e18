/* Whether threads ever ran at the same time. Without that, a clean result means little. */
#ifndef BAREPERF_C2C_OVERLAP_H
#define BAREPERF_C2C_OVERLAP_H

#include "c2c/report.h"

struct moment {
    uint64_t time;
    uint32_t tid, cpu;
};

/* All zeros is an empty one. */
struct overlap {
    VEC(struct moment) moments; /* in any order: a file may hold each CPU's samples apart */
};

static inline void overlap_note(struct overlap *overlap, uint64_t time, uint32_t tid, uint32_t cpu)
{
    vec_push(&overlap->moments, (struct moment){time, tid, cpu});
}

/* The first frees `part`, and the second `overlap`. */
void overlap_absorb(struct overlap *overlap, struct overlap *part);
void overlap_finish(struct overlap *overlap, struct coverage *coverage);

#endif
