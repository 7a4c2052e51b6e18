/* The recording's file. It is written under another name, and takes its own only when whole. */
#include "perf_program.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int file = -1;
static const char *final_path;
static char partial_path[PATH_MAX]; /* empty if the output is a device or a pipe */

/* The kernel's ramfs copies the whole file at each write that extends it. With small writes that
 * leaves the workload no time to run. */
static char block[64 * 1024];
static size_t block_used;

static const char *open_output(const char *path)
{
    struct stat found;

    final_path = path;
    partial_path[0] = '\0';
    if (stat(path, &found) == 0 && !S_ISREG(found.st_mode)) {
        file = open(path, O_WRONLY | O_CLOEXEC);
    } else if (path[0] == '\0') {
        errno = ENOENT;
    } else if ((size_t)snprintf(partial_path, sizeof partial_path, "%s.part", path) >=
               sizeof partial_path) {
        errno = ENAMETOOLONG;
    } else {
        (void)unlink(partial_path); /* left by a run that was killed */
        file = open(partial_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    }
    return file >= 0 ? NULL : strerror(errno);
}

static const char *write_all(const void *bytes, size_t size)
{
    for (const char *at = bytes; size > 0;) {
        ssize_t written = write(file, at, size);

        if (written > 0) {
            at += written;
            size -= (size_t)written;
        } else if (written == 0 || errno != EINTR) {
            return strerror(written == 0 ? ENOSPC : errno);
        }
    }
    return NULL;
}

static const char *write_block(void)
{
    size_t size = block_used;

    block_used = 0;
    return write_all(block, size);
}

static const char *write_output(const void *bytes, size_t size)
{
    const char *cause = NULL;

    if (partial_path[0] == '\0') { /* its reader may be waiting */
        return write_all(bytes, size);
    }
    for (const char *at = bytes; size > 0 && cause == NULL;) {
        size_t room = sizeof block - block_used;
        size_t taken = size < room ? size : room;

        memcpy(block + block_used, at, taken);
        block_used += taken;
        at += taken;
        size -= taken;
        if (taken == room) {
            cause = write_block();
        }
    }
    return cause;
}

static const char *close_output(bool keep)
{
    const char *cause = write_block();

    if (close(file) != 0 && cause == NULL) {
        cause = strerror(errno);
    }
    file = -1;
    if (partial_path[0] == '\0') {
        return cause;
    }
    if (!keep || cause != NULL) {
        (void)unlink(partial_path);
        return cause;
    }
    if (rename(partial_path, final_path) != 0) {
        return "it cannot be replaced, so the recording is beside it, ending in .part";
    }
    return NULL;
}

const struct bareperf_shell_files perf_files = {"/storage/data/perf.data", open_output,
                                                write_output, close_output};
