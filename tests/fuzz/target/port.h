/* A board whose time passes only when it is told to. */
#ifndef BAREPERF_TESTS_FUZZ_TARGET_PORT_H
#define BAREPERF_TESTS_FUZZ_TARGET_PORT_H

#include <stdint.h>

/* Every kind of event happens a few times. */
void port_run_for(uint32_t ms);

#endif
