/* From perf's numbering of registers to DWARF's. */
#ifndef BAREPERF_READ_PERF_REGISTERS_H
#define BAREPERF_READ_PERF_REGISTERS_H

#include "read/sample.h"

/* From a name as uname(2) gives it. */
enum arch perf_arch_from_name(const char *name);
/* For a file that was cut before it named its machine: by the registers that perf asks for. */
enum arch perf_registers_guess_arch(uint64_t mask);

/* `values` holds one word for each bit of `mask`. False without a PC, or for an unknown machine. */
bool perf_registers_decode(enum arch kernel_arch, bool is_32_bit, uint64_t mask,
                           struct cursor values, struct registers *registers,
                           uint64_t *stack_pointer);

#endif
