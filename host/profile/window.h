/*
 * A profile's builder that is fed sample by sample, and forgets. Samples are summed as they come,
 * in batches, so its size follows the distinct stacks of the batches that it keeps.
 */
#ifndef BAREPERF_PROFILE_WINDOW_H
#define BAREPERF_PROFILE_WINDOW_H

#include "profile/profile.h"

struct window;

/* `live` and `symbols` must outlive the window. It keeps `span` batches, but no single samples. */
NEVER_NULL struct window *window_new(struct recording *live, const struct symbol_options *symbols,
                                     const struct profile_options *options, size_t span);
/* Before the first sample: names come from this one, in place of its own. It may be NULL. */
void window_borrow_symbolizer(struct window *window, struct symbolizer *symbolizer);
void window_free(struct window *window);

/* Adds to the newest batch. The recording's history may then forget the sample's task and maps. */
struct error *window_add(struct window *window, const struct sample *sample);
/* Starts a new batch, and drops the oldest if there are too many. */
void window_advance(struct window *window);
void window_clear(struct window *window);

/* Loads the names of one more sampled object, so that window_profile() need not load them all. */
void window_load_some_names(struct window *window);
/* As profile_build(), of the batches that are kept. The window must outlive the profile. */
struct error *window_profile(struct window *window, struct profile *profile);
/* How many sums, places, calls and tasks it holds. */
size_t window_size(const struct window *window);

#endif
