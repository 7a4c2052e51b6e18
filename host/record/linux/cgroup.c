#include "record/linux/cgroup.h"

#include "base/text.h"
#include "record/linux/kernel_files.h"

#include <dirent.h>
#include <mntent.h>
#include <stdio.h>
#include <unistd.h>

static bool is_cgroup(const char *folder)
{
    char *path = mem_format("%s/cgroup.procs", folder);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

/* Appends `top` and all the folders under it. Their paths live in `texts`. */
static void list_folders(const char *top, struct arena *texts, text_list *folders)
{
    size_t next = folders->count;
    vec_push(folders, arena_string(texts, top));
    for (; next < folders->count; next++) {
        DIR *folder = opendir(folders->items[next]);
        if (!folder)
            continue;
        for (const struct dirent *entry; (entry = readdir(folder));) {
            if (entry->d_type != DT_DIR || text_equals(entry->d_name, ".") ||
                text_equals(entry->d_name, ".."))
                continue;
            char *path = mem_format("%s/%s", folders->items[next], entry->d_name);
            vec_push(folders, arena_string(texts, path));
            free(path);
        }
        closedir(folder);
    }
}

/* The unified hierarchy, and then the older ones that serve perf events or systemd. */
static void list_roots(struct arena *texts, text_list *roots)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return;
    text_list older = {0};
    for (const struct mntent *mount; (mount = getmntent(mounts));) {
        if (text_equals(mount->mnt_type, "cgroup2"))
            vec_push(roots, arena_string(texts, mount->mnt_dir));
        else if (text_equals(mount->mnt_type, "cgroup") &&
                 (hasmntopt(mount, "perf_event") || hasmntopt(mount, "name=systemd")))
            vec_push(&older, arena_string(texts, mount->mnt_dir));
    }
    endmntent(mounts);
    vec_each(root, &older)
        vec_push(roots, *root);
    vec_free(&older);
}

struct search {
    const char *name;
    struct arena texts;
    const char *found, *rival; /* folders */
    const char *similar;       /* a name that starts with the wanted one */
};

static void search_hierarchy(struct search *search, const char *root)
{
    char *path = mem_format("%s/%s", root, search->name + (search->name[0] == '/'));
    if (is_cgroup(path))
        search->found = arena_string(&search->texts, path);
    free(path);
    if (search->found)
        return;

    text_list folders = {0};
    list_folders(root, &search->texts, &folders);
    for (size_t i = 1; i < folders.count; i++) {
        const char *name = text_base_name(folders.items[i]);
        if (!text_starts_with(name, search->name))
            continue;
        const char *rest = name + strlen(search->name);
        if (*rest && !text_equals(rest, ".service"))
            search->similar = name;
        else
            *(search->found ? &search->rival : &search->found) = folders.items[i];
    }
    vec_free(&folders);
}

static struct error *explain_search(const struct search *search, bool has_roots)
{
    if (search->rival)
        return error_new("'%s' names both %s and %s; give the whole path", search->name,
                         search->found, search->rival);
    if (search->found)
        return NULL;
    if (!has_roots)
        return error_new("no cgroup file system is mounted, so '%s' cannot be found", search->name);
    if (search->similar)
        return error_new("there is no cgroup or running unit '%s'; did you mean '%s'?",
                         search->name, search->similar);
    return error_new("there is no cgroup or running unit '%s'", search->name);
}

struct error *cgroup_find(const char *name, char **folder)
{
    struct search search = {.name = name, .found = *name == '/' && is_cgroup(name) ? name : NULL};
    text_list roots = {0};
    list_roots(&search.texts, &roots);
    for (size_t i = 0; i < roots.count && !search.found; i++)
        search_hierarchy(&search, roots.items[i]);
    struct error *error = explain_search(&search, roots.count);
    *folder = error ? NULL : mem_string(search.found);
    vec_free(&roots);
    arena_free(&search.texts);
    return error;
}

void cgroup_list_processes(const char *folder, id_list *pids)
{
    struct arena texts = {0};
    text_list folders = {0};
    list_folders(folder, &texts, &folders);
    vec_each(path, &folders) {
        char *text = kernel_text("%s/cgroup.procs", *path);
        uint64_t pid;
        for (char *next = text; next;) {
            if (text_to_number(strsep(&next, "\n"), &pid))
                vec_push(pids, (uint32_t)pid);
        }
        free(text);
    }
    vec_free(&folders);
    arena_free(&texts);
}
