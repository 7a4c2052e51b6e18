/* The phrases that head every view of a profile. Their text is not yet inert. */
#ifndef BAREPERF_VIEW_SUMMARY_H
#define BAREPERF_VIEW_SUMMARY_H

#include "profile/profile.h"

/* "task", "idle" or "interrupt". */
const char *task_kind_name(enum task_kind kind);
/* As "1.250 ms". */
void summary_write_duration(struct out *out, double nanoseconds);
/* As "1 sample" or "1,470 samples". */
void summary_write_samples(struct out *out, uint64_t samples);
/* In the event's unit: as "1.250 ms", "4,096 bytes" or "12 events". */
void summary_write_period(struct out *out, const struct event *event, uint64_t period);
/* The heading of a heap event's column of amounts. NULL if shares say enough, as of time. */
const char *summary_amount_heading(const struct event *event);
/* Of such a column, with the space before it, for amounts up to `total`. */
unsigned summary_amount_width(uint64_t total);
/* As "147 samples, 0 lost; 99.3% named". */
void summary_write_quality(struct out *out, const struct profile *profile);
/* As " (an estimate)", or nothing if the figures are exact. */
void summary_write_doubts(struct out *out, const struct event *event);
/* As "cycles: 147 samples, 9,633,645 events". */
void summary_write_event(struct out *out, const struct event *event, struct total total);
/* As "profiler: 1.20% of the CPU for sampling, ...", or nothing if none of it is known. */
void summary_write_disturbance(struct out *out, const struct disturbance *disturbance);
/* Adds lines that say where the program stopped, and its stack. They last as long as `names`. */
void summary_list_fault(const struct fault *fault, struct names *names, text_list *lines);
/* Likewise for the first few faults, with an empty line after each. */
void summary_list_faults(const struct profile *profile, struct names *names, text_list *lines);
/* Writes lines as inert comments. */
void summary_write_comments(struct out *out, const text_list *lines);
/* Adds what is known of the machine: its name, its kernel and so on. */
void summary_list_machine(const struct machine *machine, text_list *facts);

#endif
