#include "record/linux/descriptors.h"

#include "base/text.h"
#include "record/linux/access.h"
#include "record/linux/allocator_probe.h"
#include "record/linux/kernel_files.h"
#include "record/linux/program.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

static bool is_about_scheduling(const struct linux_event *event)
{
    return event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS);
}

/* With the kernel left out, such an event opens, and counts nothing. */
static bool happens_only_in_kernel(const struct linux_event *event)
{
    if (event->attr.type == PERF_TYPE_TRACEPOINT)
        return !event->is_allocator &&
               !(event->tracepoint && text_starts_with(event->tracepoint, "syscalls/"));
    return is_about_scheduling(event) ||
           event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES);
}

bool event_needs_switch_records(const struct linux_event *event)
{
    return is_about_scheduling(event) &&
           (event->attr.exclude_kernel ||
            !access_accepts(
                (struct perf_event_attr){.type = event->attr.type, .config = event->attr.config}));
}

/* Changes what may have caused the failure, if the user did not ask for it. */
static bool relax(struct linux_event *event, int failure)
{
    struct perf_event_attr *attr = &event->attr;
    if ((failure == EACCES || failure == EPERM) && !attr->exclude_kernel && !event->has_modes &&
        !happens_only_in_kernel(event)) {
        attr->exclude_kernel = attr->exclude_hv = event->omits_kernel = true;
        return true;
    }
    if ((failure == EINVAL || failure == EOPNOTSUPP) && event->is_most_precise &&
        attr->precise_ip) {
        attr->precise_ip--;
        return true;
    }
    /* Some PMUs cannot count in guests, and insist on being told so. */
    if (failure == EOPNOTSUPP && !attr->exclude_guest && !attr->exclude_host) {
        attr->exclude_guest = true;
        return true;
    }
    return false;
}

static struct error *explain_refusal(const struct linux_event *event, uint32_t tid)
{
    TRY(access_check(ACCESS_OWN_TASKS));
    if (tid == NO_ID)
        TRY(access_check(ACCESS_ALL_CPUS));
    if (!event->attr.exclude_kernel)
        TRY(access_check(ACCESS_KERNEL));
    struct perf_event_attr probe = dummy_attr();
    int file = perf_event_open(&probe, (int)tid, -1, -1);
    if (file < 0 && tid != NO_ID)
        return error_new("task %u is another user's, or privileged; measuring it needs root or "
                         "CAP_PERFMON",
                         tid);
    if (file >= 0)
        close(file);
    return error_new("the kernel does not permit this use of the event; it may need root or "
                     "'sysctl kernel.perf_event_paranoid=-1'");
}

static struct error *explain_shortage(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    return error_new("too few file descriptors: each event takes one for each thread and CPU, and "
                     "the limit is %" PRIu64 "; raise it with 'ulimit -n'",
                     (uint64_t)limit.rlim_cur);
}

static struct error *explain_rejection(const struct linux_event *event, int failure)
{
    bool is_cpu_event = event->attr.type == PERF_TYPE_HARDWARE ||
                        event->attr.type == PERF_TYPE_HW_CACHE || event->attr.type == PERF_TYPE_RAW;
    if (is_cpu_event && !access_has_pmu())
        return error_new("this machine has no hardware counters (PMU), as is usual in a VM");
    if (event->attr.branch_sample_type && (failure == EOPNOTSUPP || !event_is_hardware(event)))
        return error_new("-b needs a hardware event, on a CPU that records its last branches");
    if (event->omits_kernel && failure == EINVAL)
        TRY(access_check(ACCESS_KERNEL));
    if (event->attr.precise_ip)
        return error_new("this CPU cannot sample the event so precisely; try without :p");
    if (event->joins_group && failure == EINVAL)
        return error_new("the CPU cannot count the whole group at once");
    struct perf_event_attr counter = {.type = event->attr.type, .config = event->attr.config};
    bool is_other_pmu = event_is_hardware(event) && !is_cpu_event;
    if (event->attr.sample_period &&
        (failure == EOPNOTSUPP || (is_other_pmu && access_accepts(counter))))
        return error_new("the PMU cannot sample this event, only count it");
    errno = failure;
    return is_cpu_event ? error_new("this CPU does not have the event")
                        : error_errno("the kernel does not accept the event");
}

struct error *event_open_failure(const struct linux_event *event, uint32_t tid, int failure)
{
    struct error *error;
    switch (failure) {
    case EACCES:
    case EPERM:
    case ENOSYS:
        error = explain_refusal(event, tid);
        break;
    case EMFILE:
        error = explain_shortage();
        break;
    case ENOSPC:
        error = error_new("the CPU has no free breakpoint register");
        break;
    case ENOENT:
    case ENODEV:
    case EINVAL:
    case EOPNOTSUPP:
        error = explain_rejection(event, failure);
        break;
    default:
        errno = failure;
        error = error_errno("perf_event_open failed");
    }
    error->number = failure;
    return error;
}

static int group_file(const descriptor_list *leader, const struct descriptor *member)
{
    int file = -1;
    for (size_t i = 0; leader && i < leader->count; i++) {
        const struct descriptor *candidate = &leader->items[i];
        if (candidate->tid == member->tid && candidate->cpu == member->cpu &&
            (file < 0 || candidate->part == member->part))
            file = candidate->file;
    }
    return file;
}

