/* The parts of perf.data that describe the recording and its events. */
#ifndef BAREPERF_WRITE_HEADER_FEATURES_H
#define BAREPERF_WRITE_HEADER_FEATURES_H

#include "write/writer.h"

enum {
    /* What a compressed record may expand to, at most. */
    DECOMPRESSED_BYTES = 256 << 10
};

/* Appends the body of one enum perf_feature; nothing, if there is nothing to say. */
void feature_write(unsigned feature, const struct writer *writer, struct out *body);
void feature_write_text(struct out *out, const char *text, size_t length);
void feature_write_string(struct out *out, const char *text);
/* The attribute, without the newer members that it leaves 0, so that older tools accept it. */
void attr_write(const struct perf_event_attr *attr, struct out *out);

#define WRITTEN_ATTR_SIZE PERF_ATTR_SIZE_VER5

#endif
