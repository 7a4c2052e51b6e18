/* The flags that the commands which measure have in common. */
#ifndef BAREPERF_CLI_MEASURE_FLAGS_H
#define BAREPERF_CLI_MEASURE_FLAGS_H

#include "cli/flags.h"
#include "record/options.h"

flag_setter flag_positive; /* uint64_t */

/* What to measure: -P, -t, -a, -C, --no-inherit and --duration. */
void measure_add_scope_flags(struct measure_options *options, flag_list *flags);
/* -e, -p and -d. */
void measure_add_event_flags(struct measure_options *options, flag_list *flags);
/* -F, -s, -g, --call-graph, --stack-size and -m. */
void measure_add_sampling_flags(struct measure_options *options, flag_list *flags);
/* -o, -z, -N and -q. */
void measure_add_file_flags(struct measure_options *options, flag_list *flags);
/* All of those, and --off-cpu, --switch-events and --timer. */
void measure_add_record_flags(struct measure_options *options, flag_list *flags);

/*
 * For Linux, after flags_parse(): takes `operands` as the command, and refuses flags that
 * contradict each other or name nothing to measure.
 */
struct error *measure_check(struct measure_options *options, char **operands);

#endif
