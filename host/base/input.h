/* Every input is read as one block of mapped memory, so that it costs no heap. */
#ifndef BAREPERF_BASE_INPUT_H
#define BAREPERF_BASE_INPUT_H

#include "base/cursor.h"
#include "base/out.h"

/* Maps a file; "-" is standard input. A pipe is first copied to a spool. */
struct error *input_open(const char *path, struct bytes *input);
/* Maps an open regular file, which may then be closed. */
struct error *input_map(int file, const char *name, struct bytes *input);
void input_close(struct bytes *input);
/* Lets a part that has been read leave resident memory. It can still be read again. */
void input_release(struct bytes input, size_t offset, size_t size);

/*
 * From now on, the part that a mapped file loses by shrinking reads as zeros, and does not end the
 * program. The second function tells whether any such part was read since it was last called.
 */
void input_outlive_shrinking(void);
bool input_has_shrunk(void);

/* A nameless temporary file in TMPDIR, for data that must be converted before it is read. */
struct error *spool_open(struct out *spool);
/* Closes the spool, and maps what was written for input_close() to end. */
struct error *spool_to_input(struct out *spool, struct bytes *input);

/* A small file, such as one in /proc or /sys, as a string to free(); NULL and errno on failure. */
char *file_read_text(const char *path, size_t *size_or_null);

#endif
