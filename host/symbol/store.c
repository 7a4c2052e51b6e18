#include "symbol/store.h"

#include "base/folders.h"
#include "base/text.h"
#include "symbol/build_id.h"
#include "symbol/file_search.h"
#include "symbol/jit_search.h"
#include "symbol/this_machine.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    /* A copy outlives a file that is overwritten in place, but a link costs nothing. */
    LARGEST_COPY_BY_CHOICE = 8 << 20,
    MAX_HELD = 256,
};

/* Beyond this, the files stored longest ago go. */
#define STORE_BYTES (2ULL << 30)

/* A container's /tmp, held open so that its JIT map can be read after the container has ended. */
struct jit_folder {
    int folder;
    uint32_t pid, inner_pid;
};

struct held_file {
    struct elf_file *file; /* its mapping keeps a deleted file alive */
    struct kept_file identity;
};

struct keeper {
    VEC(struct held_file) files;
    VEC(struct jit_folder) jit_folders;
    bool has_stored;
};

static char *store_path(const char *name)
{
    return user_cache_path("bareperf/objects", name);
}

char *store_path_of_build(const struct build_id *id)
{
    /* Recordings hold 20 bytes, so a shorter id is padded and a longer one cut. */
    struct build_id key = {.size = 20};
    memcpy(key.bytes, id->bytes, MIN(id->size, key.size));
    return store_path(build_id_text(&key).hex);
}

char *store_path_of_digest(uint64_t digest)
{
    char name[32];
    snprintf(name, sizeof name, "digest-%016" PRIx64, digest);
    return store_path(name);
}

char *store_path_of_jit_map(uint32_t pid)
{
    char name[32];
    snprintf(name, sizeof name, "perf-%u.map", pid);
    return store_path(name);
}

/* Opens a file that put_in_place() will give the name `path`. */
static int create_beside(const char *path, char **temporary)
{
    folders_make_parents(path);
    *temporary = mem_format("%s.XXXXXX", path);
    return mkostemp(*temporary, O_CLOEXEC);
}

static void put_in_place(int file, char *temporary, const char *path, bool is_whole)
{
    if (file >= 0 && (close(file) != 0 || !is_whole || rename(temporary, path) != 0))
        unlink(temporary);
    free(temporary);
}

static bool link_into_store(const struct elf_file *file, const char *path)
{
    struct stat linked;
    if (linkat(AT_FDCWD, file->path, AT_FDCWD, path, AT_SYMLINK_FOLLOW) != 0)
        return false;
    if (stat(path, &linked) == 0 && is_same_file(&linked, &file->status))
        return true;
    unlink(path);
    return false;
}

static bool holds_build(const char *path, const struct kept_file *kept)
{
    struct elf_file *file = NULL;
    error_free(elf_file_open(path, &file));
    bool is_held = file && (kept->digest ? kept->digest == elf_file_digest(file)
                                         : build_id_matches(&kept->build_id, &file->build_id));
    elf_file_close(file);
    return is_held;
}

static void store_file(struct keeper *keeper, const struct elf_file *file,
                       const struct kept_file *kept)
{
    char *path =
        kept->digest ? store_path_of_digest(kept->digest) : store_path_of_build(&kept->build_id);
    if (path && !holds_build(path, kept)) {
        char *temporary = NULL;
        int copy = create_beside(path, &temporary);
        unlink(path);
        /* write() fails, where a read would fault, if the file has shrunk since it was mapped. */
        bool is_copied =
            copy >= 0 &&
            (file->image.size <= LARGEST_COPY_BY_CHOICE || !link_into_store(file, path)) &&
            write_whole(copy, file->image.data, file->image.size) == 0 &&
            holds_build(temporary, kept);
        put_in_place(copy, temporary, path, is_copied);
        keeper->has_stored = true;
    }
    free(path);
}

static void store_held_files(struct keeper *keeper)
{
    vec_each(held, &keeper->files) {
        store_file(keeper, held->file, &held->identity);
        elf_file_close(held->file);
    }
    keeper->files.count = 0;
}

