/* Turns a stream's timeline records into moments, as every reader yields them. */
#ifndef BAREPERF_READ_STREAM_MOMENTS_H
#define BAREPERF_READ_STREAM_MOMENTS_H

#include "read/stream/index.h"

/* Set the first two, and leave the rest zero. The functions need a sink that takes moments. */
struct stream_moments {
    const struct stream_index *index;
    struct walker *walker;
    const char *span_names[BAREPERF_STREAM_SPAN_SLOTS];
};

/* For the record just read, which is no sample. The run's clock must be usable. */
void moments_deliver_record(struct stream_moments *moments, const struct stream_run *run,
                            struct sink *sink);
/* The core's records end here, and not by a loss. */
void moments_deliver_stop(const struct stream_moments *moments, const struct core_position *core,
                          struct sink *sink);
/* The walker has just entered a later boot. */
void moments_deliver_reboot(const struct stream_moments *moments, struct sink *sink);

#endif
