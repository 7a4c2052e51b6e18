/*
 * `record --heap`: preloads a library into the command, follows the processes that report through
 * it, and writes their heaps' changes.
 */
#ifndef BAREPERF_RECORD_HEAP_HEAP_RECORDER_H
#define BAREPERF_RECORD_HEAP_HEAP_RECORDER_H

#include "record/options.h"
#include "write/records.h"

struct heap_recorder;

/* Whether the options ask for the heap, and for nothing that takes samples. */
bool heap_is_alone(const struct measure_options *options);

/* Fails if the command's heap is out of reach. Adds the settings that the command needs. */
struct error *heap_recorder_open(const struct measure_options *options, text_list *environment,
                                 struct heap_recorder **result);
/* Names and maps go to `live`, and changes to `file`. `event_id` is that of any event. */
void heap_recorder_start(struct heap_recorder *recorder, struct record_sink *live,
                         struct record_sink *file, uint64_t event_id);
/* Passes on what has come, and counts its allocations. Returns the ns within which to call again.
 */
uint64_t heap_recorder_step(struct heap_recorder *recorder, uint64_t *allocation_count);
/* Passes on the rest, and says what is missing. */
void heap_recorder_stop(struct heap_recorder *recorder, bool has_command_ended,
                        uint64_t *allocation_count);
/* The recorder may be NULL. */
void heap_recorder_free(struct heap_recorder *recorder);

#endif
