#include "record/linux/program.h"

#include "record/linux/kernel_files.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *program_find(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? mem_string(name) : NULL;
    const char *folder = getenv("PATH");
    folder = folder ? folder : "/bin:/usr/bin";
    do {
        int length = (int)strcspn(folder, ":");
        char *path = mem_format("%.*s%s%s", length, folder, length ? "/" : "", name);
        if (is_program(path))
            return path;
        free(path);
        folder += length;
    } while (*folder++);
    return NULL;
}

const char *program_privilege(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || statvfs(path, &mount) != 0 || (mount.f_flag & ST_NOSUID) ||
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return NULL;
    if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
        return "is set-user-ID";
    if ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) && status.st_gid != getgid())
        return "is set-group-ID";
    return getuid() && getxattr(path, "security.capability", NULL, 0) > 0 ? "has capabilities"
                                                                          : NULL;
}

/* What makes the process one that its own user may not look into, or NULL. */
static const char *find_secrecy(const char *path)
{
    return access(path, R_OK) != 0 ? "is not readable" : program_privilege(path);
}

struct error *program_check(const char *name)
{
    char *path = program_find(name);
    const char *secrecy = path ? find_secrecy(path) : NULL;
    free(path);
    if (!secrecy || kernel_number(0, "/proc/sys/fs/suid_dumpable") == 1)
        return NULL;
    return error_new("%s %s, so the kernel stops measuring it as it starts; %s", name, secrecy,
                     getuid() ? "run bareperf itself as root" : "use -a, or -P once it runs");
}
