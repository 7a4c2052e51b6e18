/* Writes what read/archive.h reads. */
#ifndef BAREPERF_WRITE_ARCHIVE_WRITER_H
#define BAREPERF_WRITE_ARCHIVE_WRITER_H

#include "base/names.h"
#include "read/archive.h"

#include <time.h>

struct archive_writer {
    struct out *out;
    struct names members;
    uint64_t packed_bytes;
    struct error *error; /* the first */
};

void archive_writer_begin(struct archive_writer *writer, struct out *out);
/* Does nothing if there is a member of that name already. */
void archive_writer_add(struct archive_writer *writer, const char *member, const char *origin,
                        time_t changed, struct bytes contents);
struct error *archive_writer_end(struct archive_writer *writer);

#endif
