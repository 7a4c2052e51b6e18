/* Finds the jitdump files that a recording's processes mapped, and lays their code over theirs. */
#ifndef BAREPERF_SYMBOL_JIT_OBJECTS_H
#define BAREPERF_SYMBOL_JIT_OBJECTS_H

#include "symbol/binary.h"

/*
 * If the object is a jitdump file that can be read, adds an object for its code to the recording,
 * and returns that one's binary and id. Else NULL, with a warning if it should have been readable.
 */
struct binary *jit_object_add(struct recording *recording, const struct symbol_options *options,
                              uint32_t object, uint32_t *added);

#endif
