/* Samples as they are taken, on Linux or on a board, with no file. */
#ifndef BAREPERF_RECORD_WATCH_H
#define BAREPERF_RECORD_WATCH_H

#include "read/recording.h"
#include "record/board/link.h"
#include "record/options.h"

struct watch;

/*
 * Watches Linux unless `link` is chosen. `link`, `sink` and the options' lists must outlive the
 * watch. Until watch_finish(), SIGINT, SIGTERM and SIGHUP end the watch instead of this process.
 */
struct error *watch_start(const struct measure_options *options, const struct link_options *link,
                          struct sink *sink, struct watch **result);
/* Waits at most that long, and hands what has come to the sink. False once it is over. */
bool watch_step(struct watch *watch, int timeout_ms);
/* It grows with each step, and has no slices. */
const struct recording *watch_recording(const struct watch *watch);
/* What to check, if no sample has come. */
const char *watch_advice(const struct watch *watch);
/* Frees the watch, and no longer uses the sink. Returns what cut it short, if anything did. */
struct error *watch_finish(struct watch *watch);

#endif
