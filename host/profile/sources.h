/* The recordings under analysis, each with its symbolizer. */
#ifndef BAREPERF_PROFILE_SOURCES_H
#define BAREPERF_PROFILE_SOURCES_H

#include "symbol/symbolizer.h"

struct source {
    struct recording *recording;
    struct symbolizer *symbolizer;
};

typedef VEC(struct source) source_list;

/* Adds one recording. `options` must outlive the list. */
struct error *sources_add(source_list *sources, const char *path,
                          const struct symbol_options *options);
void sources_close(source_list *sources);

#endif
