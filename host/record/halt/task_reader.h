/* Finds out from a halted kernel's variables which task a core is running. */
#ifndef BAREPERF_RECORD_HALT_TASK_READER_H
#define BAREPERF_RECORD_HALT_TASK_READER_H

#include "record/board/gdb_client.h"
#include "record/halt/kernels.h"

struct task_reader;

struct running_task {
    uint32_t id;
    const char *name; /* lasts as long as the reader; empty if it has none */
    bool is_idle;
};

NEVER_NULL struct task_reader *task_reader_new(struct binary *binary, struct gdb_client *client);
void task_reader_free(struct task_reader *reader);

/* NULL if the firmware has none that is known. All of its code then counts as one task. */
const struct kernel *task_reader_kernel(const struct task_reader *reader);

/*
 * `root` tells this task from an earlier one that had the same block: it is the start of the
 * outermost function of its stack, or 0 if that is unknown.
 */
struct error *task_reader_read(struct task_reader *reader, uint32_t core, uint64_t root,
                               struct running_task *task);

#endif
