#include "library/served_device.h"

#include "bareperf_device.h"
#include "base/notice.h"
#include "library/device_protocol.h"
#include "library/serving.h"
#include "record/linux/access.h"
#include "record/linux/kernel_files.h"

#define FUSE_USE_VERSION 35
#include <errno.h>
#include <fuse.h>
#include <unistd.h>

static bool sees_all_cpus;
static char *last_complaint; /* of libfuse's, which would otherwise print it */

static int describe_node(const char *path, struct stat *status, struct fuse_file_info *file)
{
    (void)path;
    (void)file;
    *status = (struct stat){.st_mode = S_IFREG | BAREPERF_DEVICE_MODE,
                            .st_nlink = 1,
                            .st_uid = getuid(),
                            .st_gid = getgid()};
    return 0;
}

static int open_node(const char *path, struct fuse_file_info *file)
{
    static uint64_t client_count;
    (void)path;
    file->fh = ++client_count;
    file->direct_io = true;
    file->nonseekable = true;
    return 0;
}

static int read_node(const char *path, char *buffer, size_t size, off_t offset,
                     struct fuse_file_info *file)
{
    (void)path;
    (void)offset;
    return device_read(file->fh, buffer, size);
}

static int close_node(const char *path, struct fuse_file_info *file)
{
    (void)path;
    device_close(file->fh);
    return 0;
}

static int write_node(const char *path, const char *buffer, size_t size, off_t offset,
                      struct fuse_file_info *file)
{
    (void)path;
    (void)offset;
    /* FUSE names the calling thread, or 0 if it is in a namespace that this process cannot see. */
    int64_t caller = task_status_number((uint32_t)fuse_get_context()->pid, "Tgid", 0);
    if (!sees_all_cpus && caller <= 0) {
        notice_note("refused a configuration: its writer is in another PID namespace");
        return BAREPERF_DEVICE_REFUSED;
    }
    library_set_default_scope(sees_all_cpus ? SCOPE_WHOLE_SYSTEM : (uint32_t)caller);
    return device_configure(file->fh, buffer, size);
}

static int control_node(const char *path, unsigned request, void *argument,
                        struct fuse_file_info *file, unsigned flags, void *data)
{
    (void)path;
    (void)file;
    (void)flags;
    (void)data;
    return device_control(request, (uintptr_t)argument);
}

PRINTF_LIKE(2, 0)
static void keep_complaint(enum fuse_log_level level, const char *format, va_list arguments)
{
    (void)level;
    free(last_complaint);
    last_complaint = mem_vformat(format, arguments);
    last_complaint[strcspn(last_complaint, "\n")] = '\0';
}

static struct error *refusal(const char *path)
{
    return error_new("cannot serve %s: %s", path,
                     last_complaint ? last_complaint
                                    : "FUSE refused; an ordinary user needs "
                                      "fusermount3 and access to /dev/fuse");
}

static struct error *mount_and_serve(struct fuse *fuse, const char *path)
{
    if (fuse_mount(fuse, path) != 0)
        return refusal(path);
    notice_note("serving %s; it measures %s", path,
                sees_all_cpus ? "the whole system"
                              : "the process that configures it, and its later children");
    int result = fuse_loop(fuse); /* a signal's number, or a negative errno */
    fuse_unmount(fuse);
    errno = -result;
    return result < 0 ? error_errno("serving %s failed", path) : NULL;
}

struct error *device_serve(const char *path)
{
    static const struct fuse_operations operations = {.getattr = describe_node,
                                                      .open = open_node,
                                                      .read = read_node,
                                                      .write = write_node,
                                                      .release = close_node,
                                                      .ioctl = control_node};
    struct stat status;
    if (stat(path, &status) != 0)
        return error_errno("cannot serve %s (it must be an existing empty file)", path);
    if (!S_ISREG(status.st_mode) || status.st_size != 0)
        return error_new("cannot serve %s: it is not an empty file", path);
    TRY(access_check(ACCESS_OWN_TASKS));
    struct error *limit = access_check(ACCESS_ALL_CPUS);
    sees_all_cpus = !limit;
    error_free(limit);

    fuse_set_log_func(keep_complaint);
    char *words[] = {(char[]){"bareperf"}, (char[]){"-odefault_permissions,fsname=bareperf"}};
    struct fuse_args arguments = FUSE_ARGS_INIT(COUNT_OF(words), words);
    struct fuse *fuse = fuse_new(&arguments, &operations, sizeof operations, NULL);
    fuse_opt_free_args(&arguments);
    if (!fuse)
        return refusal(path);
    /* Before the mount, so that no signal can leave it behind. */
    fuse_set_signal_handlers(fuse_get_session(fuse));
    struct error *error = mount_and_serve(fuse, path);
    fuse_remove_signal_handlers(fuse_get_session(fuse));
    fuse_destroy(fuse);
    return error;
}
