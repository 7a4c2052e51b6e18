#include "record/board/port_lock.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_PREFIX "/var/lock/LCK.."

struct port_lock {
    char *path;
};

/* As minicom names it: /dev/pts/3 has LCK..pts_3, and a link outside /dev goes by its last part. */
static char *lock_path_of(const char *device)
{
    const char *name =
        text_starts_with(device, "/dev/") ? device + strlen("/dev/") : text_base_name(device);
    char *path = mem_format(LOCK_PREFIX "%s", name);
    for (char *slash = path + strlen(LOCK_PREFIX); (slash = strchr(slash, '/'));)
        *slash = '_';
    return path;
}

/* 0 if there is no such file, or its process has ended. Anyone may have put it there. */
static pid_t holder_of(const char *path)
{
    char text[32] = "";
    int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return 0;
    long pid = read(file, text, sizeof text - 1) > 0 ? strtol(text, NULL, 10) : 0;
    close(file);
    bool lives = pid > 0 && pid <= INT32_MAX && (kill((pid_t)pid, 0) == 0 || errno == EPERM);
    return lives && pid != getpid() ? (pid_t)pid : 0;
}

/* A lock outlives a process that is killed, whose id may since have gone to another. */
static bool may_have_open(pid_t pid, const char *device)
{
    char *path = mem_format("/proc/%d/fd", pid);
    DIR *files = opendir(path);
    free(path);
    if (!files)
        return true;
    struct stat wanted = {0}, status;
    bool is_open = stat(device, &wanted) != 0;
    for (const struct dirent *file; !is_open && (file = readdir(files));)
        is_open = fstatat(dirfd(files), file->d_name, &status, 0) == 0 && S_ISCHR(status.st_mode) &&
                  status.st_rdev == wanted.st_rdev;
    closedir(files);
    return is_open;
}

static struct error *check_free(const char *device, const char *name)
{
    char *path = lock_path_of(name);
    pid_t holder = holder_of(path);
    struct error *error =
        holder && may_have_open(holder, device)
            ? error_new("%s is in use by process %d, which holds %s", device, holder, path)
            : NULL;
    free(path);
    return error;
}

static struct port_lock *make_lock(const char *device)
{
    char *path = lock_path_of(device);
    unlink(path); /* its holder has ended */
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (file < 0) {
        free(path);
        return NULL;
    }
    dprintf(file, "%10d\n", getpid());
    close(file);
    struct port_lock *lock = mem_new(struct port_lock);
    lock->path = path;
    return lock;
}

struct error *port_lock_take(const char *device, struct port_lock **lock)
{
    char *real = realpath(device, NULL);
    struct error *error = check_free(device, device);
    if (!error && real)
        error = check_free(device, real);
    *lock = error ? NULL : make_lock(real ? real : device);
    free(real);
    return error;
}

void port_lock_release(struct port_lock *lock)
{
    if (!lock)
        return;
    unlink(lock->path);
    free(lock->path);
    free(lock);
}
