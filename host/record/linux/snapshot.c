#include "record/linux/snapshot.h"

#include "base/input.h"
#include "base/text.h"
#include "record/linux/kernel_files.h"
#include "symbol/build_id.h"
#include "symbol/process_files.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* _text follows at most the per-CPU symbols, and the whole list is slow to produce. */
    MAX_SYMBOLS_BEFORE_TEXT = 5000
};

/* The result is valid until `record` grows. */
static struct mmap2_record *begin_map(struct out *record, const struct mmap2_record *fields,
                                      const char *path)
{
    record->size = 0;
    out_bytes(record, fields, sizeof *fields);
    out_bytes(record, path, strlen(path) + 1);
    struct mmap2_record *map = (struct mmap2_record *)record->data;
    map->header.type = PERF_RECORD_MMAP2;
    return map;
}

/* Gives the map a build id in place of its device and inode, if there is one that fits. */
static void identify(struct mmap2_record *map, struct build_id id)
{
    if (!id.size || id.size > sizeof map->build_id)
        return;
    map->major = map->minor = 0;
    map->inode = map->generation = 0;
    map->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
    map->build_id_size = id.size;
    memcpy(map->build_id, id.bytes, id.size);
}

static void send_kernel_map(uint64_t start, uint64_t size, uint64_t offset, const char *name,
                            const char *notes_path, struct record_sink *sink)
{
    struct out record = {0};
    struct mmap2_record fields = {.header.misc = PERF_RECORD_MISC_KERNEL,
                                  .pid = UINT32_MAX,
                                  .start = start,
                                  .size = size,
                                  .offset = offset,
                                  .protection = PROT_READ | PROT_EXEC};
    size_t notes_size;
    char *notes = file_read_text(notes_path, &notes_size);
    if (notes)
        identify(&fields, build_id_in_notes(cursor_over(notes, notes_size, HOST_IS_BIG_ENDIAN)));
    free(notes);
    begin_map(&record, &fields, name);
    record_send(&record, &(struct record_origin){0}, sink);
    out_abandon(&record);
}

/* Arm64 lists no _text, and starts at _stext. */
static uint64_t find_kernel_anchor(const char **anchor)
{
    FILE *symbols = fopen("/proc/kallsyms", "re");
    if (!symbols)
        return 0;
    uint64_t address = 0;
    *anchor = NULL;
    char line[1024];
    for (int i = 0; i < MAX_SYMBOLS_BEFORE_TEXT && fgets(line, sizeof line, symbols); i++) {
        bool is_text = text_ends_with(line, " _text\n");
        uint64_t here = strtoull(line, NULL, 16);
        if (*anchor && here != address)
            break;
        if (is_text || text_ends_with(line, " _stext\n")) {
            *anchor = is_text ? "_text" : "_stext";
            address = here;
        }
        if (is_text)
            break;
    }
    fclose(symbols);
    return address;
}

uint64_t kernel_text_address(void)
{
    const char *anchor;
    return find_kernel_anchor(&anchor);
}

static void snapshot_modules(struct record_sink *sink)
{
    char *list = kernel_text("/proc/modules");
    for (char *next = list; next;) {
        char *line = strsep(&next, "\n");
        const char *name = strsep(&line, " ");
        const char *address = line ? strstr(line, " 0x") : NULL;
        uint64_t start = address ? strtoull(address, NULL, 16) : 0;
        if (!start)
            continue;
        char *shown = mem_format("[%s]", name);
        char *notes = mem_format("/sys/module/%s/notes/.note.gnu.build-id", name);
        send_kernel_map(start, strtoull(line, NULL, 10), 0, shown, notes, sink);
        free(shown);
        free(notes);
    }
    free(list);
}

void snapshot_kernel(struct record_sink *sink)
{
    const char *anchor;
    uint64_t start = find_kernel_anchor(&anchor);
    if (!start)
        return;
    char name[32];
    snprintf(name, sizeof name, "[kernel.kallsyms]%s", anchor);
    send_kernel_map(start, UINTPTR_MAX - start, start, name, "/sys/kernel/notes", sink);
    snapshot_modules(sink);
}

/* NULL if it cannot be opened, or is no ELF file. */
static struct elf_file *open_elf(const char *path)
{
    struct elf_file *file = NULL;
    error_free(elf_file_open(path, &file));
    return file;
}

struct elf_file *mapped_file_open(const struct mmap2_record *map)
{
    if (map->path[0] != '/' || map->path[1] == '/')
        return NULL;
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, map->pid, map->start,
             map->start + map->size);
    struct elf_file *file = open_elf(path);
    if (file)
        return file;
    snprintf(path, sizeof path, "/proc/%u/root%s", map->pid, map->path);
    file = open_elf(path);
    if (file)
        return file;

    char program[PATH_MAX] = "";
    snprintf(path, sizeof path, "/proc/%u/exe", map->pid);
    bool is_program = readlink(path, program, sizeof program - 1) > 0 &&
                      text_starts_with(program, map->path) &&
                      (text_equals(program, map->path) || text_ends_with(program, DELETED_MARK));
    return open_elf(is_program ? path : map->path);
}

