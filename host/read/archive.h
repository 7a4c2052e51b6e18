/*
 * A recording packed with the files that it needs. docs/archives.md describes the format. Members
 * are unpacked on demand into files that have no name, so nothing in an archive can say where.
 */
#ifndef BAREPERF_READ_ARCHIVE_H
#define BAREPERF_READ_ARCHIVE_H

#include "base/input.h"

#define ARCHIVE_MAGIC "\211BPARCH\n"
#define ARCHIVE_RECORDING "recording"
#define ARCHIVE_PART_FORMAT "recording %u" /* a file that lay beside it, from perf's threads */
#define ARCHIVE_SOURCE_FORMAT "source %s"

enum {
    ARCHIVE_VERSION = 1,
    ARCHIVE_MOST_MEMBERS = 1 << 20,
};

struct archive;

/*
 * If the input is an archive, it is replaced with the recording inside. Otherwise `archive` stays
 * NULL. Close the archive after a failure too.
 */
struct error *archive_open(const char *name, struct bytes *input, struct archive **archive);
void archive_close(struct archive *archive);
/* When its recording was last changed, in seconds since 1970. */
uint64_t archive_recorded_at(const struct archive *archive);

struct unpacked_file {
    int descriptor;     /* the caller's; -1 if there is no such member, or it is damaged */
    const char *origin; /* the path that it had, for messages */
};

/* The archive may be NULL. Damage is a warning. Safe from many threads. */
struct unpacked_file archive_unpack(struct archive *archive, const char *member);
/* The same, mapped for input_close() to end. Returns whether the member was there. */
bool archive_input(struct archive *archive, const char *member, struct bytes *input);

#endif
