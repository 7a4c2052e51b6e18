/* The flags that the commands which measure have in common. They set a struct measure_options. */
#ifndef BAREPERF_CLI_MEASURE_FLAGS_H
#define BAREPERF_CLI_MEASURE_FLAGS_H

#include "cli/flags.h"
#include "record/options.h"

flag_setter flag_positive; /* uint64_t */
flag_setter flag_bytes;    /* uint64_t, with K, M or G */

/* What to measure: processes, threads or CPUs, with which children, and for how long. */
extern const struct flag measure_scope_flags[];
/* -e, --filter, -p and -d. */
extern const struct flag measure_event_flags[];
/* -F, -s, -g, --call-graph, --stack-size and -m. */
extern const struct flag measure_sampling_flags[];
/* -o, -z, -N and -q. */
extern const struct flag measure_file_flags[];
/* --off-cpu, --switch-events, --timeline and --timer. */
extern const struct flag measure_mode_flags[];

/* All of those, as groups. */
#define MEASURE_RECORD_FLAGS(place)                                                                \
    {measure_event_flags, place}, {measure_sampling_flags, place}, {measure_scope_flags, place},   \
        {measure_file_flags, place},                                                               \
    {                                                                                              \
        measure_mode_flags, place                                                                  \
    }

/*
 * For Linux, after flags_parse(): takes `operands` as the command, and refuses flags that
 * contradict each other or name nothing to measure.
 */
struct error *measure_check(struct measure_options *options, char **operands);
/* Before that, for a command that runs none: with nothing named, the whole system is meant. */
void measure_default_to_all(struct measure_options *options);
/* The words of the command `name` as typed, since parsing moves them. */
text_list measure_keep_words(const char *name, char **words);
/* If -p was a habit from Linux perf, says which command was meant. Frees `typed`. */
void measure_tell_meant_command(const struct measure_options *options, text_list *typed);

#endif
