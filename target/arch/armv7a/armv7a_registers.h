/* The PMU's registers in coprocessor 15, by CRm and opc2 under c9. Tests supply a model of them. */
#ifndef BAREPERF_ARMV7A_REGISTERS_H
#define BAREPERF_ARMV7A_REGISTERS_H

#include <stdint.h>

#define ARMV7A_PMCR 12, 0
#define ARMV7A_PMCNTENSET 12, 1
#define ARMV7A_PMCNTENCLR 12, 2
#define ARMV7A_PMOVSR 12, 3
#define ARMV7A_PMSWINC 12, 4
#define ARMV7A_PMSELR 12, 5
#define ARMV7A_PMCEID0 12, 6
#define ARMV7A_PMCEID1 12, 7
#define ARMV7A_PMCCNTR 13, 0
#define ARMV7A_PMXEVTYPER 13, 1
#define ARMV7A_PMXEVCNTR 13, 2
#define ARMV7A_PMINTENSET 14, 1
#define ARMV7A_PMINTENCLR 14, 2

/* These two are under c0. */
#define ARMV7A_MIDR 0, 0
#define ARMV7A_ID_DFR0 1, 2

#if defined(__arm__)

#define ARMV7A_READ(name) ARMV7A_MRC(9, name)
#define ARMV7A_READ_ID(name) ARMV7A_MRC(0, name)
#define ARMV7A_WRITE(name, value) ARMV7A_MCR(name, value)
#define ARMV7A_SYNCHRONIZE() __asm__ volatile("isb" : : : "memory")

#define ARMV7A_MRC(crn, crm, opc2)                                                                 \
    __extension__({                                                                                \
        uint32_t content;                                                                          \
        __asm__ volatile("mrc p15, 0, %0, c" #crn ", c" #crm ", " #opc2 : "=r"(content));          \
        content;                                                                                   \
    })
#define ARMV7A_MCR(crm, opc2, value)                                                               \
    __asm__ volatile("mcr p15, 0, %0, c9, c" #crm ", " #opc2 : : "r"(value))

#else

uint32_t armv7a_model_read(unsigned crm, unsigned opc2);
uint32_t armv7a_model_read_id(unsigned crm, unsigned opc2);
void armv7a_model_write(unsigned crm, unsigned opc2, uint32_t value);
void armv7a_model_synchronize(void);

#define ARMV7A_READ armv7a_model_read
#define ARMV7A_READ_ID armv7a_model_read_id
#define ARMV7A_WRITE armv7a_model_write
#define ARMV7A_SYNCHRONIZE armv7a_model_synchronize

#endif

#endif
