/* A QEMU that is started for one recording, with its GDB server on a socket of our own. */
#ifndef BAREPERF_RECORD_HALT_EMULATOR_H
#define BAREPERF_RECORD_HALT_EMULATOR_H

#include "base/error.h"

#include <sys/types.h>

/* What follows -kernel in its command line, or NULL. */
const char *emulator_image(char *const *command);

/*
 * Starts it with the firmware halted. It does not outlive this process. With `guards_output`, its
 * standard output goes to standard error.
 */
struct error *emulator_start(char *const *command, bool guards_output, pid_t *process, int *server);
/*
 * Waits for it if it `is_ending`, and otherwise ends it. Returns its status as a shell would, or 0
 * if we ended it.
 */
int emulator_end(pid_t process, bool is_ending);

#endif
