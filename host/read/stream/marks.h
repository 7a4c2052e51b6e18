/* The decoder's part for the timeline's records that are timed by the mark. */
#ifndef BAREPERF_READ_STREAM_MARKS_H
#define BAREPERF_READ_STREAM_MARKS_H

#include "read/stream/decoder.h"

/* These pass over any other tag, and return false for a record that makes no sense. */
bool marks_read_operand(struct decoder *decoder, uint8_t tag, uint64_t operand);
bool marks_read_body(struct decoder *decoder, uint8_t tag);

#endif
