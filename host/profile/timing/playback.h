/* A recording's moments in order of time. Only slices whose times overlap are in memory at once. */
#ifndef BAREPERF_PROFILE_TIMING_PLAYBACK_H
#define BAREPERF_PROFILE_TIMING_PLAYBACK_H

#include "read/moment.h"
#include "read/recording.h"

/* A place in the order: moments of one time go by slice. */
struct turn {
    uint64_t time;
    uint32_t slice;
};

struct slice_extent {
    uint64_t first, last; /* the least and the greatest time */
    uint64_t count;
    uint32_t slice;
};

/* Set `recording`, and leave the rest zero. The first run, or a survey, fills it in. */
struct playback {
    const struct recording *recording;
    bool is_surveyed;
    VEC(struct slice_extent) extents; /* of the slices that have moments, by `first` */
    struct time_span *sample_times;   /* for each slice; a wait counts from its start */
    uint64_t moment_count, last_time;
    bool has_waits;  /* else a task that leaves its CPU may be blocked as well as ready */
    bool has_misled; /* the last run broke off, so its listener must start again */
};

struct playback_listener {
    void (*moment)(struct playback_listener *listener, const struct moment *moment);
    /* Optional, about once a slice: it has had all moments before `turn`, and no others. */
    void (*reached)(struct playback_listener *listener, struct turn turn);
};

/* Reads the recording once, so that no run can mislead. */
struct error *playback_survey(struct playback *playback);
/*
 * Gives the moments from `from` to `until`. Without a survey, that must be all of them. It then
 * saves a reading by trusting the slices to be nearly in order, and sets `has_misled` if they are
 * not. Either way it has made the survey.
 */
struct error *playback_run(struct playback *playback, struct turn from, uint64_t until,
                           struct playback_listener *listener);
void playback_free(struct playback *playback);

#endif
