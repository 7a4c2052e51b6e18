/* The cores behind a GDB server, and their registers. */
#ifndef BAREPERF_RECORD_HALT_CORES_H
#define BAREPERF_RECORD_HALT_CORES_H

#include "record/board/gdb_client.h"
#include "record/halt/register_layout.h"

struct cores {
    struct gdb_client *client;
    enum arch arch;
    struct register_layout layout;
    VEC(char *) thread_ids; /* empty for a single core, which need not be chosen */
};

struct core_state {
    struct registers registers;
    uint32_t status; /* ARM's xPSR or CPSR; else 0 */
};

/* The number of the exception that a Cortex-M is handling; else 0. */
static inline uint32_t core_exception(const struct core_state *state)
{
    return state->registers.arch == ARCH_CORTEX_M ? state->status & 0x1ff : 0;
}

/*
 * For a halted target that should run code for `arch`. The server may know better whether an ARM
 * core is a Cortex-M, and `cores->arch` has the answer. Free them even after a failure.
 */
struct error *cores_find(struct cores *cores, struct gdb_client *client, enum arch arch);
void cores_free(struct cores *cores);

static inline uint32_t cores_count(const struct cores *cores)
{
    return (uint32_t)MAX(cores->thread_ids.count, 1);
}

/* Also makes it the core whose view of memory and other registers is read. */
struct error *cores_read(struct cores *cores, uint32_t core, struct core_state *state);
/* A Cortex-M's PSP, or 0 if the server does not give it. */
struct error *cores_read_task_stack(struct cores *cores, uint64_t *address);

#endif
