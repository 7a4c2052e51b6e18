/* Standard error and the terminal: where errors, warnings and progress are shown. */
#ifndef BAREPERF_CLI_TERMINAL_H
#define BAREPERF_CLI_TERMINAL_H

#include "base/error.h"

/* Shows notices, and ends the process clearly when memory runs out or a mapped input shrinks. */
void terminal_start(void);
/* Prints and frees an error, if there is one. Returns the exit status that it calls for. */
int terminal_report(struct error *error);

/* SIZE_MAX if the file is not a terminal. */
size_t terminal_width(int file);
/* Whether the file is a terminal, and NO_COLOR and TERM allow colour. */
bool terminal_has_colour(int file);

#endif
