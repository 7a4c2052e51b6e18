/* Steps through a sample's chain from the leaf outwards, where speed does not matter. */
#ifndef BAREPERF_READ_CHAIN_H
#define BAREPERF_READ_CHAIN_H

#include "read/sample.h"

/* Start from all zeros. */
struct chain_step {
    uint64_t address;
    enum cpu_mode mode;
    bool is_return_address; /* else it is the leaf, or an instruction that was interrupted */
    uint32_t count, next;   /* the steps so far, and the index in the chain */
};

/* False at the end, and at any part that is neither the kernel's nor a process's. */
static inline bool chain_next(const struct sample *sample, struct chain_step *step)
{
    if (!step->count)
        step->mode = sample->mode;
    step->is_return_address = step->count++;
    while (step->next < sample->chain_length) {
        step->address = sample->chain[step->next++];
        if (step->address < CHAIN_FIRST_MARKER) {
            if (step->count == 1 && sample->fields & HAS_IP)
                step->address = sample->ip;
            return true;
        }
        if (step->address != CHAIN_KERNEL && step->address != CHAIN_USER)
            return false;
        step->mode = step->address == CHAIN_USER ? MODE_USER : MODE_KERNEL;
        step->is_return_address = false;
    }
    step->address = sample->ip;
    return step->count == 1 && sample->fields & HAS_IP;
}

#endif
