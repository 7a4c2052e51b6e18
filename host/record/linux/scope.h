/* Which tasks and CPUs are measured. */
#ifndef BAREPERF_RECORD_LINUX_SCOPE_H
#define BAREPERF_RECORD_LINUX_SCOPE_H

#include "base/error.h"
#include "record/options.h"

struct scope {
    id_list pids; /* the processes that `tids` belong to */
    id_list tids; /* empty: everything that runs on `cpus` */
    id_list cpus, online_cpus;
    struct selection *selection; /* what chooses `pids`, unless they were just listed; or NULL */
    bool has_cgroup; /* `tids` is empty, and the kernel measures only the tasks of `cgroup_file` */
    int cgroup_file;
    uint32_t omitted_tid;
    bool has_whole_processes;
    bool inherits;        /* later threads and children are measured too */
    bool omits_processes; /* but only the threads, on a kernel that can tell them apart */
    bool starts_at_exec;  /* the one task is a child that has yet to run its program */
    const char *program;  /* that child's, or NULL */
    uint32_t child;       /* as given, whether or not it is measured */
};

/*
 * From the options' pids, tids, choice, cpus, is_system_wide and omits_children. If those name
 * nothing, the scope is `child`, which waits to run options->command. Free it even after a failure.
 */
struct error *scope_resolve(struct scope *scope, const struct measure_options *options,
                            uint32_t child);
/* Lists the chosen processes and their threads again. Returns whether there are new ones. */
bool scope_refresh(struct scope *scope);
/* Whether every process or thread that was named has ended, or the cgroup is gone. */
bool scope_has_ended(const struct scope *scope);
void scope_free(struct scope *scope);

static inline bool scope_omits_cpus(const struct scope *scope)
{
    return scope->cpus.count < scope->online_cpus.count;
}

#endif
