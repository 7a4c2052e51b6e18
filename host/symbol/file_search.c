#include "symbol/file_search.h"

#include "base/notice.h"
#include "base/text.h"
#include "symbol/build_id.h"
#include "symbol/debuginfod.h"
#include "symbol/packed_files.h"
#include "symbol/process_files.h"
#include "symbol/store.h"
#include "symbol/this_machine.h"

#include <errno.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

/* Tries paths in turn until one holds the wanted file. */
struct search {
    const char *subject; /* for --verbose; NULL to say nothing */
    struct build_id build_id;
    /* Without a build id: says what is wrong with a file, or gives NULL. */
    const char *(*judge)(const struct search *search, const struct elf_file *file);
    const void *evidence;
    bool accepts_any;
    bool needs_code, needs_debug_data;

    struct elf_file *found;
    struct error *refusal; /* of the first file that was there */
    bool is_mismatch;
};

static const char *fault_of(const struct search *search, const struct elf_file *file)
{
    if (search->accepts_any)
        return NULL;
    if (search->build_id.size)
        return build_id_matches(&search->build_id, &file->build_id) ? NULL
                                                                    : "is from another build";
    return search->judge ? search->judge(search, file) : NULL;
}

static bool has_what_is_needed(const struct search *search, const struct elf_file *file)
{
    if (search->needs_debug_data)
        return elf_file_section(file, ".debug_info") || elf_file_section(file, ".debug_str") ||
               elf_file_section_of_type(file, SHT_SYMTAB);
    return !search->needs_code || !file->is_debug_only;
}

static PRINTF_LIKE(2, 3) void try_path(struct search *search, const char *format, ...)
{
    if (search->found)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *path = mem_vformat(format, arguments);
    va_end(arguments);

    struct elf_file *file = NULL;
    struct error *error = elf_file_open(path, &file);
    const char *fault = file ? fault_of(search, file) : NULL;
    if (fault)
        error = error_new("%s %s", path, fault);
    else if (file && has_what_is_needed(search, file))
        search->found = file;
    if (search->subject && error)
        notice_detail("%s: %s", search->subject, error->message);
    else if (search->subject)
        notice_detail("%s: %s: %s", search->subject, path, search->found ? "found" : "of no use");
    if (!search->found)
        elf_file_close(file);

    bool is_telling = error && !text_starts_with(path, "/proc/") && error->number != ENOENT &&
                      error->number != ENOTDIR;
    if (is_telling && !search->refusal) {
        search->refusal = error;
        search->is_mismatch = fault;
    } else {
        error_free(error);
    }
    free(path);
}

/* Takes over `path`, which may be NULL. */
static void try_and_free(struct search *search, char *path)
{
    if (path)
        try_path(search, "%s", path);
    free(path);
}

static struct elf_file *end_search(struct search *search)
{
    error_free(search->refusal);
    return search->found;
}

char *user_cache_path(const char *folder, const char *name)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (cache && cache[0] == '/')
        return mem_format("%s/%s/%s", cache, folder, name);
    return home && home[0] == '/' ? mem_format("%s/.cache/%s/%s", home, folder, name) : NULL;
}

/* `name` is what perf calls the file in its own store. */
static void try_stores(struct search *search, const char *name)
{
    if (!search->build_id.size || search->accepts_any)
        return;
    try_and_free(search, store_path_of_build(&search->build_id));
    const char *home = getenv("HOME");
    struct build_id_text id = build_id_text(&search->build_id);
    if (home)
        try_path(search, "%s/.debug/.build-id/%.2s/%s/%s", home, id.hex, id.hex + 2, name);
}

static void try_debug_folders(struct search *search, const struct symbol_options *options,
                              const struct object *object)
{
    if (!search->build_id.size)
        return;
    struct build_id_text id = build_id_text(&search->build_id);
    if (options->sysroot)
        try_path(search, "%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", options->sysroot, id.hex,
                 id.hex + 2);
    try_path(search, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id.hex, id.hex + 2);
    if (object->first_pid && object->first_pid != NO_ID)
        try_path(search, "/proc/%u/root" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", object->first_pid,
                 id.hex, id.hex + 2);
    char *name = mem_format("%s/debuginfo", id.hex);
    try_and_free(search, user_cache_path("debuginfod_client", name));
    free(name);
}

/* Whatever was packed passed the checks then. */
static void try_archive(struct search *search, const struct symbol_options *options,
                        enum packed_role role, const struct object *object)
{
    if (search->found || !options->archive)
        return;
    search->found = packed_elf_file(options->archive, role, object);
    if (search->subject && search->found)
        notice_detail("%s: %s: found in the archive", search->subject, search->found->path);
}

static void try_servers(struct search *search, const struct symbol_options *options,
                        enum download_kind kind, const struct object *object)
{
    if (!search->found && options->may_download)
        try_and_free(search,
                     debuginfod_download(kind, &search->build_id, text_base_name(object->path)));
}

/* What a recording knows of a file that it has no build id for. */
struct identity {
    const struct object *object;
    const struct recording *recording; /* NULL while recording */
};

