/* OpenOCD's Tcl port, through which memory can be read while the core runs. */
#ifndef BAREPERF_RECORD_BOARD_OPENOCD_CLIENT_H
#define BAREPERF_RECORD_BOARD_OPENOCD_CLIENT_H

#include "base/out.h"
#include "record/board/target_memory.h"

struct openocd_client {
    struct target_memory memory; /* of the current target; first, so that it can find the rest */
    int file;
    bool is_lost; /* the connection has ended, or an answer is overdue */
    struct out input, answer;
};

/* After a failure there is nothing to close. */
struct error *openocd_connect(const char *address, struct openocd_client *client);
void openocd_disconnect(struct openocd_client *client);

/*
 * Runs a command. `*result` lasts until the next call, and is NULL if OpenOCD refuses, which is no
 * error.
 */
PRINTF_LIKE(3, 4)
struct error *openocd_run(struct openocd_client *client, const char **result, const char *format,
                          ...);

#endif
