/* As much of GDB's remote serial protocol as it takes to halt a target and reach its memory. */
#ifndef BAREPERF_RECORD_BOARD_GDB_CLIENT_H
#define BAREPERF_RECORD_BOARD_GDB_CLIENT_H

#include "base/out.h"

#include <signal.h>

/* Servers differ in what it takes to leave a target running. */
enum gdb_farewell {
    FAREWELL_BY_MONITOR, /* OpenOCD's "resume", which does no harm where detaching resumes */
    FAREWELL_BY_DETACHING,
    FAREWELL_BY_NON_STOP, /* pyOCD hears nothing while the target runs, except in that mode */
    FAREWELL_BY_CONTINUING,
};

struct gdb_client {
    int file;
    struct port_lock *lock; /* of a serial device, or NULL */
    bool is_running;
    bool has_faulted;       /* its last stop had a signal that no debugger's halt gives */
    bool has_halted_itself; /* by that, or at a breakpoint */
    size_t most_read;       /* bytes of memory in one packet */
    struct out sent, input, reply;

    bool is_qemu;
    bool is_gdbstub; /* the library on which probe-rs is built */
    bool describes_registers;
    bool was_found_halted; /* which only QEMU tells, since the others halt in silence */
    enum gdb_farewell farewell;

    bool has_answered, is_attached;
    bool may_repeat_stop;    /* since it was asked more than once */
    bool is_silent, is_gone; /* it let an answer's time pass; it closed, or lost the target */
    bool holds_signals;
    sigset_t usual_signals;
};

/*
 * `address` is HOST:PORT, or the path of a serial device. Leaves the target halted. After a failure
 * there is nothing to close.
 */
struct error *gdb_connect(const char *address, struct gdb_client *client);
/* The same over an open socket, which it takes over. */
struct error *gdb_connect_through(int file, struct gdb_client *client);
/*
 * Leaves the target running and the server ready for another debugger, as far as they answer. A
 * target that has halted by itself stays put, for its user to look at.
 */
struct error *gdb_detach(struct gdb_client *client);
/* By itself, this leaves a halted target halted. */
void gdb_disconnect(struct gdb_client *client);

struct error *gdb_resume(struct gdb_client *client);
/* Signals wait from here until the target runs again. */
struct error *gdb_halt(struct gdb_client *client);
/* Waits as link_receive() does. If the target halts by itself, `is_running` becomes false. */
struct error *gdb_wait(struct gdb_client *client, int timeout_ms, int wake_file);

/* For a halted target. Memory that the server refuses is no error: `is_done` is then false. */
struct error *gdb_read(struct gdb_client *client, uint64_t address, void *bytes, size_t size,
                       bool *is_done);
struct error *gdb_write(struct gdb_client *client, uint64_t address, const void *bytes,
                        size_t size);

/* Sends any packet, and waits until `reply` holds the next one from the server. */
PRINTF_LIKE(2, 3) struct error *gdb_ask(struct gdb_client *client, const char *format, ...);
/* The same for what GDB calls "monitor COMMAND". */
struct error *gdb_monitor(struct gdb_client *client, const char *command);
/* False unless `text` starts with `size` bytes in hex. */
bool gdb_decode_hex(const char *text, size_t size, void *bytes);

/* The rest is for gdb_attach.c. */

struct error *gdb_send(struct gdb_client *client, const char *body);
/* Passes over reports of a stop. */
struct error *gdb_await_answer(struct gdb_client *client);
void gdb_hold_signals(struct gdb_client *client, bool holds);

#endif
