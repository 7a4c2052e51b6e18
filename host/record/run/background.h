/*
 * A recording that runs between `start` and `stop`, in a process of its own. Its state lies in a
 * folder that only its owner can enter, so nobody else can stop or read it.
 */
#ifndef BAREPERF_RECORD_RUN_BACKGROUND_H
#define BAREPERF_RECORD_RUN_BACKGROUND_H

#include "base/out.h"
#include "record/options.h"

struct background {
    int folder;
    int lock; /* keeps other invocations out until background_close() */
};

struct error *background_open(struct background *background);
void background_close(struct background *background);

/* The flags of the last start, each ending with a NUL. Empty if there was none. */
void background_load_flags(const struct background *background, struct out *flags);
struct error *background_save_flags(const struct background *background, const struct out *flags);

/* Returns once sampling has begun. Without options->output, the data waits to be read. */
struct error *background_start(const struct background *background,
                               struct measure_options *options);
/* Returns once the recorder has ended, and passes on what it had to say. */
struct error *background_stop(const struct background *background);

/*
 * Gives `take` up to `limit` unread bytes, which count as read only if it succeeds. Meanwhile only
 * other readers are kept out.
 */
struct error *background_read(const struct background *background, uint64_t limit,
                              struct error *(*take)(const uint8_t *bytes, size_t size));

#endif
