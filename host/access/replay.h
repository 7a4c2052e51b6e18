/* Finds the addresses that a path accesses, from the registers sampled in the middle of it. */
#ifndef BAREPERF_ACCESS_REPLAY_H
#define BAREPERF_ACCESS_REPLAY_H

#include "access/path.h"

struct register_file {
    uint64_t known; /* by register_bit() */
    uint64_t value[TRACKED_REGISTER_COUNT];
};

static inline void register_file_set(struct register_file *file, unsigned number, uint64_t value)
{
    file->known |= register_bit(number);
    file->value[number] = value;
}

struct replay {
    uint32_t known; /* bit n: step n accesses address[n] */
    uint64_t address[MAX_PATH_LENGTH];
    uint64_t base[MAX_PATH_LENGTH]; /* its base register, or the thread pointer */
};

void path_replay(const struct path *path, const struct register_file *sampled,
                 struct replay *replay);

#endif