static const char *judge_by_identity(const struct search *search, const struct elf_file *file)
{
    const struct identity *identity = search->evidence;
    if (identity->object->digest)
        return identity->object->digest == elf_file_digest(file) ? NULL : "is from another build";
    /* The device is not compared: overlayfs and btrfs show stat() another than they show perf. */
    if (identity->object->inode && identity->object->inode != file->status.st_ino)
        return "is not the file that was recorded";
    if (!identity->recording)
        return NULL;
    if (identity->recording->archive)
        return "is not in the archive, and cannot be checked";
    if (!identity->object->inode && !may_be_this_machine(&identity->recording->machine))
        return "cannot be checked against a recording from another machine";
    /* A linker's new output often gets the inode of the one that it replaces. */
    struct stat saved;
    if (identity->recording->reader && stat(identity->recording->name, &saved) == 0 &&
        S_ISREG(saved.st_mode)) {
        const struct timespec *changed = &file->status.st_mtim;
        if (changed->tv_sec > saved.st_mtim.tv_sec ||
            (changed->tv_sec == saved.st_mtim.tv_sec && changed->tv_nsec > saved.st_mtim.tv_nsec))
            return "has changed since the recording";
    }
    return NULL;
}

/* To free(). */
static char *path_before_deletion(const struct object *object)
{
    char *path = mem_string(object->path);
    if (text_ends_with(path, DELETED_MARK))
        path[strlen(path) - strlen(DELETED_MARK)] = '\0';
    return path;
}

static void try_where_it_ran(struct search *search, const struct object *object, const char *path)
{
    if (path[0] != '/')
        return;
    try_path(search, "%s", path);
    if (!object->first_pid || object->first_pid == NO_ID || search->accepts_any ||
        (!object->build_id.size && !object->inode))
        return;
    try_path(search, "/proc/%u/root%s", object->first_pid, path);
    try_path(search, "/proc/%u/exe", object->first_pid);
    if (!search->found)
        try_and_free(search, process_map_link(object->first_pid, path));
    if (!search->found)
        try_and_free(search, process_descriptor_link(object->first_pid, path));
}

struct elf_file *search_running_file(const struct object *object)
{
    struct identity identity = {object, NULL};
    struct search search = {
        .build_id = object->build_id, .judge = judge_by_identity, .evidence = &identity};
    char *path = path_before_deletion(object);
    try_where_it_ran(&search, object, path);
    free(path);
    return end_search(&search);
}

static void try_kernel_images(struct search *search, const char *root, const char *release)
{
    if (!search->build_id.size || !release)
        return;
    try_path(search, "%s" DEBUG_FOLDER "/boot/vmlinux-%s", root, release);
    try_path(search, "%s" DEBUG_FOLDER "/lib/modules/%s/vmlinux", root, release);
    try_path(search, "%s/lib/modules/%s/build/vmlinux", root, release);
    try_path(search, "%s/boot/vmlinux-%s", root, release);
}

static void try_own_vdso(struct search *search, const struct recording *recording)
{
    struct elf_file *vdso = this_vdso();
    if (vdso && (search->build_id.size ? build_id_matches(&search->build_id, &vdso->build_id)
                                       : is_this_kernel(recording)))
        search->found = vdso;
    else
        elf_file_close(vdso);
}

static void try_program(struct search *search, const struct recording *recording,
                        const struct symbol_options *options, const struct object *object)
{
    char *path = path_before_deletion(object);
    /* A file under --sysroot is a copy, so only a build id can speak against it. */
    if (options->sysroot)
        try_path(search, "%s%s%s", options->sysroot, path[0] == '/' ? "" : "/", path);
    struct identity identity = {object, recording};
    search->judge = judge_by_identity;
    search->evidence = &identity;
    if (object->kind != OBJECT_LINKED)
        try_where_it_ran(search, object, path);
    if (object->digest && !search->accepts_any)
        try_and_free(search, store_path_of_digest(object->digest));
    /* While recording, this at least leads through the file's code to its callers. */
    if (!search->found && !recording->reader && object->kind == OBJECT_FILE)
        search->found = process_loaded_image(object->first_pid, path);
    search->judge = NULL;
    search->evidence = NULL;
    free(path);
}

static struct error *explain_failure(struct search *search, const struct object *object)
{
    struct error *error;
    if (object->kind == OBJECT_FIRMWARE)
        error =
            error_new("name the firmware with --elf FILE, or its nm listing with --symbols FILE");
    else if (object->kind == OBJECT_VDSO)
        error = error_new("the recording is not of the running kernel, whose vDSO may differ");
    else if (object->kind == OBJECT_KERNEL)
        error = error_new("no image of this kernel was found; name one with --vmlinux");
    else if (search->is_mismatch)
        error = error_new("%s; name the recorded one with --elf or --sysroot, or use this one with "
                          "--ignore-build-id",
                          search->refusal->message);
    else if (search->refusal)
        error = error_new("%s; name a copy with --elf or --sysroot", search->refusal->message);
    else
        error = error_new("%s was not found; name a copy with --elf or --sysroot (--verbose lists "
                          "the paths tried)",
                          object->path);
    error_free(search->refusal);
    return error;
}

