/* Sampling a user process from an interrupt, which may neither take a mutex nor fault. */
#ifndef BAREPERF_LITEOS_A_USER_H
#define BAREPERF_LITEOS_A_USER_H

#include "bareperf_port.h"

/* Bracket the handling of an interrupt that stopped user code. In between,
 * bareperf_port_mapping() knows the process's addresses. */
void bareperf_liteos_a_enter_user(void);
void bareperf_liteos_a_leave_user(void);

/* Fills bounds and returns true, if this core is between those two calls. The process's pages then
 * stay where they are until the second. */
bool bareperf_liteos_a_user_bounds(uintptr_t sp, struct bareperf_bounds *bounds);

#endif
