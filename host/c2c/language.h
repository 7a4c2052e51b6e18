/* The language that some code is written in, and whether it is the program's own. */
#ifndef BAREPERF_C2C_LANGUAGE_H
#define BAREPERF_C2C_LANGUAGE_H

#include "symbol/symbolizer.h"

enum language {
    LANGUAGE_UNKNOWN,
    LANGUAGE_C,
    LANGUAGE_CPP,
    LANGUAGE_RUST,
    LANGUAGE_GO,
    LANGUAGE_COUNT,
};

/* Of the real function that the frame is, or is inlined into. */
enum language language_of_frame(const struct source_frame *frame);

/* Whether it belongs to a language's own library, as atomics, locks and containers do. */
bool is_runtime_frame(const struct source_frame *frame);
bool is_runtime_object(const char *base_name);

#endif
