/* The ELF file of firmware that is watched from outside, and what its code says of a sample. */
#ifndef BAREPERF_RECORD_HALT_FIRMWARE_H
#define BAREPERF_RECORD_HALT_FIRMWARE_H

#include "symbol/binary.h"
#include "unwind/unwinder.h"

struct firmware {
    enum arch arch; /* on ARM, a guess at the profile */
    struct binary *binary;
    struct unwinder *unwinder;

    struct recording *recording; /* holds only the firmware's map */
    struct symbol_options options;
    struct symbolizer *symbolizer;
    struct id_map exception_enders; /* by a function's start: whether it returns from one */
};

/* It must not move afterwards. Close it even after a failure. */
struct error *firmware_open(struct firmware *firmware, const char *path);
void firmware_close(struct firmware *firmware);

/* Whether a core that halted here was waiting for an interrupt or an event. */
bool firmware_sleeps_at(struct firmware *firmware, uint64_t pc);

/* Whether a core that may be in a handler is at its very first instruction, and can get further. */
bool firmware_enters_handler_at(struct firmware *firmware, const struct registers *registers);

/* Where the outermost function of a whole stack starts, or 0. */
uint64_t firmware_root_of(struct firmware *firmware, const struct sample *sample);
/*
 * For cores that keep no number of the running handler. If the stack shows an interrupt, returns
 * where its handler starts: the function that a dispatcher called through a pointer, or else the
 * one that the core entered. Otherwise 0.
 */
uint64_t firmware_handler_of(struct firmware *firmware, const struct sample *sample);

#endif
