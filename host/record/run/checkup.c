#include "record/run/checkup.h"

#include "record/linux/access.h"
#include "record/linux/rings.h"
#include "record/linux/sampling.h"
#include "record/linux/snapshot.h"
#include "record/linux/tracefs.h"
#include "record/run/catalogue.h"
#include "record/run/tracee.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Holds the largest copy of a stack for a sixteenth of a second, at the usual rate. */
    WHOLE_STACK_RING_BYTES = 4 << 20
};

static struct error *check_own_tasks(void)
{
    return access_check(ACCESS_OWN_TASKS);
}

static struct error *check_kernel(void)
{
    TRY(check_own_tasks());
    return access_check(ACCESS_KERNEL);
}

static struct error *check_all_cpus(void)
{
    TRY(check_own_tasks());
    return access_check(ACCESS_ALL_CPUS);
}

static struct error *check_pmu(void)
{
    return catalogue_try("cycles");
}

static struct error *check_stacks(void)
{
    TRY(check_own_tasks());
    if (!UNWIND_REGISTERS)
        return error_new("on this architecture only frame pointers can be followed");
    struct scope scope;
    struct rings rings = {0};
    struct error *error = scope_resolve(&scope, &(struct measure_options){0}, 0);
    if (!error)
        error = rings_open(&rings, &scope.cpus, WHOLE_STACK_RING_BYTES);
    if (!error && rings.size < WHOLE_STACK_RING_BYTES)
        error = error_new("rings of %zu KB cut deep stacks; 'ulimit -l %zu' allows whole ones",
                          rings.size / 1024, scope.cpus.count * WHOLE_STACK_RING_BYTES / 1024);
    rings_close(&rings);
    scope_free(&scope);
    return error;
}

static struct error *check_kernel_names(void)
{
    if (kernel_text_address())
        return NULL;
    int restriction = (int)access_sysctl("kptr_restrict", 0);
    if (restriction)
        return error_new("/proc/kallsyms hides its addresses; they need %s'sysctl "
                         "kernel.kptr_restrict=0' (it is %d)",
                         restriction == 1 ? "root or " : "", restriction);
    return error_new("/proc/kallsyms hides its addresses; they need root, CAP_SYSLOG or 'sysctl "
                     "kernel.perf_event_paranoid=1'");
}

static struct error *check_tracepoints(void)
{
    const char *root;
    TRY(check_own_tasks());
    TRY(tracefs_root(&root));
    return access_check(ACCESS_KERNEL);
}

static struct error *check_allocator(void)
{
    return catalogue_try("mem-alloc");
}

static struct error *check_timer(void)
{
    pid_t child = fork();
    if (child < 0)
        return error_errno("cannot start a process");
    if (child == 0) {
        pause();
        _exit(0);
    }
    struct error *error = tracee_attach((uint32_t)child, false);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return error;
}

const struct check checks[] = {
    {"own_tasks", "count and sample your own programs", check_own_tasks},
    {"deep_stacks", "unwind stacks of up to 63 KB (-g)", check_stacks},
    {"hardware_counters", "use hardware counters, such as cycles", check_pmu},
    {"kernel", "sample the kernel, and the place of every task switch", check_kernel},
    {"kernel_symbols", "name the kernel's functions", check_kernel_names},
    {"all_cpus", "measure the whole system (-a)", check_all_cpus},
    {"tracepoints", "use tracepoints, irq-in and mux-pend", check_tracepoints},
    {"allocations", "use mem-alloc", check_allocator},
    {"timer", "sample without perf_event_open (--timer)", check_timer},
    {NULL, NULL, NULL},
};
