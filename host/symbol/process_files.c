#include "symbol/process_files.h"

#include "base/input.h"
#include "base/text.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

enum {
    MAX_IMAGE_BYTES = 256 << 20,
    COMPARED_BYTES = 256,
};

struct file_map {
    uint64_t start, end, offset;
};

typedef VEC(struct file_map) file_maps;

static bool is_deleted_form(const char *shown, const char *path)
{
    return text_starts_with(shown, path) && text_equals(shown + strlen(path), DELETED_MARK);
}

/* A line reads "start-end rwxp offset major:minor inode path". */
static file_maps maps_of(uint32_t pid, const char *path)
{
    file_maps maps = {0};
    char *list = mem_format("/proc/%u/maps", pid);
    size_t size;
    char *text = file_read_text(list, &size);
    for (char *next = text; next;) {
        char *line = strsep(&next, "\n");
        const char *shown = strchr(line, '/');
        if (!shown || !is_deleted_form(shown, path))
            continue;
        struct file_map map = {.start = strtoull(line, &line, 16)};
        map.end = strtoull(line + 1, &line, 16);
        map.offset = strtoull(line + strlen(" rwxp"), NULL, 16);
        if (line[1] == 'r')
            vec_push(&maps, map);
    }
    free(text);
    free(list);
    return maps;
}

char *process_map_link(uint32_t pid, const char *path)
{
    file_maps maps = maps_of(pid, path);
    char *link = maps.count ? mem_format("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid,
                                         maps.items->start, maps.items->end)
                            : NULL;
    vec_free(&maps);
    return link;
}

char *process_descriptor_link(uint32_t pid, const char *path)
{
    char *pattern = mem_format("/proc/%u/fd/*", pid);
    glob_t links = {0};
    glob(pattern, GLOB_NOSORT, NULL, &links);
    char *link = NULL;
    for (size_t i = 0; i < links.gl_pathc && !link; i++) {
        char target[PATH_MAX] = "";
        if (readlink(links.gl_pathv[i], target, sizeof target - 1) > 0 &&
            is_deleted_form(target, path))
            link = mem_string(links.gl_pathv[i]);
    }
    globfree(&links);
    free(pattern);
    return link;
}

static bool read_memory(uint32_t pid, uint64_t address, uint8_t *copy, size_t size)
{
    char *path = mem_format("/proc/%u/mem", pid);
    int memory = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (memory < 0)
        return false;
    bool is_whole = pread(memory, copy, size, (off_t)address) == (ssize_t)size;
    close(memory);
    return is_whole;
}

struct elf_file *process_loaded_image(uint32_t pid, const char *path)
{
    file_maps maps = maps_of(pid, path);
    uint64_t size = 0;
    vec_each(map, &maps)
        size = MAX(size, map->offset + (map->end - map->start));
    struct elf_file *file = NULL;
    if (size >= sizeof(Elf64_Ehdr) && size <= MAX_IMAGE_BYTES) {
        uint8_t *image = mem_array(uint8_t, size);
        /* Of two maps of one page, the later is the writable one, which has been changed. */
        for (const struct file_map *map = maps.items + maps.count; map-- > maps.items;)
            read_memory(pid, map->start, image + map->offset, map->end - map->start);
        if (image[EI_CLASS] == ELFCLASS64)
            ((Elf64_Ehdr *)image)->e_shoff = ((Elf64_Ehdr *)image)->e_shnum = 0;
        else
            ((Elf32_Ehdr *)image)->e_shoff = ((Elf32_Ehdr *)image)->e_shnum = 0;
        error_free(elf_file_adopt(path, (struct bytes){image, size}, &file));
    }
    vec_free(&maps);
    return file;
}

bool process_holds_code(uint32_t pid, uint64_t address, const struct elf_file *file,
                        uint64_t linked)
{
    struct bytes code = elf_file_loaded(file, linked);
    uint8_t copy[COMPARED_BYTES];
    size_t size = MIN(code.size, sizeof copy);
    return size && elf_file_is_code(file, linked) && read_memory(pid, address, copy, size) &&
           memcmp(copy, code.data, size) == 0;
}