static void store_jit_map(struct keeper *keeper, const struct jit_folder *jit)
{
    char *source = mem_format("/proc/self/fd/%d/perf-%u.map", jit->folder, jit->inner_pid);
    char *path = store_path_of_jit_map(jit->pid);
    int map = open_jit_map(source);
    if (map >= 0 && path) {
        char *temporary = NULL;
        int copy = create_beside(path, &temporary);
        bool is_copied = copy >= 0 && sendfile(copy, map, NULL, MAX_JIT_MAP_BYTES) >= 0;
        put_in_place(copy, temporary, path, is_copied);
        keeper->has_stored = true;
    }
    if (map >= 0)
        close(map);
    free(path);
    free(source);
}

struct stored {
    char name[64];
    uint64_t size;
    time_t time;
};

static int newest_first(const void *left, const void *right)
{
    return COMPARE(((const struct stored *)right)->time, ((const struct stored *)left)->time);
}

static void prune_store(void)
{
    char *path = store_path("");
    DIR *folder = path ? opendir(path) : NULL;
    free(path);
    if (!folder)
        return;
    VEC(struct stored) files = {0};
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        size_t length = strlen(entry->d_name);
        if (length >= sizeof files.items->name ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        vec_push(&files, (struct stored){"", (uint64_t)status.st_size, status.st_ctime});
        memcpy(vec_last(&files)->name, entry->d_name, length);
    }
    vec_sort(&files, newest_first);
    uint64_t total = 0;
    vec_each(file, &files) {
        if (total > STORE_BYTES)
            unlinkat(dirfd(folder), file->name, 0);
        total += file->size;
    }
    vec_free(&files);
    closedir(folder);
}

struct keeper *keeper_new(void)
{
    return mem_new(struct keeper);
}

static void hold_jit_folder(struct keeper *keeper, uint32_t pid)
{
    char *path = mem_format("/proc/%u/root/tmp", pid);
    struct jit_folder jit = {open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), pid,
                             innermost_pid(pid)};
    free(path);
    if (jit.folder < 0)
        return;
    struct stat theirs;
    struct stat ours;
    bool is_in_reach = jit.inner_pid == pid && fstat(jit.folder, &theirs) == 0 &&
                       stat("/tmp", &ours) == 0 && is_same_file(&theirs, &ours);
    if (is_in_reach || keeper->jit_folders.count >= MAX_HELD)
        close(jit.folder);
    else
        vec_push(&keeper->jit_folders, jit);
}

/* Whether a package manager, and nothing else, is likely to change the file at this path. */
static bool is_system_file(const char *path, const struct stat *mapped)
{
    static const char *const folders[] = {"/usr/", "/lib", "/bin/", "/sbin/", "/nix/store/"};
    bool is_system_path = false;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        is_system_path |= text_starts_with(path, folders[i]);
    struct stat ours;
    return is_system_path && !text_starts_with(path, "/usr/local/") &&
           !text_starts_with(path, "/usr/src/") && stat(path, &ours) == 0 &&
           is_same_file(&ours, mapped);
}

struct kept_file keeper_add(struct keeper *keeper, const struct object *object)
{
    if (object->kind == OBJECT_JIT)
        hold_jit_folder(keeper, object->owner);
    struct elf_file *file = object->kind == OBJECT_FILE ? search_running_file(object) : NULL;
    if (!file)
        return (struct kept_file){object->build_id, 0};

    struct kept_file kept = {file->build_id, 0};
    if (is_system_file(object->path, &file->status)) {
        elf_file_close(file);
        return kept;
    }
    if (!kept.build_id.size)
        kept.digest = elf_file_digest(file);
    if (keeper->files.count >= MAX_HELD)
        store_held_files(keeper);
    vec_push(&keeper->files, (struct held_file){file, kept});
    return kept;
}

void keeper_finish(struct keeper *keeper)
{
    store_held_files(keeper);
    vec_each(jit, &keeper->jit_folders) {
        store_jit_map(keeper, jit);
        close(jit->folder);
    }
    if (keeper->has_stored)
        prune_store();
    vec_free(&keeper->files);
    vec_free(&keeper->jit_folders);
    free(keeper);
}
