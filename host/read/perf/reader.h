/* perf.data, in its file, pipe and folder forms. */
#ifndef BAREPERF_READ_PERF_READER_H
#define BAREPERF_READ_PERF_READER_H

#include "read/reader.h"

extern const struct reader perf_reader;
/* The same, as the hex that `bareperf read` prints. */
extern const struct reader printed_perf_reader;

#endif
