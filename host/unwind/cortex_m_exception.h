/* Walking from a Cortex-M's handler into the code that it interrupted. */
#ifndef BAREPERF_UNWIND_CORTEX_M_EXCEPTION_H
#define BAREPERF_UNWIND_CORTEX_M_EXCEPTION_H

#include "unwind/unwinder_state.h"

#define FIRST_EXC_RETURN 0xffffff00U

enum exception_exit {
    EXCEPTION_LEFT,
    EXCEPTION_IS_ROOT, /* nothing, or nothing that can be found, lies beneath it */
    EXCEPTION_CUT,
};

/* For a walk whose pc is FIRST_EXC_RETURN or above. Takes off the frame that the core pushed. */
enum exception_exit cortex_m_leave_exception(struct unwinder *unwinder, const struct sample *sample,
                                             struct walk *walk, bool is_innermost);

#endif
