/* The parts of perf.data that describe the machine and the events. */
#ifndef BAREPERF_RECORD_LINUX_HEADER_FEATURES_H
#define BAREPERF_RECORD_LINUX_HEADER_FEATURES_H

#include "record/linux/writer.h"

enum {
    /* What a compressed record may expand to, at most. */
    DECOMPRESSED_BYTES = 256 << 10
};

/* Appends the body of one enum perf_feature; nothing, if there is nothing to say. */
void feature_write(unsigned feature, const struct writer *writer, struct out *body);
/* The attribute, without the newer members that it leaves 0, so that older tools accept it. */
void attr_write(const struct perf_event_attr *attr, struct out *out);

#define WRITTEN_ATTR_SIZE PERF_ATTR_SIZE_VER5

#endif
