#include "record/linux/access.h"

#include "record/linux/kernel_files.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_event_open(struct perf_event_attr *attr, int tid, int cpu, int group)
{
    attr->size = sizeof *attr;
    return (int)syscall(SYS_perf_event_open, attr, tid, cpu, group, PERF_FLAG_FD_CLOEXEC);
}

int perf_event_open_in_cgroup(struct perf_event_attr *attr, int folder, int cpu, int group)
{
    attr->size = sizeof *attr;
    return (int)syscall(SYS_perf_event_open, attr, folder, cpu, group,
                        PERF_FLAG_FD_CLOEXEC | PERF_FLAG_PID_CGROUP);
}

struct perf_event_attr dummy_attr(void)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
}

static bool opens(struct perf_event_attr attr, int tid, int cpu)
{
    attr.disabled = 1;
    int file = perf_event_open(&attr, tid, cpu, -1);
    return file >= 0 && close(file) == 0;
}

bool access_accepts(struct perf_event_attr attr)
{
    return opens(attr, 0, -1);
}

bool access_has_pmu(void)
{
    struct perf_event_attr cycles = dummy_attr();
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = PERF_COUNT_HW_CPU_CYCLES;
    return access_accepts(cycles) || errno == EOPNOTSUPP;
}

int64_t access_sysctl(const char *name, int64_t otherwise)
{
    return kernel_number(otherwise, "/proc/sys/kernel/%s", name);
}

static bool has_capability(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return (sets[CAP_TO_INDEX(CAP_PERFMON)].effective & CAP_TO_MASK(CAP_PERFMON)) ||
           (sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN));
}

static bool is_in_user_namespace(void)
{
    char *map = kernel_text("/proc/self/uid_map");
    bool is_inside = map && !strstr(map, " 4294967295");
    free(map);
    return is_inside;
}

/* The kernel checks the flags before anything else, so any other answer did not come from it. */
static bool is_intercepted(void)
{
    return syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0 && errno != EINVAL;
}

static struct error *explain_interception(void)
{
    if (task_status_number((uint32_t)getpid(), "Seccomp", 0) > 0)
        return error_new("a seccomp filter blocks perf_event_open, whatever the sysctls say; "
                         "in Docker, run with --cap-add PERFMON");
    return error_new("this kernel has no perf_event_open (CONFIG_PERF_EVENTS)");
}

static struct error *explain_refusal(enum access_level level)
{
    static const char *const goals[] = {
        [ACCESS_OWN_TASKS] = "perf_event_open",
        [ACCESS_KERNEL] = "measuring the kernel",
        [ACCESS_ALL_CPUS] = "measuring whole CPUs",
    };
    int highest = 2 - (int)level;
    int paranoid = (int)access_sysctl("perf_event_paranoid", 2);
    bool is_confined = is_in_user_namespace();
    if (paranoid <= highest || (has_capability() && !is_confined))
        return error_new("%s is refused by a security module such as SELinux, or by kernel "
                         "lockdown; kernel.perf_event_paranoid allows it",
                         goals[level]);
    const char *privilege = is_confined ? "CAP_PERFMON outside this user namespace"
                            : geteuid() ? "root or CAP_PERFMON"
                                        : "the capability CAP_PERFMON, which root lacks here,";
    return error_new("%s needs %s or 'sysctl kernel.perf_event_paranoid=%d' (it is %d)",
                     goals[level], privilege, highest, paranoid);
}

struct error *access_check(enum access_level level)
{
    struct perf_event_attr attr = dummy_attr();
    attr.exclude_kernel = level != ACCESS_KERNEL;
    if (level == ACCESS_ALL_CPUS ? opens(attr, -1, sched_getcpu()) : access_accepts(attr))
        return NULL;
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        return error_errno("cannot open an event");
    struct error *error = is_intercepted() ? explain_interception() : explain_refusal(level);
    error->number = EACCES;
    return error;
}
