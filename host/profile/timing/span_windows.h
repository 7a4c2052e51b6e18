/* The times in which each task was inside the spans that a filter asks for. */
#ifndef BAREPERF_PROFILE_TIMING_SPAN_WINDOWS_H
#define BAREPERF_PROFILE_TIMING_SPAN_WINDOWS_H

#include "profile/filter.h"
#include "profile/sources.h"

/* `end` is excluded. */
struct span_window {
    uint64_t start, end;
};

/* One task's, in order and apart. */
struct window_range {
    const struct span_window *first, *end;
};

struct span_windows;

/* Fails if a span that the filter names is in no source. Notes how many instances were chosen. */
struct error *span_windows_new(const source_list *sources, const struct filter *filter,
                               struct span_windows **windows);
void span_windows_free(struct span_windows *windows);

/* Those of a task, or of the interrupt with that number, that end after `time`. */
struct window_range span_windows_after(const struct span_windows *windows,
                                       const struct recording *recording, bool is_interrupt,
                                       uint32_t tid, uint64_t time);
bool span_windows_hold_sample(const struct span_windows *windows, const struct recording *recording,
                              const struct sample *sample);
/* Fails if samples that have these of enum sample_field cannot be placed in the windows. */
struct error *span_windows_check_fields(const struct span_windows *windows, uint32_t fields);

#endif
