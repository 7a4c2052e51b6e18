/* As much of GDB's remote serial protocol as it takes to halt a target and reach its memory. */
#ifndef BAREPERF_RECORD_BOARD_GDB_CLIENT_H
#define BAREPERF_RECORD_BOARD_GDB_CLIENT_H

#include "base/out.h"

struct gdb_client {
    int file;
    bool is_running;
    bool has_faulted; /* its last stop had a signal that no debugger's halt gives */
    size_t most_read; /* bytes of memory in one packet */
    struct out sent, input, reply;
};

/* Leaves the target halted. After a failure there is nothing to close. */
struct error *gdb_connect(const char *address, struct gdb_client *client);
void gdb_disconnect(struct gdb_client *client);

struct error *gdb_resume(struct gdb_client *client);
struct error *gdb_halt(struct gdb_client *client);
/* Waits as link_receive() does. If the target halts by itself, `is_running` becomes false. */
struct error *gdb_wait(struct gdb_client *client, int timeout_ms, int wake_file);

/* For a halted target. Memory that the server refuses is no error: `is_done` is then false. */
struct error *gdb_read(struct gdb_client *client, uint64_t address, void *bytes, size_t size,
                       bool *is_done);
struct error *gdb_write(struct gdb_client *client, uint64_t address, const void *bytes,
                        size_t size);

#endif
