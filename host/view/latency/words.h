/* The phrases that the views of latency share. They last as long as `names`, and are not inert. */
#ifndef BAREPERF_VIEW_LATENCY_WORDS_H
#define BAREPERF_VIEW_LATENCY_WORDS_H

#include "profile/timing/timing.h"

/* As "1.250 ms". */
const char *words_duration(struct names *names, uint64_t nanoseconds);
/* As --time takes it. */
const char *words_time(struct names *names, uint64_t nanoseconds);
/* As "mutex bus_lock". */
const char *words_awaited(struct names *names, const struct timing *timing, enum wait_kind kind,
                          uint32_t object);
/* As "span control step" or "wake-up of control". */
const char *words_row(struct names *names, const struct timing *timing,
                      const struct timing_row *row);
/* Its name, with its tid if the actor `beside` has that name too. NULL for NO_ID. */
const char *words_actor(struct names *names, const struct timing *timing, uint32_t actor,
                        uint32_t beside);
/* As "preempted by logger". It is one of the `parts` of the time of the actor `own`. */
const char *words_part(struct names *names, const struct timing *timing, const part_list *parts,
                       const struct part *part, uint32_t own);
/* As "2 gaps of lost records (1.250 ms)". */
const char *words_gaps(struct names *names, const struct timing *timing);
/* One sentence. */
const char *words_inversion(struct names *names, const struct timing *timing,
                            const struct inversion *inversion);

#endif
