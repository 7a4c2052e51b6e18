/* Each task's use of its stack, as text and as JSON. */
#ifndef BAREPERF_VIEW_STACK_DEPTH_H
#define BAREPERF_VIEW_STACK_DEPTH_H

#include "profile/stack_depth.h"

void stack_depths_write_text(struct out *out, const struct stack_depths *depths);
void stack_depths_write_json(struct out *out, const struct stack_depths *depths);

#endif
