/* Where a recording goes. An earlier one stays in place until the new one is published. */
#ifndef BAREPERF_RECORD_OUTPUT_H
#define BAREPERF_RECORD_OUTPUT_H

#include "base/error.h"

struct output {
    const char *name; /* for messages */
    int file;
    bool is_stream; /* a pipe, a device or standard output */
    bool has_predecessor;
    char *path;
    char *temporary_path; /* until it is published */
    struct unfinished *unfinished;
};

/* NULL is perf.data, and "-" standard output. Only the owner may read a new file. */
struct error *output_open(struct output *output, const char *name);
/* Gives the file its name, and an earlier one that name with ".old". Does nothing a second time. */
struct error *output_publish(struct output *output);
/* Removes the file if it was never published. */
struct error *output_close(struct output *output);

#endif
