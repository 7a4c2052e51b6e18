#include "symbol/dwarf_file.h"

#include "base/text.h"
#include "symbol/compressed_section.h"

#include <dwarf.h>
#include <gelf.h>
#include <unistd.h>

/* What follows ".debug_" or ".zdebug_"; NULL for any other section. */
static const char *debug_part(const char *name)
{
    if (!text_starts_with(name, ".debug_") && !text_starts_with(name, ".zdebug_"))
        return NULL;
    return strchr(name, '_') + 1;
}

static bool is_for_scopes(const char *part)
{
    static const char *const parts[] = {"info",     "abbrev", "str",     "str_offsets", "addr",
                                        "line_str", "ranges", "aranges", "rnglists"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (text_equals(part, parts[i]))
            return true;
    }
    return false;
}

static void replace_data(Elf_Data *data, struct bytes contents)
{
    if (data) {
        data->d_buf = (void *)contents.data;
        data->d_size = contents.size;
    }
}

static void prepare_section(struct dwarf_file *opened, size_t index, enum dwarf_need need)
{
    const struct elf_section *section = &opened->file->sections.items[index];
    const char *part = debug_part(section->name);
    Elf_Scn *handle = elf_getscn(opened->elf, index);
    GElf_Shdr header;
    if ((!part && !text_equals(section->name, ".gnu_debugaltlink")) ||
        !gelf_getshdr(handle, &header))
        return;
    bool is_wanted = part && (need == DWARF_FOR_ALL || is_for_scopes(part));
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_type = is_wanted ? header.sh_type : SHT_NOBITS;
    if (!gelf_update_shdr(handle, &header) || !is_wanted)
        return;
    struct bytes contents = section_contents(opened->file, section, &opened->arena);
    /* Versions of libdw differ in which of the two they read. */
    replace_data(elf_getdata(handle, NULL), contents);
    replace_data(elf_rawdata(handle, NULL), contents);
}

/*
 * libdw refuses a dwz file of strings alone, so its note goes under the name of an unused section.
 */
static void disguise_note(struct dwarf_file *opened)
{
    static const char disguise[] = ".debug_frame";
    const struct elf_section *note = elf_file_section(opened->file, ".note.gnu.build-id");
    size_t names;
    GElf_Shdr header;
    if (!note || elf_getshdrstrndx(opened->elf, &names) != 0 ||
        !gelf_getshdr(elf_getscn(opened->elf, (size_t)(note - opened->file->sections.items)),
                      &header))
        return;
    char *name = elf_strptr(opened->elf, names, header.sh_name);
    if (name && strlen(name) >= sizeof disguise)
        memcpy(name, disguise, sizeof disguise);
}

static struct dwarf_file *open_one(const struct elf_file *file, enum dwarf_need need)
{
    if (!file || !file->is_mapped)
        return NULL;
    /* libdw looks for .dwo files beside the file of a descriptor. */
    int descriptor = elf_file_reopen(file);
    if (descriptor < 0)
        return NULL;
    struct dwarf_file *opened = mem_new(struct dwarf_file);
    opened->file = file;
    opened->elf = elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (opened->elf) {
        for (size_t i = 0; i < file->sections.count; i++)
            prepare_section(opened, i, need);
        if (!elf_file_section(file, ".debug_info"))
            disguise_note(opened);
        opened->dwarf = dwarf_begin_elf(opened->elf, DWARF_C_READ, NULL);
        /* All is mapped, and a system-wide recording has more objects than we have descriptors. */
        elf_cntl(opened->elf, ELF_C_FDDONE);
    }
    close(descriptor);
    if (opened->dwarf)
        return opened;
    dwarf_file_close(opened);
    return NULL;
}

struct dwarf_file *dwarf_file_open(const struct elf_file *file, const struct elf_file *shared,
                                   enum dwarf_need need)
{
    /* A kernel module's DWARF would need its relocations applied. */
    struct dwarf_file *opened = file && !file->is_relocatable ? open_one(file, need) : NULL;
    if (opened)
        opened->shared = open_one(shared, need);
    if (opened && opened->shared)
        dwarf_setalt(opened->dwarf, opened->shared->dwarf);
    return opened;
}

void dwarf_file_close(struct dwarf_file *opened)
{
    while (opened) {
        struct dwarf_file *shared = opened->shared;
        dwarf_end(opened->dwarf);
        elf_end(opened->elf);
        arena_free(&opened->arena);
        free(opened);
        opened = shared;
    }
}

struct bytes dwarf_file_section(struct dwarf_file *opened, const char *name)
{
    const struct elf_section *section = elf_file_section(opened->file, name);
    if (!section)
        return (struct bytes){0};
    size_t index = (size_t)(section - opened->file->sections.items);
    const Elf_Data *data = elf_getdata(elf_getscn(opened->elf, index), NULL);
    if (data && data->d_buf)
        return (struct bytes){data->d_buf, data->d_size};
    return section_contents(opened->file, section, &opened->arena);
}

/* Resolves `name` as libdw does, from the program's folder and then `folder`. */
static bool is_special_file(const char *program, const char *folder, const char *name)
{
    int base = name[0] == '/' || folder[0] == '/' ? 0 : (int)(text_base_name(program) - program);
    char *path = mem_format("%.*s%s/%s", base, program, name[0] == '/' ? "" : folder, name);
    struct stat status;
    bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    free(path);
    return is_special;
}

void dwarf_file_follow_split(const struct dwarf_file *opened, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute));
    if (!name)
        name = dwarf_formstring(dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
    if (!name)
        return;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    char *program = realpath(opened->file->path, NULL);
    /* libdw would wait for ever on a FIFO. */
    bool is_safe = program && !is_special_file(program, ".", name) &&
                   !is_special_file(program, folder ? folder : ".", name);
    free(program);
    Dwarf_Die split;
    if (is_safe && dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 &&
        split.addr)
        *unit = split;
}
