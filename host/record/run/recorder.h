/*
 * A whole recording on Linux: runs the command or attaches, samples, unwinds, and writes the file.
 * From start to finish, SIGINT, SIGTERM and SIGHUP end the recording instead of this process.
 */
#ifndef BAREPERF_RECORD_RUN_RECORDER_H
#define BAREPERF_RECORD_RUN_RECORDER_H

#include "read/recording.h"
#include "record/linux/event.h"
#include "record/source.h"
#include "write/records.h"

/* All that this points to must outlive the recorder. */
struct recorder_setup {
    const struct measure_options *options;
    /* If not NULL, these take the place of options->events. See capture_open(). */
    event_list *events;
    bool writes_no_file;
    struct record_sink *record_observer; /* or NULL. Sees each record as it goes to the file. */
    /* Or NULL. Sees each sample, unwound, once recorder_recording() knows its task and maps. */
    struct sink *sample_observer;
    void (*at_end)(struct sink *sample_observer); /* as in struct source_setup */
};

struct recorder;

struct error *recorder_start(const struct recorder_setup *setup, struct recorder **result);
/*
 * Waits until records are due, `wake_file` is readable (unless it is -1) or the time has passed,
 * and handles the records. Returns false once the recording is over.
 */
bool recorder_step(struct recorder *recorder, int timeout_ms, int wake_file);
/* Ends the command if it still runs, completes the file and frees the recorder. */
struct error *recorder_finish(struct recorder *recorder, int *command_status);

/* All three. */
struct error *recorder_run(const struct recorder_setup *setup, int *command_status);

/* recorder_start(), for those who treat this machine as they would a board. */
struct error *recorder_open(const struct source_setup *setup, struct live_source **source);

/* Adds a record, such as a sample of an event that `is_injected`. Not from within an observer. */
void recorder_inject(struct recorder *recorder, const struct perf_event_header *record);

/* For a sample observer: the machine, events, history and losses so far. It has no slices. */
const struct recording *recorder_recording(const struct recorder *recorder);

#endif
