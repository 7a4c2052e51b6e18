/* What a function of firmware does that its call-frame information, if any, does not say. */
#ifndef BAREPERF_UNWIND_FUNCTION_TRAITS_H
#define BAREPERF_UNWIND_FUNCTION_TRAITS_H

#include "unwind/row.h"

struct function_traits {
    bool switches_tasks; /* on a Cortex-M, it loads a task's registers and its stack pointer */
    bool ends_exception; /* so it was entered by one, and its link register names no caller */
    /* It is one system call that never comes back, so it was returned to, and has no caller. */
    bool is_exit_stub;
    /*
     * It makes a call while its return address is said to be in the link register. So it is naked
     * assembly, or it never returns and the compiler has not saved that register.
     */
    bool hides_link;
};

/* Looks at the instructions that can be reached from its start without entering a call. */
struct function_traits function_traits_of(struct binary *binary, const struct abi *abi,
                                          const struct extent *function);

#endif
