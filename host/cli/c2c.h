/* The two halves of `bareperf c2c`. */
#ifndef BAREPERF_CLI_C2C_H
#define BAREPERF_CLI_C2C_H

#include "cli/command.h"

extern const struct command c2c_record_command, c2c_report_command;

#endif
