/* The recordings under analysis, each with its symbolizer. */
#ifndef BAREPERF_PROFILE_SOURCES_H
#define BAREPERF_PROFILE_SOURCES_H

#include "symbol/symbolizer.h"

struct binary;

struct source {
    struct recording *recording;
    struct symbolizer *symbolizer;
};

typedef VEC(struct source) source_list;

/* Adds one recording. `options` must outlive the list. */
struct error *sources_add(source_list *sources, const char *path,
                          const struct symbol_options *options);
void sources_close(source_list *sources);

/* The ELF file of its firmware, and that object. NULL without one, or if the build changed. */
struct binary *source_firmware(const struct source *source, uint32_t *object);

#endif