struct error *search_object_file(const struct recording *recording,
                                 const struct symbol_options *options, const struct object *object,
                                 struct elf_file **file)
{
    struct search search = {
        .subject = options->is_verbose ? text_base_name(object->path) : NULL,
        .build_id = object->build_id,
        .needs_code = true,
    };
    bool is_program = object->kind == OBJECT_FILE || object->kind == OBJECT_LINKED ||
                      object->kind == OBJECT_MODULE;
    try_archive(&search, options, PACKED_PROGRAM, object);
    if (is_program)
        try_program(&search, recording, options, object);
    else if (object->kind == OBJECT_VDSO && !search.found)
        try_own_vdso(&search, recording);
    else if (object->kind == OBJECT_KERNEL)
        try_kernel_images(&search, options->sysroot ? options->sysroot : "",
                          recording->machine.kernel_release);
    try_stores(&search, object->kind == OBJECT_VDSO ? "vdso" : "elf");
    /* A kernel's image is hundreds of megabytes, and its names come from kallsyms. */
    bool is_worth_asking = !object_kind_is_kernel(object->kind);
    if (is_worth_asking)
        try_servers(&search, options, DOWNLOAD_PROGRAM, object);

    search.needs_code = false;
    try_debug_folders(&search, options, object);
    if (is_worth_asking)
        try_servers(&search, options, DOWNLOAD_DEBUG_FILE, object);
    search.accepts_any = options->ignores_build_id;
    if (is_program && search.accepts_any)
        try_program(&search, recording, options, object);

    if (!search.found)
        return explain_failure(&search, object);
    *file = end_search(&search);
    return NULL;
}

static const char *judge_by_checksum(const struct search *search, const struct elf_file *file)
{
    const uint32_t *wanted = search->evidence;
    return crc32_z(0, file->image.data, file->image.size) == *wanted ? NULL
                                                                     : "is from another build";
}

static int folder_length(const char *path)
{
    return (int)(text_base_name(path) - path);
}

static void try_debug_link(struct search *search, const struct symbol_options *options,
                           const char *program, const char *name)
{
    int length = folder_length(program);
    try_path(search, "%.*s%s", length, program, name);
    try_path(search, "%.*s.debug/%s", length, program, name);
    if (options->sysroot)
        try_path(search, "%s" DEBUG_FOLDER "%.*s%s", options->sysroot, length, program, name);
    try_path(search, DEBUG_FOLDER "%.*s%s", length, program, name);
}

struct elf_file *search_debug_file(const struct symbol_options *options,
                                   const struct object *object, const struct elf_file *program)
{
    struct search search = {
        .subject = options->is_verbose ? text_base_name(object->path) : NULL,
        .build_id = program->build_id,
        .needs_debug_data = true,
    };
    vec_each(given, &options->elf_paths) {
        if (program->build_id.size && !text_equals(*given, program->path))
            try_path(&search, "%s", *given);
    }
    try_archive(&search, options, PACKED_DEBUG, object);
    try_debug_folders(&search, options, object);

    const struct elf_section *link = elf_file_section(program, ".gnu_debuglink");
    if (link) {
        struct cursor cursor = elf_file_cursor(program, link->bytes);
        const char *name = text_base_name(cursor_string(&cursor));
        cursor_take(&cursor, -cursor.offset & 3);
        uint32_t checksum = cursor_u32(&cursor);
        search.judge = judge_by_checksum;
        search.evidence = &checksum;
        try_debug_link(&search, options, program->path, name);
        if (object->path[0] == '/' && !text_equals(object->path, program->path))
            try_debug_link(&search, options, object->path, name);
    }
    if (!elf_file_section(program, ".debug_info"))
        try_servers(&search, options, DOWNLOAD_DEBUG_FILE, object);
    return end_search(&search);
}

struct elf_file *search_shared_debug_file(const struct symbol_options *options,
                                          const struct object *object, const struct elf_file *debug)
{
    const struct elf_section *link = elf_file_section(debug, ".gnu_debugaltlink");
    struct cursor cursor = elf_file_cursor(debug, link ? link->bytes : (struct bytes){0});
    const char *name = cursor_string(&cursor);
    struct search search = {
        .subject = options->is_verbose ? text_base_name(object->path) : NULL,
        .build_id =
            build_id_from((struct bytes){cursor.data + cursor.offset, cursor_left(&cursor)}),
    };
    if (!search.build_id.size)
        return NULL;
    try_archive(&search, options, PACKED_SHARED, &(struct object){.build_id = search.build_id});
    if (name[0] == '/') {
        if (options->sysroot)
            try_path(&search, "%s%s", options->sysroot, name);
        try_path(&search, "%s", name);
    } else {
        /* The name is relative to the file itself, which .build-id may hold only a link to. */
        char *real = realpath(debug->path, NULL);
        if (real)
            try_path(&search, "%.*s%s", folder_length(real), real, name);
        try_path(&search, "%.*s%s", folder_length(object->path), object->path, name);
        free(real);
    }
    try_debug_folders(&search, options, object);
    try_servers(&search, options, DOWNLOAD_DEBUG_FILE, object);
    return end_search(&search);
}
