/* The formats of `bareperf export`. Each says what its profile must have been built with. */
#ifndef BAREPERF_EXPORT_EXPORT_H
#define BAREPERF_EXPORT_EXPORT_H

#include "profile/profile.h"

struct export_job {
    const struct profile *profile;
    const struct filter *filter; /* that it was built with */
    uint32_t event;
    bool weighs_samples; /* rather than periods, in a format that has one weight */
    bool with_inlines;
    const char *title;
    const text_list *warnings;
    const struct html_options *page;

    /* For pprof. */
    bool is_for_store; /* which makes a series of each set of labels, so only the task is one */
    uint64_t start_ns, duration_ns; /* since 1970, if that is known; else 0 */
};

static inline uint64_t export_weight(const struct export_job *job, struct total total)
{
    return job->weighs_samples ? total.samples : total.period;
}

/* NULL if the tally or sample belongs to another event. */
static inline const struct context *export_context(const struct export_job *job, uint32_t context)
{
    const struct context *found = &job->profile->contexts.items[context];
    return found->event == job->event ? found : NULL;
}

/* NULL for the object that stands for unmapped addresses. */
static inline const struct object *export_recorded_object(const struct profile *profile,
                                                          const struct profile_object *object)
{
    if (object->id == NO_ID)
        return NULL;
    return &profile->sources->items[object->source].recording->history.objects.items[object->id];
}

/* Whether choosing this event gives a pprof file with all four of the heap's events. */
bool export_pprof_holds_heap(const struct event *event);

/* The name of the chosen event's sample type there, to free(). */
char *export_pprof_type(const struct export_job *job);

typedef struct error *exporter(const struct export_job *job, struct out *out);

exporter export_html;   /* with_inlines and all that a struct html_page needs; writes every event */
exporter export_folded; /* with_inlines */
exporter export_pprof;  /* with_inlines, with_lines */
exporter export_callgrind;  /* with_inlines, with_lines */
exporter export_svg;        /* with_inlines */
exporter export_speedscope; /* keeps_samples */
exporter export_chrome;     /* keeps_samples, keeps_timeline */
exporter export_perf_data;  /* keeps_samples, with_offsets; writes every event */

#endif
