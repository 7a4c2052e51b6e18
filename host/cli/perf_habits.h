/* Answers for those who type what Linux perf takes. The lists are those of perf 6.1. */
#ifndef BAREPERF_CLI_PERF_HABITS_H
#define BAREPERF_CLI_PERF_HABITS_H

#include "cli/command.h"

/* For a word that is none of our commands. NULL unless it is one of perf's. */
struct error *perf_habit_command(const char *word);
/* For a flag that the command lacks, with its dashes. NULL unless perf's command has it. */
struct error *perf_habit_flag(const struct command *command, const char *flag);

/*
 * Runs the command. Where a flag means something else in perf and seems to be meant that way, the
 * error says so, or else a warning does.
 */
struct error *perf_habit_run(const struct command *command, char **words, int *status);

#endif
