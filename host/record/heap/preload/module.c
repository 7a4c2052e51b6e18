#include "record/heap/preload/module.h"

#include "record/heap/preload/glibc.h"
#include "record/heap/preload/sender.h"
#include "symbol/build_id.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

bool module_at(uintptr_t address, struct module *module)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return false;
    *module =
        (struct module){.bias = found.dlfo_link_map->l_addr, .name = found.dlfo_link_map->l_name};
    /* If the program has gaps between its segments, what is found is one segment alone. */
    if (!*module->name) {
        module->segments = (const program_header *)getauxval(AT_PHDR);
        module->segment_count = getauxval(AT_PHNUM);
        return true;
    }
    const ElfW(Ehdr) *header = found.dlfo_map_start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    /* Tools such as patchelf move the headers to the end, where only the loader finds them. */
    if (header->e_phoff + header->e_phnum * sizeof(program_header) > (size_t)getpagesize()) {
        int count = dlinfo(found.dlfo_link_map, RTLD_DI_PHDR, (void *)&module->segments);
        module->segment_count = (size_t)MAX(count, 0);
        return true;
    }
    module->segments = (const program_header *)((const char *)header + header->e_phoff);
    module->segment_count = header->e_phnum;
    return true;
}

const program_header *module_segment(const struct module *module, uint32_t type, uintptr_t address)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const program_header *segment = &module->segments[i];
        if (segment->p_type == type &&
            (!address || address - module->bias - segment->p_vaddr < segment->p_memsz))
            return segment;
    }
    return NULL;
}

static struct build_id find_build_id(const struct module *module)
{
    struct build_id id = {0};
    for (size_t i = 0; i < module->segment_count && !id.size; i++) {
        const program_header *segment = &module->segments[i];
        uintptr_t notes = module->bias + segment->p_vaddr;
        if (segment->p_type == PT_NOTE && module_segment(module, PT_LOAD, notes))
            id = build_id_in_notes(
                cursor_over((const void *)notes, segment->p_memsz, HOST_IS_BIG_ENDIAN));
    }
    return id;
}

/* The loader's name may be relative to a folder that the program has since left. */
static size_t find_path(const struct module *module, uintptr_t start, uintptr_t end, char *path)
{
    char link[64];
    snprintf(link, sizeof link, "/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR, start, end);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    if (length < 0 && !*module->name)
        length = readlink("/proc/self/exe", path, PATH_MAX - 1);
    if (length >= 0)
        return (size_t)length;
    const char *name = *module->name ? module->name : (const char *)getauxval(AT_EXECFN);
    size_t size = strnlen(name, PATH_MAX - 1);
    memcpy(path, name, size);
    return size;
}

void module_announce(const struct module *module, const program_header *segment,
                     struct heap_code *code, uint32_t heap)
{
    uintptr_t page = (uintptr_t)getpagesize();
    uintptr_t first = module->bias + segment->p_vaddr;
    uintptr_t start = first & -page;
    uintptr_t end = (first + segment->p_memsz + page - 1) & -page;
    code->offset = segment->p_offset - (first - start);
    code->build_id = find_build_id(module);
    size_t length = find_path(module, start, end, code->path);
    sender_send(
        (struct heap_message){MESSAGE_CODE, .heap = heap, .address = start, .size = end - start},
        code, offsetof(struct heap_code, path) + length);
}
