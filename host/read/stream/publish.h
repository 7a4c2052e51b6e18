/* Turns what an index has collected into a recording's events, counts and history. */
#ifndef BAREPERF_READ_STREAM_PUBLISH_H
#define BAREPERF_READ_STREAM_PUBLISH_H

#include "read/stream/index.h"

/* Publishes what has been added since the last call. */
void stream_publish(struct stream_index *index);

/* The run's own description, or else that of another run of its boot. */
const struct stream_target *stream_run_target(const struct stream_index *index,
                                              const struct stream_run *run);
/* Nanoseconds in that many ticks. With no clock rate, a tick is one. */
uint64_t stream_ticks_to_time(const struct stream_target *target, uint64_t ticks);
/* Where a reading of the clock lies on the recording's time line. */
uint64_t stream_time(const struct stream_index *index, const struct stream_run *run,
                     uint64_t ticks);
/* Whether the clock stood still while it must have been due to move. */
bool stream_clock_is_dead(const struct stream_index *index, const struct stream_run *run);
/* Whether it runs, at a known rate. */
bool stream_clock_is_usable(const struct stream_index *index, const struct stream_run *run);

#endif
