/* What a format implements. recording.c lists the readers. */
#ifndef BAREPERF_READ_READER_H
#define BAREPERF_READ_READER_H

#include "read/recording.h"

struct reader {
    const char *format; /* as a user would name it */
    bool (*recognises)(struct bytes input);
    /* Fills in the recording. The caller puts the file's name before an error, not a warning. */
    struct error *(*open)(struct recording *recording);
    /* Prints no warning, since a slice may be read twice. */
    struct error *(*read_slice)(const struct recording *recording, size_t slice, struct sink *sink);
    /* May be NULL: then a payload is text already. */
    void (*describe)(const struct recording *recording, const struct sample *sample,
                     struct out *text);
    /* Called if reader_state is set, even after open() failed. */
    void (*close)(void *reader_state);
};

/* Firmware holds the formats' signatures among its constants, so a search for one finds it too. */
bool input_is_elf(struct bytes input);

/* About how many bytes make a slice: enough to hide the cost of starting one. */
enum {
    SLICE_BYTES = 2 << 20
};

#endif
