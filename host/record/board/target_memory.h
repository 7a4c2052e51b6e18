/* A target's memory, as one kind of debugger reaches it. */
#ifndef BAREPERF_RECORD_BOARD_TARGET_MEMORY_H
#define BAREPERF_RECORD_BOARD_TARGET_MEMORY_H

#include "base/error.h"

/* Embed this in a struct of your own. Addresses and sizes are multiples of 4. */
struct target_memory {
    /* Memory that the server refuses is no error: `is_done` is then false. */
    struct error *(*read)(struct target_memory *memory, uint64_t address, void *bytes, size_t size,
                          bool *is_done);
    struct error *(*write_word)(struct target_memory *memory, uint64_t address, uint32_t word);
    /* The target runs on while it is read, so two reads may see different states. */
    bool is_live;
};

#endif
