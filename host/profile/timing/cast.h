/* Names for those who take part in a timeline. */
#ifndef BAREPERF_PROFILE_TIMING_CAST_H
#define BAREPERF_PROFILE_TIMING_CAST_H

#include "profile/handlers.h"
#include "profile/timing/episode.h"

/* For a context from context_of_task(), with its source. */
uint32_t cast_add_actor(struct cast *cast, const struct source *source, struct handlers *handlers,
                        struct context context);
/* Whether the filter admits what the actor did on that CPU and in that section. */
bool cast_admits(const struct cast *cast, const struct filter *filter,
                 const struct episode *episode);
/* Gives a name to each object that has none. */
void cast_name_objects(struct cast *cast, const source_list *sources);
void cast_free(struct cast *cast);

#endif
