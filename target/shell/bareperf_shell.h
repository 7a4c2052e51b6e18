/* The `perf` command, for any shell. It needs no C library or heap, and 2.5 KB of stack. */
#ifndef BAREPERF_SHELL_H
#define BAREPERF_SHELL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Operations that return text give NULL for success, and otherwise the cause of the failure. */

/* Runs the workload of `stat` and `record`. */
struct bareperf_shell_programs {
    const char *(*start)(int argc, const char *const *argv);
    /* Whether the program has ended, and then its status: 127 if it could not be run. */
    bool (*ended)(bool wait, int *status);
};

/* Saves what `record` collects. A file that is already there stays as it is until close(true). */
struct bareperf_shell_files {
    const char *default_path; /* NULL to record to the console unless -o names a file */
    const char *(*open)(const char *path);
    const char *(*write)(const void *bytes, size_t size);
    const char *(*close)(bool keep);
};

struct bareperf_shell {
    /* Shows one whole line, which ends in a newline. */
    void (*print)(const char *line);
    /* Lets other tasks run for about that long, and at least for a tick. */
    void (*sleep_ms)(uint32_t ms);

    /* The rest may be NULL. */
    bool (*interrupted)(void); /* whether Ctrl-C has been typed; must not wait */
    const struct bareperf_shell_programs *programs;
    const struct bareperf_shell_files *files;
};

/* argv holds the words after "perf". Returns 0, 1 for a failure, 2 for wrong usage, or the status
 * of the workload. Call it from one task at a time, of any priority that gets to run. */
int bareperf_command(const struct bareperf_shell *shell, int argc, const char *const *argv);

/* The same for the text after "perf", which it splits at blanks, in place. */
int bareperf_command_line(const struct bareperf_shell *shell, char *line);

#ifdef __cplusplus
}
#endif

#endif
