/* Talking to the `perf` command on a board's console: see docs/on-target-command.md. */
#ifndef BAREPERF_RECORD_BOARD_DIALOGUE_H
#define BAREPERF_RECORD_BOARD_DIALOGUE_H

#include "base/out.h"
#include "read/text/console_data.h"
#include "record/counts.h"
#include "record/options.h"

/* What stops a `sleep` early. */
#define DIALOGUE_INTERRUPT "\003"

/* Set the first three members, and leave the rest zero. */
struct dialogue {
    const struct measure_options *options;
    const char *command;   /* from dialogue_command() */
    struct counts *counts; /* gets the results of `stat`; NULL for `record` */

    bool has_started, has_ended;
    char *refusal;     /* the board's reason, if it ended in failure */
    int status;        /* the workload's */
    char *loss_note;   /* what the board said of its losses, or NULL */
    uint64_t progress; /* rises with the command's echo, and with each line of its answer */
    double slowness;   /* the seconds that one of the board's takes; 0 if unknown */
    struct console_totals totals;
    char *last_other_line; /* or NULL */
    struct out line;
    size_t echoed;
    uint64_t started_ms;
};

/* Whether the flags ask for a measurement, rather than for listening to the firmware's own. */
bool dialogue_is_wanted(const struct measure_options *options);
/* Writes the line to type, or refuses what a board cannot do. */
struct error *dialogue_command(const char *subcommand, const struct measure_options *options,
                               struct out *command);
/* How long the workload sleeps; 0 if it is a program. */
double dialogue_sleep_s(const struct measure_options *options);
/* Takes what the console gave. Appends the lines from the command's start to its end to `kept`. */
void dialogue_hear(struct dialogue *dialogue, struct bytes bytes, struct out *kept);
void dialogue_free(struct dialogue *dialogue);

#endif
