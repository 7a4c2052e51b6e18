/* The stubs that CPython makes under -X perf, one for each function, to give it an address. */
#ifndef BAREPERF_UNWIND_PYTHON_TRAMPOLINE_H
#define BAREPERF_UNWIND_PYTHON_TRAMPOLINE_H

#include "unwind/unwinder_state.h"

/* The rule for walk->pc if the chain's last frame returns to a trampoline there; else NULL. */
const struct rule *python_trampoline_rule(struct unwinder *unwinder, const struct walk *walk);

#endif
