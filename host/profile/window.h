/* The latest samples of a live recording, as a source from which profiles are built. */
#ifndef BAREPERF_PROFILE_WINDOW_H
#define BAREPERF_PROFILE_WINDOW_H

#include "profile/sources.h"

struct window;

/* `live` and `options` must outlive the window. It keeps `span` batches. */
NEVER_NULL struct window *window_new(const struct recording *live,
                                     const struct symbol_options *options, size_t span);
void window_free(struct window *window);

/* Adds to the newest batch. */
void window_add(struct window *window, const struct sample *sample);
/* Starts a new batch, and drops the oldest if there are too many. */
void window_advance(struct window *window);
void window_clear(struct window *window);

/*
 * The list is always the same one, and empty until a sample has come. Call this again after the
 * recording has grown, before anything uses the list.
 */
struct error *window_sources(struct window *window, const source_list **sources);

#endif
