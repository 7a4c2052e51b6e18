/* The bareperf stream in a file: see docs/stream-format.md. */
#ifndef BAREPERF_READ_STREAM_READER_H
#define BAREPERF_READ_STREAM_READER_H

#include "read/reader.h"

/* As it came over a link, or in a console log. */
extern const struct reader stream_reader;
/* Still in the target's buffer, in a copy of its memory. */
extern const struct reader dump_reader;

/* Whether a long input starts with so many chunks that no other format need search all of it. */
bool stream_is_evident(struct bytes input);

#endif
