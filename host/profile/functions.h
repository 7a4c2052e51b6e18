/* Which frames, and which names, stand for the same function. */
#ifndef BAREPERF_PROFILE_FUNCTIONS_H
#define BAREPERF_PROFILE_FUNCTIONS_H

#include "profile/profile.h"

/* The last step of naming: fills in what views show for each frame. */
void functions_label(struct profile *profile);
/*
 * For comparing builds: sets `labels` to a text for each frame of either profile, each array to
 * free(). A function has the same in both, whatever its object, and so have its clones.
 */
void functions_match(const struct profile *const profiles[2], struct names *names,
                     const char **labels[2]);

/*
 * Whether a user means this frame's function: by its bare name, or by a label from any view, though
 * its namesakes may be absent from this profile.
 */
bool function_answers_to(const struct profile *profile, const struct frame *frame,
                         const char *text);

struct function_index {
    uint32_t *of_frame;  /* each frame's function: its frames share it */
    id_list first_frame; /* of each function */
};

struct function_index function_index_build(const struct profile *profile);
void function_index_free(struct function_index *index);

/* The length of a name without what a compiler adds to its clones, such as ".isra.0". */
size_t function_stem_length(const char *name);

#endif
