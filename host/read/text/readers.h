/* Other profilers' text. */
#ifndef BAREPERF_READ_TEXT_READERS_H
#define BAREPERF_READ_TEXT_READERS_H

#include "read/reader.h"

extern const struct reader perf_script_reader;
extern const struct reader folded_reader;
/* What Zephyr's `perf printbuf` prints. */
extern const struct reader zephyr_reader;

#endif
