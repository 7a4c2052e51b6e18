#include "record/linux/tracefs.h"

#include "record/linux/kernel_files.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *const usual_roots[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};

static const char *mount_detached(void)
{
    static char path[32];
    if (*path)
        return path;
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return NULL;
    int mount = syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0
                    ? (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0)
                    : -1;
    close(context);
    if (mount < 0)
        return NULL;
    snprintf(path, sizeof path, "/proc/self/fd/%d", mount);
    return path;
}

struct error *tracefs_root(const char **root)
{
    for (size_t i = 0; i < COUNT_OF(usual_roots); i++) {
        char events[64];
        *root = usual_roots[i];
        snprintf(events, sizeof events, "%s/events", *root);
        if (access(events, R_OK | X_OK) == 0)
            return NULL;
    }
    *root = mount_detached();
    if (*root)
        return NULL;
    if (errno == ENODEV)
        return error_new("this kernel has no tracepoints (CONFIG_TRACING)");
    return error_new("tracepoints need root (CAP_SYS_ADMIN), or tracefs mounted and readable at %s",
                     usual_roots[0]);
}

void tracefs_match(const char *root, const char *subsystems, const char *names, text_list *found,
                   struct arena *texts)
{
    text_list folders = {0};
    kernel_entries(&folders, texts, "%s/events", root);
    vec_each(folder, &folders) {
        if (fnmatch(subsystems, *folder, 0) != 0)
            continue;
        text_list entries = {0};
        kernel_entries(&entries, texts, "%s/events/%s", root, *folder);
        vec_each(entry, &entries) {
            if (fnmatch(names, *entry, 0) == 0 &&
                access(arena_format(texts, "%s/events/%s/%s/id", root, *folder, *entry), F_OK) == 0)
                vec_push(found, arena_format(texts, "%s/%s", *folder, *entry));
        }
        vec_free(&entries);
    }
    vec_free(&folders);
}

const char *tracepoint_name(const char *tracepoint, struct arena *texts)
{
    char *name = arena_string(texts, tracepoint);
    name[strcspn(name, "/")] = ':';
    return name;
}

struct error *tracefs_id(const char *root, const char *tracepoint, uint64_t *id)
{
    int64_t number = kernel_number(-1, "%s/events/%s/id", root, tracepoint);
    *id = (uint64_t)number;
    if (number >= 0)
        return NULL;
    if (errno == ENOENT)
        return error_new("this kernel has no tracepoint %s", tracepoint);
    return error_errno("tracepoints need root, or read access to %s/events", root);
}
