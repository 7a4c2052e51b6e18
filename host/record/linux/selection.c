#include "record/linux/selection.h"

#include "base/id_map.h"
#include "base/text.h"
#include "record/linux/cgroup.h"
#include "record/linux/kernel_files.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

enum {
    KEPT_NAME_LENGTH = 15 /* of a task's name, by the kernel */
};

struct selection {
    const struct measure_options *options;
    uint32_t uid;
    char *cgroup;
    struct id_map chosen; /* so far */
    struct id_map old;    /* every process that the first listing saw */
};

struct process {
    uint32_t pid, parent;
};

static bool holds(const struct id_map *set, uint32_t id)
{
    return id_map_get(set, id) != NO_ID;
}

static struct error *find_user(const char *name, uint32_t *uid)
{
    const struct passwd *user = getpwnam(name);
    uint64_t number = user ? user->pw_uid : 0;
    if (!user && (!text_to_number(name, &number) || number >= NO_ID))
        return error_new("there is no user '%s'", name);
    *uid = (uint32_t)number;
    return NULL;
}

struct error *selection_new(const struct measure_options *options, struct selection **result)
{
    struct selection *selection = *result = mem_new(struct selection);
    selection->options = options;
    if (options->choice.user)
        TRY(find_user(options->choice.user, &selection->uid));
    return options->choice.cgroup ? cgroup_find(options->choice.cgroup, &selection->cgroup) : NULL;
}

void selection_free(struct selection *selection)
{
    if (!selection)
        return;
    free(selection->cgroup);
    id_map_free(&selection->chosen);
    id_map_free(&selection->old);
    free(selection);
}

static bool has_name(uint32_t pid, const struct task_stat *stat, const text_list *names)
{
    char link[32], program[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%u/exe", pid);
    bool has_program = readlink(link, program, sizeof program - 1) > 0;
    vec_each(name, names) {
        if (strncmp(stat->name, *name, KEPT_NAME_LENGTH) == 0 ||
            (has_program && text_equals(text_base_name(program), *name)))
            return true;
    }
    return false;
}

/* As `ps` has it, a process is its effective user's. That id follows the real one. */
static bool has_user(uint32_t pid, uint32_t uid)
{
    char *status = kernel_text("/proc/%u/status", pid);
    const char *ids = kernel_field(status, "Uid");
    bool is_theirs = ids && strtoul(ids + strcspn(ids, "\t"), NULL, 10) == uid;
    free(status);
    return is_theirs;
}

static bool matches(const struct selection *selection, uint32_t pid, const struct task_stat *stat)
{
    const struct measure_options *options = selection->options;
    return (!options->pids.count || ids_hold(&options->pids, pid)) &&
           (!options->choice.names.count || has_name(pid, stat, &options->choice.names)) &&
           (!options->choice.user || has_user(pid, selection->uid));
}

static bool follows_parent(const struct selection *selection, const struct process *process)
{
    const struct measure_options *options = selection->options;
    return holds(&selection->chosen, process->parent) &&
           (options->choice.has_children ||
            (!options->omits_children && !holds(&selection->old, process->pid)));
}

static struct id_map cgroup_members(const char *folder)
{
    struct id_map members = {0};
    id_list pids = {0};
    if (folder)
        cgroup_list_processes(folder, &pids);
    vec_each(pid, &pids)
        *id_map_at(&members, *pid) = 0;
    vec_free(&pids);
    return members;
}

void selection_list(struct selection *selection, id_list *pids)
{
    struct id_map members = cgroup_members(selection->cgroup);
    VEC(struct process) processes = {0};
    uint32_t self = (uint32_t)getpid();
    bool is_first = !selection->old.count;
    pids->count = 0;
    kernel_numbered_entries(pids, "/proc");
    vec_each(pid, pids) {
        struct task_stat stat;
        if (is_first)
            *id_map_at(&selection->old, *pid) = 0;
        if (*pid == self || !task_read_stat(*pid, &stat) || stat.parent == self)
            continue;
        vec_push(&processes, (struct process){*pid, stat.parent});
        if (!holds(&selection->chosen, *pid) && (!selection->cgroup || holds(&members, *pid)) &&
            matches(selection, *pid, &stat))
            *id_map_at(&selection->chosen, *pid) = 0;
    }
    /* Ids wrap around, so a child may come before its parent. */
    for (size_t known = 0; known < selection->chosen.count;) {
        known = selection->chosen.count;
        vec_each(process, &processes) {
            if (follows_parent(selection, process))
                *id_map_at(&selection->chosen, process->pid) = 0;
        }
    }
    pids->count = 0;
    vec_each(process, &processes) {
        if (holds(&selection->chosen, process->pid))
            vec_push(pids, process->pid);
    }
    vec_free(&processes);
    id_map_free(&members);
}

const char *selection_cgroup(const struct selection *selection)
{
    return selection->cgroup;
}

struct error *selection_explain_emptiness(const struct selection *selection)
{
    const struct measure_options *options = selection->options;
    if (options->pids.count)
        return error_new("process %u has ended", options->pids.items[0]);
    struct out wanted = {0};
    vec_each(name, &options->choice.names)
        out_format(&wanted, " %s '%s'", wanted.size ? "or" : "named", *name);
    if (options->choice.user)
        out_format(&wanted, " of user %s", options->choice.user);
    if (selection->cgroup)
        out_format(&wanted, " in %s", selection->cgroup);
    struct error *error = error_new("no process%s is running", out_string(&wanted));
    out_abandon(&wanted);
    return error;
}
