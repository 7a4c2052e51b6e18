/* Samples as they are taken, from this machine or from a board, for a file, a sink or both. */
#ifndef BAREPERF_RECORD_SOURCE_H
#define BAREPERF_RECORD_SOURCE_H

#include "read/recording.h"
#include "record/options.h"

/* All that this points to must outlive the source. */
struct source_setup {
    const struct measure_options *options;
    /*
     * Or NULL. Gets each sample once the source's recording knows its event, task and maps. It has
     * `registers` only if its stack has yet to be unwound.
     */
    struct sink *sink;
    /* There is no file, and sampling goes on for as long as the user looks. */
    bool is_watched;
    /* Or NULL. Called by finish() after the last sample, while the recording still exists. */
    void (*at_end)(struct sink *sink);
};

/* Each kind of source embeds this, and sets its members when it opens. */
struct live_source {
    /* The machine, events, history and losses so far. It has no slices. */
    struct recording *recording;

    /* Waits at most that long, or as it sees fit for -1, and passes on what has come. False once it
     * is over. */
    bool (*step)(struct live_source *source, int timeout_ms);
    /* What to check, if no sample has come. */
    const char *(*advice)(const struct live_source *source);
    /* Completes the file and frees the source. `*status` becomes the workload's. */
    struct error *(*finish)(struct live_source *source, int *status);

    /* The rest may be NULL. */
    /* One that has the files open which stacks went through, even if their processes have ended. */
    struct symbolizer *(*symbolizer)(struct live_source *source);
    /* Frees that, and drops the objects that nothing maps any more. The others get new ids. */
    void (*forget)(struct live_source *source);
};

/* Follows the source to its end, and finishes it. */
static inline struct error *source_run(struct live_source *source, int *status)
{
    while (source->step(source, -1))
        continue;
    return source->finish(source, status);
}

#endif
