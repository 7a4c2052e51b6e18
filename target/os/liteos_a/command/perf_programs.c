/* The workload, as a child process. */
#include "perf_program.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CANNOT_RUN 127
#define KILLED_BY_SIGNAL 128

static volatile pid_t child;
static int first_priority;
static bool outranks;

void perf_outrank_workload(void)
{
    first_priority = getpriority(PRIO_PROCESS, 0);
    outranks = setpriority(PRIO_PROCESS, 0, first_priority - 1) == 0;
}

void perf_end_workload(void)
{
    if (child > 0) {
        (void)kill(child, SIGTERM);
    }
}

/* Looks before the fork, since afterwards the cause of a failure has no way back. */
static const char *find_program(const char *name, char *path, size_t size)
{
    const char *folders = getenv("PATH");

    if (strchr(name, '/') != NULL) {
        if ((size_t)snprintf(path, size, "%s", name) >= size) {
            return strerror(ENAMETOOLONG);
        }
        return access(path, X_OK) == 0 ? NULL : strerror(errno);
    }
    for (folders = folders != NULL ? folders : "/bin:/usr/bin"; *folders != '\0';) {
        size_t length = strcspn(folders, ":");

        if (length > 0 &&
            (size_t)snprintf(path, size, "%.*s/%s", (int)length, folders, name) < size &&
            access(path, X_OK) == 0) {
            return NULL;
        }
        folders += length + (folders[length] == ':');
    }
    return "no such program in PATH";
}

static const char *start(int argc, const char *const *argv)
{
    char path[PATH_MAX];
    const char *cause = find_program(argv[0], path, sizeof path);

    (void)argc; /* argv is the tail of main's, terminator and all */
    if (cause != NULL) {
        return cause;
    }
    child = fork();
    if (child == 0) {
        if (outranks) {
            (void)setpriority(PRIO_PROCESS, 0, first_priority);
        }
        execv(path, (char *const *)argv);
        _exit(CANNOT_RUN);
    }
    return child > 0 ? NULL : strerror(errno);
}

static bool ended(bool wait, int *status)
{
    int how = 0;
    pid_t found = waitpid(child, &how, wait ? 0 : WNOHANG);

    if (found == 0 || (found < 0 && errno == EINTR)) {
        return false;
    }
    child = 0;
    if (found < 0) {
        *status = EXIT_FAILURE;
    } else {
        *status = WIFSIGNALED(how) ? KILLED_BY_SIGNAL + WTERMSIG(how) : WEXITSTATUS(how);
    }
    return true;
}

const struct bareperf_shell_programs perf_programs = {start, ended};
