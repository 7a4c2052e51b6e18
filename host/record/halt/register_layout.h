/* Where a GDB server keeps the registers that sampling needs, by its "target description". */
#ifndef BAREPERF_RECORD_HALT_REGISTER_LAYOUT_H
#define BAREPERF_RECORD_HALT_REGISTER_LAYOUT_H

#include "base/vec.h"
#include "read/sample.h"
#include "record/board/gdb_client.h"

enum {
    LEGACY_ARM_STATUS_OFFSET = 164
};

struct register_place {
    bool is_known;
    uint32_t number;
    uint32_t offset; /* in bytes of the answer to "g", which may end before it */
};

struct register_layout {
    enum arch arch;
    struct register_place pc;
    struct register_place status, task_stack; /* ARM's xPSR or CPSR, and PSP */
};

/* A server that describes nothing is taken to have GDB's usual layout for `arch`. */
struct error *register_layout_read(struct gdb_client *client, enum arch arch,
                                   struct register_layout *layout);

#endif
