/* A connection to a board, over which the bytes of its recording arrive. */
#ifndef BAREPERF_RECORD_BOARD_LINK_H
#define BAREPERF_RECORD_BOARD_LINK_H

#include "base/out.h"

enum {
    DEFAULT_BAUD = 115200
};

/* All zeros chooses no link. */
struct link_options {
    const char *serial; /* a device */
    uint64_t baud;
    const char *tcp, *gdb; /* HOST:PORT */
    /* A debugger finds the buffer by its address, or else by the firmware's symbols. */
    uint64_t buffer_address;
    const char *elf_path;
};

struct link {
    const char *name; /* from the options */
    int file;
    struct gdb_link *gdb; /* NULL unless the link is a debugger */
    bool saw_stop; /* a debugger has seen a measurement end; other links tell by their bytes */
};

/* Whether any option is given, so that link_open() can refuse one that stands alone. */
static inline bool link_is_chosen(const struct link_options *options)
{
    return options->serial || options->baud || options->tcp || options->gdb ||
           options->buffer_address;
}

/* Also refuses options that do not go together. After a failure there is nothing to close. */
struct error *link_open(const struct link_options *options, struct link *link);
/*
 * Appends what arrives, waiting until something does, `wake_file` is readable (unless it is -1) or
 * the time has passed. An error says how the link ended; bytes may have come with it.
 */
struct error *link_receive(struct link *link, int timeout_ms, int wake_file, struct out *received);
/*
 * Types on the board's console, no faster than a UART without a FIFO is read. Not for a debugger.
 */
struct error *link_type(struct link *link, const char *text);
/*
 * Leaves the target running. A debugger first appends the chunks that are still in the buffer to
 * `received`, unless that is NULL.
 */
struct error *link_close(struct link *link, struct out *received);

#endif