/* A line reads "start-end rwxp offset major:minor inode path". Returns the path, or NULL. */
static const char *parse_map(char *line, struct mmap2_record *map)
{
    map->start = strtoull(line, &line, 16);
    if (*line != '-')
        return NULL;
    map->size = strtoull(line + 1, &line, 16) - map->start;
    if (strnlen(line, 6) < 6)
        return NULL;
    map->protection = (line[1] == 'r' ? PROT_READ : 0U) | (line[2] == 'w' ? PROT_WRITE : 0U) |
                      (line[3] == 'x' ? PROT_EXEC : 0U);
    map->flags = line[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
    map->offset = strtoull(line + 5, &line, 16);
    map->major = (uint32_t)strtoul(line, &line, 16);
    map->minor = (uint32_t)strtoul(line + (*line == ':'), &line, 16);
    map->inode = strtoull(line, &line, 10);
    line += strspn(line, " ");
    return *line ? line : "//anon";
}

/*
 * If memory with no lasting file holds a copy of code of the file that starts below it, as loaders
 * for huge pages arrange, describes it as that file's. `first` is the map of that file's start.
 */
static bool restore_moved_text(struct mmap2_record *map, const struct mmap2_record *first)
{
    struct elf_file *file = mapped_file_open(first);
    const struct elf_segment *lowest = file && file->segments.count ? file->segments.items : NULL;
    uint64_t linked = lowest ? map->start - first->start + lowest->address - lowest->offset : 0;
    uint64_t offset;
    bool is_copy = lowest && elf_file_offset(file, linked, &offset) &&
                   process_holds_code(map->pid, map->start, file, linked);
    if (is_copy) {
        struct mmap2_record copy = *map;
        *map = *first;
        map->start = copy.start;
        map->size = copy.size;
        map->offset = offset;
        map->protection = copy.protection;
        if (file->has_build_note)
            identify(map, file->build_id);
    }
    elf_file_close(file);
    return is_copy;
}

void snapshot_maps(uint32_t pid, uint64_t time, bool has_data, struct record_sink *sink)
{
    char *maps = kernel_text("/proc/%u/maps", pid);
    struct out record = {0};
    struct out file_start = {0};
    for (char *next = maps; next;) {
        struct mmap2_record fields = {.header.misc = PERF_RECORD_MISC_USER, .pid = pid, .tid = pid};
        const char *path = parse_map(strsep(&next, "\n"), &fields);
        bool is_code = fields.protection & PROT_EXEC;
        if (!path)
            continue;
        const struct mmap2_record *first = (const struct mmap2_record *)file_start.data;
        bool is_fleeting = !fields.inode || text_ends_with(path, DELETED_MARK);
        if (is_code && is_fleeting && first && restore_moved_text(&fields, first))
            path = first->path;
        else if (fields.inode && !fields.offset)
            begin_map(&file_start, &fields, path);
        if (!(is_code || has_data))
            continue;
        if (!is_code)
            fields.header.misc |= PERF_RECORD_MISC_MMAP_DATA;
        struct mmap2_record *map = begin_map(&record, &fields, path);
        bool is_identified = map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
        struct elf_file *file = is_code && !is_identified ? mapped_file_open(map) : NULL;
        if (file && file->has_build_note)
            identify(map, file->build_id);
        elf_file_close(file);
        record_send(&record, &(struct record_origin){.pid = pid, .tid = pid, .time = time}, sink);
    }
    out_abandon(&file_start);
    out_abandon(&record);
    free(maps);
}

void snapshot_name(const struct record_origin *task, const char *name, bool is_exec,
                   struct record_sink *sink)
{
    struct out record = {0};
    record_begin(&record, PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
    out_u32(&record, task->pid);
    out_u32(&record, task->tid);
    out_bytes(&record, name, strlen(name) + 1);
    record_send(&record, task, sink);
    out_abandon(&record);
}

void snapshot_names(uint32_t pid, uint64_t time, struct record_sink *sink)
{
    id_list tids = {0};
    kernel_numbered_entries(&tids, "/proc/%u/task", pid);
    vec_each(tid, &tids) {
        char *name = kernel_text("/proc/%u/task/%u/comm", pid, *tid);
        if (name)
            snapshot_name(&(struct record_origin){.pid = pid, .tid = *tid, .time = time}, name,
                          false, sink);
        free(name);
    }
    vec_free(&tids);
}
