/*
 * Whether an array is divided into columns, each in one thread's hands at a time. The samples of a
 * large array seldom meet on one line, but they can meet in one column.
 */
#ifndef BAREPERF_C2C_CLOCK_COLUMNS_H
#define BAREPERF_C2C_CLOCK_COLUMNS_H

#include "c2c/clock/simultaneity.h"

enum columns {
    NO_COLUMNS,
    COLUMNS_UNKNOWN, /* too few samples were taken together */
    COLUMNS_APART,   /* those in use together lie on different lines */
    COLUMNS_SHARE_LINES,
};

/* The visits may be in any order. Only those that waited at `code` count. */
enum columns columns_of(const struct timeline *timeline, const struct visit *visits, size_t count,
                        uint64_t code, uint32_t line_size);

#endif
