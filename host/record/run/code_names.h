/* The function at an address, for decisions that must be made while recording. */
#ifndef BAREPERF_RECORD_RUN_CODE_NAMES_H
#define BAREPERF_RECORD_RUN_CODE_NAMES_H

#include "base/table.h"
#include "record/run/live.h"

struct named_code {
    uint64_t object, offset; /* the key */
    const char *name;
};

/* Set `live`, and leave the rest zeros. */
struct code_names {
    struct live *live;
    TABLE(struct named_code) known;
};

/* The symbol, as mangled, or "" if there is none. It lasts as long as the live stage. */
NEVER_NULL const char *code_name(struct code_names *names, enum cpu_mode mode,
                                 const struct record_origin *task, uint64_t address);
/* Reads the kernel's symbols now. That takes long enough for busy rings to overflow. */
void code_names_prepare_kernel(struct code_names *names);
void code_names_free(struct code_names *names);

#endif
