/* The memory that a thread was using at the moment of one sample with registers. */
#ifndef BAREPERF_ACCESS_SIGHTING_H
#define BAREPERF_ACCESS_SIGHTING_H

#include "access/library.h"

#define NO_DISTANCE INT32_MIN

enum {
    /* A thread with a smaller part of its ticks at a line is hidden from the clock. */
    HIDDEN_RATIO = 20
};

/* The usual 64 bytes, if the recording does not say. */
uint32_t c2c_line_size(const struct machine *machine);

/*
 * One number for a line. `region` says whose memory it is, and `place` where in that. Two lines of
 * one region never share a number, and others do by a chance of one in 2^64.
 */
static inline uint64_t line_identity(const uint64_t region[3], uint64_t place, uint32_t line_size)
{
    return hash_bytes(region, 3 * sizeof *region) ^ (place & ~(uint64_t)(line_size - 1));
}

struct touch {
    uint64_t line; /* line_identity() */
    uint64_t address, code_address;
    int32_t base_distance;
    uint8_t size, kind;
    bool is_stall; /* the sample's time went to this access; the others were only near it */
};

struct sighting {
    struct touch touches[MAX_PATH_LENGTH];
    size_t count;
    bool has_code;
    bool lacks_thread_pointer;
    /* Of a stalled access whose address is gone; or 0. In a list, its touch is the next node. */
    uint64_t lost_code_address;
};

/* Whether the sample is of a clock, and has its CPU and all the registers of a program that can be
 * decoded. */
bool sample_is_tick(const struct recording *recording, const struct sample *sample);

/* `sample` has registers. `thread_pointer` is 0 if unknown. */
void sighting_take(struct sighting *sighting, struct code_library *library,
                   const struct sample *sample, uint64_t thread_pointer);

#endif
