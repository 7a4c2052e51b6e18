/* -P leaves out the children that a process already has. This says so when they are busy. */
#ifndef BAREPERF_RECORD_RUN_LEFT_OUT_H
#define BAREPERF_RECORD_RUN_LEFT_OUT_H

#include "record/options.h"

struct left_out_child {
    uint32_t pid;
    uint64_t first_cpu_ns, used_ns;
};

/* All zeros watches nothing. */
struct left_out {
    VEC(struct left_out_child) children;
    uint64_t start_ns, due_ns;
};

void left_out_begin(struct left_out *left_out, const struct measure_options *options);
/* Call it freely: it looks ever less often, and warns once. */
void left_out_check(struct left_out *left_out);
/* Looks a last time if anything was measured, and frees the list. */
void left_out_end(struct left_out *left_out, bool has_measured);

#endif
