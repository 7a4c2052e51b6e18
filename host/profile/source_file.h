/* The lines of a source file that debug information names. */
#ifndef BAREPERF_PROFILE_SOURCE_FILE_H
#define BAREPERF_PROFILE_SOURCE_FILE_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"
#include "read/archive.h"

#include <time.h>

struct source_file {
    text_list lines; /* with tabs expanded; not yet inert */
    time_t changed;
    struct arena arena;
};

/*
 * The path and then ever shorter ends of it are tried in `folder` first, and then the archive.
 * Either may be NULL.
 */
struct error *source_file_read(struct source_file *file, const char *path, const char *folder,
                               struct archive *archive);
void source_file_free(struct source_file *file);

#endif
