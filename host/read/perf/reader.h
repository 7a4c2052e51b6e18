/* perf.data, in its file, pipe and folder forms. */
#ifndef BAREPERF_READ_PERF_READER_H
#define BAREPERF_READ_PERF_READER_H

#include "read/reader.h"

extern const struct reader perf_reader;

#endif
