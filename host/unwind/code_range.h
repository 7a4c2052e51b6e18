/* A slice holds only those return addresses that lie in the range which its target takes for code.
 */
#ifndef BAREPERF_UNWIND_CODE_RANGE_H
#define BAREPERF_UNWIND_CODE_RANGE_H

#include "unwind/row.h"

/* Whether the firmware makes calls outside that range. False if the range is unknown. */
bool code_range_misses_calls(const struct stack_capture *capture, struct binary *firmware,
                             const struct abi *abi);

#endif
