/* A subcommand's --help. */
#ifndef BAREPERF_CLI_HELP_H
#define BAREPERF_CLI_HELP_H

#include "cli/flags.h"

_Noreturn void help_print_and_exit(const struct command *command, const flag_list *flags);

#endif
