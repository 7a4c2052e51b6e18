#include "symbol/jit_search.h"

#include "base/notice.h"
#include "symbol/packed_files.h"
#include "symbol/store.h"
#include "symbol/this_machine.h"

#include <unistd.h>

int open_jit_map(const char *path)
{
    struct stat named;
    struct stat opened;
    int map = -1;
    if (lstat(path, &named) != 0 || !S_ISREG(named.st_mode))
        return -1;
    struct error *error = open_regular_file(path, &map, &opened);
    if (!error && is_same_file(&named, &opened))
        return map;
    if (!error)
        close(map);
    error_free(error);
    return -1;
}

/* Process ids are used again, so of several maps for one id, the newest is the best guess. */
static void offer_jit_map(int *best, char *path, bool is_verbose)
{
    int map = path ? open_jit_map(path) : -1;
    if (path && is_verbose)
        notice_detail("JIT code: %s: %s", path, map >= 0 ? "found" : "not found");
    free(path);
    if (map < 0)
        return;
    struct stat offered;
    struct stat held;
    bool is_better = *best < 0 || (fstat(map, &offered) == 0 && fstat(*best, &held) == 0 &&
                                   offered.st_mtime > held.st_mtime);
    if (*best >= 0)
        close(is_better ? *best : map);
    if (is_better)
        *best = map;
}

int search_jit_map(const struct recording *recording, const struct symbol_options *options,
                   const struct object *object)
{
    int map = -1;
    uint32_t pid = object->owner;
    bool is_verbose = options->is_verbose;
    if (options->sysroot)
        offer_jit_map(&map, mem_format("%s/tmp/perf-%u.map", options->sysroot, pid), is_verbose);
    if (map < 0 && options->archive)
        return packed_file(options->archive, PACKED_JIT_MAP, object).descriptor;
    if (map >= 0 || !may_be_this_machine(&recording->machine))
        return map;
    offer_jit_map(&map, mem_format("/proc/%u/root/tmp/perf-%u.map", pid, innermost_pid(pid)),
                  is_verbose);
    offer_jit_map(&map, store_path_of_jit_map(pid), is_verbose);
    offer_jit_map(&map, mem_format("/tmp/perf-%u.map", pid), is_verbose);
    return map;
}

/* Takes over `path`. With an `inode` other than 0, the file must have it. */
static void offer_jit_dump(int *found, char *path, uint64_t inode, bool is_verbose)
{
    struct stat status;
    int dump = *found < 0 ? open_jit_map(path) : -1;
    if (dump >= 0 && inode && (fstat(dump, &status) != 0 || status.st_ino != inode))
        close(dump);
    else if (dump >= 0)
        *found = dump;
    if (is_verbose && (*found < 0 || *found == dump))
        notice_detail("JIT code: %s: %s", path, *found >= 0 ? "found" : "not found");
    free(path);
}

int search_jit_dump(const struct recording *recording, const struct symbol_options *options,
                    const struct object *object)
{
    int dump = -1;
    bool is_verbose = options->is_verbose;
    if (options->sysroot)
        offer_jit_dump(&dump, mem_format("%s/%s", options->sysroot, object->path), 0, is_verbose);
    if (dump < 0 && options->archive)
        return packed_file(options->archive, PACKED_PROGRAM, object).descriptor;
    if (!may_be_this_machine(&recording->machine))
        return dump;
    offer_jit_dump(&dump, mem_string(object->path), object->inode, is_verbose);
    offer_jit_dump(&dump, mem_format("/proc/%u/root%s", object->owner, object->path), object->inode,
                   is_verbose);
    return dump;
}
