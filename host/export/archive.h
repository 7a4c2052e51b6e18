/* Packs a recording with the files that its samples were named and unwound from. */
#ifndef BAREPERF_EXPORT_ARCHIVE_H
#define BAREPERF_EXPORT_ARCHIVE_H

#include "profile/profile.h"

struct archive_job {
    const struct profile *profile; /* of one recording, unfiltered, with lines and inlined calls */
    bool packs_sources;
    const char *source_folder; /* or NULL: see source_file_read() */

    /* Results. */
    size_t file_count; /* beside the recording */
    uint64_t packed_bytes;
};

struct error *export_archive(struct archive_job *job, struct out *out);

#endif
