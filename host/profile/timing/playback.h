/* A recording's moments in order of time. Only slices whose times overlap are in memory at once. */
#ifndef BAREPERF_PROFILE_TIMING_PLAYBACK_H
#define BAREPERF_PROFILE_TIMING_PLAYBACK_H

#include "read/moment.h"
#include "read/recording.h"

struct slice_extent {
    uint64_t first, last; /* the least and the greatest time */
    uint64_t count;
    uint32_t slice;
    bool is_in_order, has_waits;
};

struct playback {
    const struct recording *recording;
    VEC(struct slice_extent) extents; /* of the slices that have moments, by `first` */
    struct time_span *sample_times;   /* for each slice; a wait counts from its start */
    uint64_t moment_count, last_time;
    bool has_waits; /* else a task that leaves its CPU may be blocked as well as ready */
};

/* Reads the recording once. After a failure too, call playback_free(). */
struct error *playback_prepare(struct playback *playback, const struct recording *recording);
/* Gives `listener->moment` the moments up to `until`, and perhaps some more. */
struct error *playback_run(const struct playback *playback, uint64_t until, struct sink *listener);
void playback_free(struct playback *playback);

#endif