/* Within 6% of the period. Steps of the golden ratio keep any two CPUs' periods apart. */
static uint64_t staggered(uint64_t period, uint32_t cpu)
{
    double fraction = (double)(cpu * 618U % 1000) / 1000;
    return MAX((uint64_t)((double)period * (0.94 + 0.12 * fraction)), 1);
}

/* `place` has all but the file. A task that has ended is passed over. */
static struct error *open_one(descriptor_list *descriptors, struct linux_event *event,
                              const struct scope *scope, struct descriptor place,
                              const descriptor_list *leader)
{
    int group = group_file(leader, &place);
    do {
        struct perf_event_attr attr = event->attr;
        if (event->parts.count) {
            attr.type = event->parts.items[place.part].type;
            attr.config = event->parts.items[place.part].config;
        }
        /* Newer kernels refuse an ordinary user any call chain that does not say this too. */
        attr.exclude_callchain_kernel |= attr.exclude_kernel;
        if (event->staggers_period && !attr.freq)
            attr.sample_period = staggered(attr.sample_period, place.cpu);
        place.file =
            scope->has_cgroup
                ? perf_event_open_in_cgroup(&attr, scope->cgroup_file, (int)place.cpu, group)
                : perf_event_open(&attr, (int)place.tid, (int)place.cpu, group);
    } while (place.file < 0 && !descriptors->count && relax(event, errno));
    if (place.file < 0)
        return errno == ESRCH ? NULL : event_open_failure(event, place.tid, errno);
    vec_push(descriptors, place);
    if (!event->filter || ioctl(place.file, PERF_EVENT_IOC_SET_FILTER, event->filter) == 0)
        return NULL;
    /* Newer kernels allow filters only to those who may watch the kernel. */
    bool lacks_privilege = errno == EACCES;
    struct error *error = error_errno("the kernel does not accept the event's filter");
    return error_first(lacks_privilege ? access_check(ACCESS_KERNEL) : NULL, error);
}

static struct error *open_part(descriptor_list *descriptors, struct linux_event *event,
                               uint32_t part, const struct scope *scope, const id_list *cpus,
                               const descriptor_list *leader)
{
    const id_list *own_cpus = event->parts.count ? &event->parts.items[part].cpus : &(id_list){0};
    for (size_t task = 0; task < MAX(scope->tids.count, 1); task++) {
        uint32_t tid = scope->tids.count ? scope->tids.items[task] : NO_ID;
        vec_each(cpu, cpus) {
            if (*cpu == NO_ID || !own_cpus->count || ids_hold(own_cpus, *cpu))
                TRY(open_one(descriptors, event, scope, (struct descriptor){-1, tid, *cpu, part},
                             leader));
        }
    }
    return NULL;
}

/* Since Linux 5.13. */
static bool can_omit_processes(void)
{
    struct perf_event_attr attr = dummy_attr();
    attr.inherit = attr.inherit_thread = true;
    return access_accepts(attr);
}

struct error *descriptors_open(descriptor_list *descriptors, struct linux_event *event,
                               const struct scope *scope, bool is_per_cpu,
                               const descriptor_list *leader)
{
    if (event->problem)
        return error_new("%s", event->problem);
    if (scope->program)
        TRY(program_check(scope->program));
    if (event->is_uncore && (scope->tids.count || scope->has_cgroup))
        return error_new("it counts for a whole socket, so it needs -a");
    if (event->attr.exclude_kernel && event->attr.type != PERF_TYPE_TRACEPOINT &&
        happens_only_in_kernel(event))
        return error_new("it happens only in the kernel, which :u leaves out");
    if (event->is_allocator && !descriptors->count)
        TRY(allocator_probe_place(event, scope));
    /* A member is never stopped, or the kernel would not check that the group fits. */
    event->attr.disabled = !leader && !event->opens_running;
    event->attr.inherit = scope->inherits;
    event->attr.inherit_thread = scope->inherits && scope->omits_processes && can_omit_processes();
    event->attr.enable_on_exec = scope->starts_at_exec && !event->is_delayed;

    const id_list any_cpu = {.items = (uint32_t[]){NO_ID}, .count = 1};
    const id_list *cpus = is_per_cpu || !scope->tids.count ? &scope->cpus : &any_cpu;
    struct error *error = NULL;
    for (uint32_t part = 0; !error && part < MAX(event->parts.count, 1); part++)
        error = open_part(descriptors, event, part, scope, cpus, leader);
    if (!error && !descriptors->count && !scope->selection)
        error = error_new(scope->tids.count ? "the tasks to be measured have ended"
                                            : "the chosen CPUs do not have the event");
    if (error)
        descriptors_close(descriptors);
    return error;
}

void descriptors_close(descriptor_list *descriptors)
{
    vec_each(descriptor, descriptors)
        close(descriptor->file);
    vec_free(descriptors);
}

void descriptors_close_task(descriptor_list *descriptors, uint32_t tid)
{
    vec_each(descriptor, descriptors) {
        if (descriptor->tid == tid)
            close(descriptor->file);
    }
    vec_keep(descriptor, descriptors, descriptor->tid != tid);
}

void descriptors_enable(const descriptor_list *descriptors, bool is_enabled)
{
    vec_each(descriptor, descriptors)
        ioctl(descriptor->file, is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}
