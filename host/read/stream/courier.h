/* The second pass over a stream: its samples and intervals, as every reader yields them. */
#ifndef BAREPERF_READ_STREAM_COURIER_H
#define BAREPERF_READ_STREAM_COURIER_H

#include "read/stream/index.h"

struct courier;

/* Takes up the stream at `position`. The index must have published the chunks that it is given. */
NEVER_NULL struct courier *courier_new(const struct stream_index *index,
                                       const struct stream_position *position);
void courier_free(struct courier *courier);

/* Delivers a series of whole chunks. After the stream's last, all intervals end. */
void courier_deliver(struct courier *courier, struct bytes chunks, bool is_last, struct sink *sink);

/* A reader's describe(), for the samples delivered here. */
void courier_describe(const struct recording *recording, const struct sample *sample,
                      struct out *text);

#endif
