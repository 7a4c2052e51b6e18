#include "record/linux/scope.h"

#include "base/id_map.h"
#include "record/linux/access.h"
#include "record/linux/kernel_files.h"
#include "record/linux/selection.h"

#include <fcntl.h>
#include <unistd.h>

static void add_once(id_list *ids, uint32_t id)
{
    if (!ids_hold(ids, id))
        vec_push(ids, id);
}

static struct error *choose_cpus(struct scope *scope, const id_list *wanted)
{
    id_list *online = &scope->online_cpus;
    kernel_id_ranges(online, "/sys/devices/system/cpu/online");
    if (!online->count) { /* a container may have no sysfs */
        for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
            vec_push(online, (uint32_t)cpu);
    }
    vec_each(cpu, wanted->count ? wanted : online) {
        if (!ids_hold(online, *cpu))
            return error_new("CPU %u is not online; this machine has %zu", *cpu, online->count);
        add_once(&scope->cpus, *cpu);
    }
    return NULL;
}

static struct error *choose_processes(struct scope *scope, const id_list *pids)
{
    vec_each(pid, pids) {
        int64_t owner = task_status_number(*pid, "Tgid", -1);
        if (owner < 0)
            return error_new("there is no process %u", *pid);
        if (owner != *pid)
            return error_new("%u is a thread of process %d; -t takes threads", *pid, (int)owner);
        add_once(&scope->pids, *pid);
    }
    scope->has_whole_processes = true;
    return scope_refresh(scope) ? NULL : error_new("process %u has ended", pids->items[0]);
}

/*
 * The kernel's own filter also follows tasks that join the cgroup later. It takes the right to
 * measure whole CPUs, and does not tell a task's switches from those of others.
 */
static bool let_kernel_filter(struct scope *scope, const struct measure_options *options)
{
    const struct process_choice *choice = &options->choice;
    if (!choice->cgroup || choice->names.count || choice->user || choice->has_children ||
        options->omits_children || options->wants_switches || options->uses_timer ||
        options->is_per_thread)
        return false;
    int folder = open(selection_cgroup(scope->selection), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    struct perf_event_attr probe = dummy_attr();
    int file = perf_event_open_in_cgroup(&probe, folder, (int)scope->cpus.items[0], -1);
    close(file < 0 ? folder : file);
    if (file < 0)
        return false;
    selection_free(scope->selection);
    scope->selection = NULL;
    scope->has_cgroup = true;
    scope->cgroup_file = folder;
    scope->inherits = false;
    return true;
}

static struct error *select_processes(struct scope *scope, const struct measure_options *options)
{
    TRY(selection_new(options, &scope->selection));
    if (let_kernel_filter(scope, options))
        return NULL;
    scope->has_whole_processes = true;
    scope_refresh(scope);
    return scope->pids.count && scope->tids.count ? NULL
                                                  : selection_explain_emptiness(scope->selection);
}

/* As in LiteOS-A, a task must pass both filters. */
static struct error *choose_threads(struct scope *scope, const id_list *tids, const id_list *pids)
{
    vec_each(tid, tids) {
        int64_t owner = task_status_number(*tid, "Tgid", -1);
        if (owner < 0)
            return error_new("there is no thread %u", *tid);
        if (pids->count && !ids_hold(pids, (uint32_t)owner))
            continue;
        add_once(&scope->pids, (uint32_t)owner);
        add_once(&scope->tids, *tid);
    }
    scope->inherits = false;
    if (!scope->tids.count)
        return error_usage("no thread of -t belongs to a process of -P, and a task must pass both");
    return NULL;
}

struct error *scope_resolve(struct scope *scope, const struct measure_options *options,
                            uint32_t child)
{
    *scope = (struct scope){
        .inherits = !options->omits_children, .child = child, .omitted_tid = options->omitted_tid};
    scope->omits_processes = options->omits_processes;
    TRY(choose_cpus(scope, &options->cpus));
    if (options->tids.count)
        return choose_threads(scope, &options->tids, &options->pids);
    if (options->pids.count) {
        TRY(choose_processes(scope, &options->pids));
        return options->choice.has_children ? select_processes(scope, options) : NULL;
    }
    if (measure_chooses_processes(options) || options->is_per_thread)
        return select_processes(scope, options);
    if (options->is_system_wide || options->cpus.count) {
        scope->inherits = false;
        return NULL;
    }
    vec_push(&scope->pids, child);
    vec_push(&scope->tids, child);
    scope->starts_at_exec = true;
    scope->program = options->command ? options->command[0] : NULL;
    return NULL;
}

bool scope_refresh(struct scope *scope)
{
    if (!scope->has_whole_processes)
        return false;
    if (scope->selection)
        selection_list(scope->selection, &scope->pids);
    struct id_map known = {0};
    vec_each(tid, &scope->tids)
        *id_map_at(&known, *tid) = 0;
    id_list present = {0};
    vec_each(pid, &scope->pids)
        kernel_numbered_entries(&present, "/proc/%u/task", *pid);
    vec_keep(tid, &present, *tid != scope->omitted_tid);
    bool has_new = false;
    vec_each(tid, &present)
        has_new |= id_map_get(&known, *tid) == NO_ID;
    id_map_free(&known);

    /* An empty list would mean the whole system. */
    vec_free(has_new ? &scope->tids : &present);
    if (has_new)
        scope->tids = present;
    return has_new;
}

static bool has_ended(uint32_t tid, bool is_process)
{
    struct task_stat stat;
    if (!task_read_stat(tid, &stat))
        return true;
    /* A process outlives its first thread. */
    return task_has_exited(&stat) && (!is_process || task_status_number(tid, "Threads", 0) <= 1);
}

bool scope_has_ended(const struct scope *scope)
{
    if (scope->has_cgroup)
        return faccessat(scope->cgroup_file, "cgroup.procs", F_OK, 0) != 0;
    vec_each(task, scope->has_whole_processes ? &scope->pids : &scope->tids) {
        if (!has_ended(*task, scope->has_whole_processes))
            return false;
    }
    return scope->tids.count > 0;
}

void scope_free(struct scope *scope)
{
    selection_free(scope->selection);
    if (scope->has_cgroup)
        close(scope->cgroup_file);
    scope->selection = NULL;
    scope->has_cgroup = false;
    vec_free(&scope->pids);
    vec_free(&scope->tids);
    vec_free(&scope->cpus);
    vec_free(&scope->online_cpus);
}
