/* The flags that lead `record`, `stat` and `top` to a board. They set a struct link_options. */
#ifndef BAREPERF_CLI_BOARD_H
#define BAREPERF_CLI_BOARD_H

#include "cli/flags.h"
#include "record/board/link.h"
#include "record/options.h"

/* --serial, --baud, --tcp and --patience. */
extern const struct flag board_console_flags[];
/* --gdb and --buffer. The caller adds --elf, which may have other uses too. */
extern const struct flag board_debugger_flags[];

/* In the place of measure_check(): takes `operands` as the workload, and refuses Linux's flags. */
struct error *board_check(struct measure_options *options, char **operands);

#endif
