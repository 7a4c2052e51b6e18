/* The paths through a recording's code, each decoded once. One library serves one thread. */
#ifndef BAREPERF_ACCESS_LIBRARY_H
#define BAREPERF_ACCESS_LIBRARY_H

#include "access/path.h"
#include "symbol/symbolizer.h"

struct code_library;

NEVER_NULL struct code_library *code_library_new(const struct recording *recording,
                                                 struct symbolizer *symbolizer);
void code_library_free(struct code_library *library);

const struct recording *code_library_recording(const struct code_library *library);
/* The function round an offset, until the next call, and the offset's address in it; or NULL. */
const struct flow_graph *code_library_function(struct code_library *library, uint32_t object,
                                               uint64_t offset, uint64_t *address);
/* It lasts as long as the library. Empty if the code cannot be had or decoded. */
struct path code_library_path(struct code_library *library, uint32_t object, uint64_t offset);

#endif
