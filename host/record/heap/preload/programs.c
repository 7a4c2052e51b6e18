/*
 * Watches code come and go. The recorder hears of each program that is about to run, so that it can
 * say if that program's heap will be missing.
 */
#include "record/heap/preload/tracker.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <unistd.h>

static struct {
    __typeof__(dlclose) *dlclose;
    __typeof__(execve) *execve;
    __typeof__(execv) *execv;
    __typeof__(execvp) *execvp;
    __typeof__(execvpe) *execvpe;
    __typeof__(posix_spawn) *posix_spawn;
    __typeof__(posix_spawnp) *posix_spawnp;
    __typeof__(_exit) *_exit;
} next;

#define LOOK_UP(name) (next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name))

/* dlsym() is not safe after a fork, so this comes first. Only another constructor can be earlier.
 */
static __attribute__((constructor)) void look_up(void)
{
    if (next.posix_spawnp)
        return;
    LOOK_UP(_exit);
    LOOK_UP(dlclose);
    LOOK_UP(execve);
    LOOK_UP(execv);
    LOOK_UP(execvp);
    LOOK_UP(execvpe);
    LOOK_UP(posix_spawn);
    LOOK_UP(posix_spawnp);
}

static bool preloads_us(char *const *environment)
{
    const char *libraries = environment_value(environment, "LD_PRELOAD");
    return libraries && strstr(libraries, HEAP_LIBRARY_NAME) &&
           environment_value(environment, HEAP_CHANNEL_VARIABLE);
}

/* The child of a vfork() may call this, so it leaves the tracker alone. */
static void announce(const char *path, bool is_searched, char *const *environment)
{
    look_up();
    if (!sender_is_open())
        return;
    int old_errno = errno;
    char whole[PATH_MAX];
    size_t length = 0;
    bool is_relative = path[0] != '/' && (!is_searched || strchr(path, '/'));
    if (is_relative && getcwd(whole, sizeof whole)) {
        length = strlen(whole);
        whole[length++] = '/';
    }
    size_t added = strnlen(path, sizeof whole - length);
    memcpy(whole + length, path, added);
    uint8_t flags = !preloads_us(environment)    ? MESSAGE_DROPS_LIBRARY
                    : !sender_can_be_inherited() ? MESSAGE_CHANGES_USER
                                                 : 0;
    sender_send((struct heap_message){.kind = MESSAGE_EXEC, .flags = flags}, whole, length + added);
    errno = old_errno;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
EXPORTED int execve(const char *path, char *const words[], char *const environment[])
{
    announce(path, false, environment);
    return next.execve(path, words, environment);
}

EXPORTED int execv(const char *path, char *const words[])
{
    announce(path, false, environ);
    return next.execv(path, words);
}

EXPORTED int execvp(const char *name, char *const words[])
{
    announce(name, true, environ);
    return next.execvp(name, words);
}

EXPORTED int execvpe(const char *name, char *const words[], char *const environment[])
{
    announce(name, true, environment);
    return next.execvpe(name, words, environment);
}

/* The C library's execl() and its kin would go around the functions above. */
static int exec_listed(__typeof__(execve) *exec, const char *path, const char *first, va_list rest,
                       bool has_environment)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    /* On the stack, since this may be the child of a vfork(). */
    char **words = alloca((count + 1) * sizeof *words);
    words[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        words[i] = va_arg(rest, char *);
    return exec(path, words, has_environment ? va_arg(rest, char *const *) : environ);
}

#define LISTED_EXEC(name, exec, has_environment)                                                   \
    EXPORTED int name(const char *path, const char *first, ...)                                    \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_listed(exec, path, first, rest, has_environment);                        \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

LISTED_EXEC(execl, execve, false)
LISTED_EXEC(execle, execve, true)
LISTED_EXEC(execlp, execvpe, false)

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const words[],
                         char *const environment[])
{
    announce(path, false, environment);
    return next.posix_spawn(pid, path, actions, attributes, words, environment);
}

EXPORTED int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const words[],
                          char *const environment[])
{
    announce(name, true, environment);
    return next.posix_spawnp(pid, name, actions, attributes, words, environment);
}

/* Forked children usually end so. The time decides whether their heaps were there at the peak. */
EXPORTED void _exit(int status)
{
    look_up();
    if (tracker_has_own_heap())
        track_exit();
    next._exit(status);
    __builtin_unreachable();
}

/* Other code may come to the addresses that this frees. */
EXPORTED int dlclose(void *handle)
{
    look_up();
    int result = next.dlclose(handle);
    track_unloading();
    return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
