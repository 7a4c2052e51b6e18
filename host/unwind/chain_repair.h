/* Corrects a chain that a kernel or a target has walked, by frame pointers or by its table. */
#ifndef BAREPERF_UNWIND_CHAIN_REPAIR_H
#define BAREPERF_UNWIND_CHAIN_REPAIR_H

#include "unwind/unwinder_state.h"

/* `leaf` is the index of the chain's first address in the mode of the registers. */
void chain_regain_caller(struct unwinder *unwinder, struct sample *sample, uint32_t leaf);
void chain_drop_stale_go_frames(struct unwinder *unwinder, struct sample *sample, uint32_t leaf);

/* A walk by the table goes from one of RISC-V's helpers straight to its function's caller. */
void chain_regain_helpers_callers(struct unwinder *unwinder, struct sample *sample);

#endif
