/* What a user must know before trusting a stream. */
#ifndef BAREPERF_READ_STREAM_WARNINGS_H
#define BAREPERF_READ_STREAM_WARNINGS_H

#include "read/stream/index.h"

/* For an index that has seen the whole stream. `damaged` chunks were found beside its own. */
void stream_warn(const struct stream_index *index, uint64_t damaged);

#endif
