/* Which frames, and which names, stand for the same function. */
#ifndef BAREPERF_PROFILE_FUNCTIONS_H
#define BAREPERF_PROFILE_FUNCTIONS_H

#include "profile/profile.h"

struct function_index {
    uint32_t *of_frame;  /* each frame's function: frames of one name and object share it */
    id_list first_frame; /* of each function */
};

struct function_index function_index_build(const struct profile *profile);
void function_index_free(struct function_index *index);

/* The length of a name without what a compiler adds to its clones, such as ".isra.0". */
size_t function_stem_length(const char *name);

#endif
