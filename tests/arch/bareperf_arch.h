/* Stands in for each architecture's header, and leads register accesses to the test's model. */
#ifndef BAREPERF_ARCH_MODEL_H
#define BAREPERF_ARCH_MODEL_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define AARCH64_READ(name, variable) ((variable) = read_##name())
#define AARCH64_WRITE(name, value) write_##name(value)
#define AARCH64_SYNCHRONISE() synchronise()

#define CORTEX_M_READ(address) read_memory(address)
#define CORTEX_M_WRITE(address, value) write_memory(address, value)

#define RISCV_READ(csr, variable) read_csr(csr, &(variable))
#define RISCV_WRITE(csr, value) change_csr(csr, UINT64_MAX, value)
#define RISCV_SET(csr, bits) change_csr(csr, 0, bits)
#define RISCV_CLEAR(csr, bits) change_csr(csr, bits, 0)

#define bareperf_arch_irq_save() 0
#define bareperf_arch_irq_restore(saved) (void)(saved)

#endif
