/* A connection to a board, over which the bytes of its recording arrive. */
#ifndef BAREPERF_RECORD_BOARD_LINK_H
#define BAREPERF_RECORD_BOARD_LINK_H

#include "base/out.h"

enum {
    DEFAULT_BAUD = 115200,
    BITS_PER_SERIAL_BYTE = 10, /* with the start bit and the stop bit */
};

/* All zeros chooses no link. */
struct link_options {
    const char *serial; /* a device */
    uint64_t baud;
    const char *tcp, *gdb, *openocd; /* HOST:PORT */
    bool wants_pcsr;                 /* although the firmware has the library */
    const char *swo;                 /* a file, a device or HOST:PORT */
    const char *swo_port;
    uint64_t swo_clock, swo_period;
    /* A debugger finds the buffer by its address, or else by the firmware's symbols. */
    uint64_t buffer_address;
    const char *elf_path;
    /* How long the board's command may be silent past its time; 0 leaves that to its pace. */
    double patience_s;
    /* For a type that `takes_samples`. The board's source sets them from -F, -p and -g. */
    uint32_t period_us; /* 0 leaves it to the type */
    bool wants_stacks;
    bool is_quiet,
        guards_output; /* likewise; the second if the recording goes to standard output */
    /* Sampling by halts, even of firmware with the library; and of a QEMU that `emulator` starts.
     */
    bool wants_halts, wants_qemu;
    char **emulator;
    bool ignores_build_id; /* so the ELF file is not compared with the target's memory */
};

struct link {
    const struct link_type *type;
    const char *name;        /* from the options */
    uint64_t baud;           /* 0 if the link states no rate */
    bool saw_stop;           /* a measurement has ended, although the bytes may not say so */
    bool is_at_end;          /* of a file, or of an emulator that we run */
    bool awaits_description; /* a measurement runs, and the last bytes would not describe it */
    bool explains_losses;    /* since they are no buffer's */
    const char *advice;      /* in the place of the type's, or NULL */
    int status;              /* that emulator's, once the link is closed */
    /* These two are the type's own. */
    int file;
    void *state;
};

/* One kind of link. Its functions are as described below, but leave the name out of errors. */
struct link_type {
    const char *flag;
    struct error *(*open)(struct link *link, const struct link_options *options);
    struct error *(*receive)(struct link *link, int timeout_ms, int wake_file,
                             struct out *received);
    /* NULL if the link has no console. */
    struct error *(*send)(struct link *link, char key);
    struct error *(*close)(struct link *link, struct out *received);

    /* The host empties the buffer, and the firmware sends nothing. */
    bool is_polled;
    /* The firmware has no part in it: the host takes the samples, and writes the stream. */
    bool takes_samples;
    /* What to check if nothing comes, and if bytes come that hold no recording. */
    const char *silence_advice, *noise_advice;
};

/* Whether any option is given, so that link_choose() can refuse one that stands alone. */
static inline bool link_is_chosen(const struct link_options *options)
{
    return options->openocd || options->wants_pcsr || options->swo || options->swo_port ||
           options->swo_clock || options->swo_period || options->serial || options->baud ||
           options->tcp || options->gdb || options->buffer_address || options->elf_path ||
           options->patience_s > 0 || options->wants_halts || options->wants_qemu ||
           options->ignores_build_id;
}

/* Sets the type and the name without connecting, or refuses options that do not go together. */
struct error *link_choose(const struct link_options *options, struct link *link);
/* Chooses and connects. After a failure there is nothing to close. */
struct error *link_open(const struct link_options *options, struct link *link);
/*
 * Appends what arrives, waiting until something does, `wake_file` is readable (unless it is -1) or
 * the time has passed. An error says how the link ended; bytes may have come with it.
 */
struct error *link_receive(struct link *link, int timeout_ms, int wake_file, struct out *received);
/* Types on the board's console, no faster than a UART without a FIFO is read. */
struct error *link_type(struct link *link, const char *text);
/*
 * Leaves the target running. A polled link first appends the chunks that are still in the buffer
 * to `received`, unless that is NULL.
 */
struct error *link_close(struct link *link, struct out *received);

#endif
