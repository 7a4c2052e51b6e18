#include "symbol/elf_file.h"

#include "base/text.h"
#include "symbol/build_id.h"
#include "symbol/table_room.h"

#include <fcntl.h>
#include <gelf.h>
#include <libdeflate.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

struct error *open_regular_file(const char *path, int *descriptor, struct stat *status)
{
    if (stat(path, status) != 0)
        return error_errno("%s", path);
    if (!S_ISREG(status->st_mode))
        return error_new("%s: not a regular file", path);
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (*descriptor < 0)
        return error_errno("%s", path);
    if (fstat(*descriptor, status) == 0 && S_ISREG(status->st_mode))
        return NULL;
    close(*descriptor);
    return error_new("%s: not a regular file", path);
}

enum arch elf_arch_of(uint32_t machine, unsigned elf_class)
{
    switch (machine) {
    case EM_386:
        return ARCH_X86;
    case EM_X86_64:
        return ARCH_X86_64;
    case EM_ARM:
        return ARCH_ARM;
    case EM_AARCH64:
        return ARCH_AARCH64;
    case EM_RISCV:
        return elf_class == ELFCLASS64 ? ARCH_RISCV64 : ARCH_RISCV32;
    default:
        return ARCH_UNKNOWN;
    }
}

static struct bytes part_of(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    if (offset > file->image.size || size > file->image.size - offset)
        return (struct bytes){0};
    return (struct bytes){file->image.data + offset, (size_t)size};
}

static void look_for_build_id(struct elf_file *file, struct bytes notes)
{
    if (!file->build_id.size)
        file->build_id = build_id_in_notes(elf_file_cursor(file, notes));
    file->has_build_note = file->build_id.size;
}

static void read_sections(struct elf_file *file, Elf *elf)
{
    size_t count = 0;
    size_t names = 0;
    if (elf_getshdrnum(elf, &count) != 0 || elf_getshdrstrndx(elf, &names) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        GElf_Shdr header;
        if (!gelf_getshdr(elf_getscn(elf, i), &header))
            return;
        const char *name = elf_strptr(elf, names, header.sh_name);
        struct elf_section section = {
            .name = arena_string(&file->arena, name ? name : ""),
            .type = header.sh_type,
            .link = header.sh_link,
            .flags = header.sh_flags,
            .address = header.sh_addr,
            .size = header.sh_size,
            .entry_size = header.sh_entsize,
        };
        if (section.type != SHT_NOBITS)
            section.bytes = part_of(file, header.sh_offset, header.sh_size);
        else if (text_equals(section.name, ".text"))
            file->is_debug_only = true;
        if (section.type == SHT_NOTE)
            look_for_build_id(file, section.bytes);
        vec_push(&file->sections, section);
    }
}

/*
 * A debug file has lost its program's offsets. Linkers put each segment at the first offset after
 * the one before that agrees with its address, modulo the alignment.
 */
static void restore_offset(const struct elf_file *file, struct elf_segment *segment, uint64_t align)
{
    const struct elf_segment *last = file->segments.count ? vec_last(&file->segments) : NULL;
    uint64_t end = last ? last->offset + last->file_size : 0;
    segment->offset = end + (align ? (segment->address - end) % align : 0);
    segment->file_size = segment->memory_size;
}

static void read_segments(struct elf_file *file, Elf *elf)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_NOTE)
            look_for_build_id(file, part_of(file, header.p_offset, header.p_filesz));
        if (header.p_type == PT_GNU_EH_FRAME)
            file->frame_index_address = header.p_vaddr;
        if (header.p_type != PT_LOAD)
            continue;
        struct elf_segment segment = {header.p_vaddr, header.p_offset,       header.p_filesz,
                                      header.p_memsz, header.p_flags & PF_X, header.p_paddr};
        if (file->is_debug_only)
            restore_offset(file, &segment, header.p_align);
        vec_push(&file->segments, segment);
    }
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static struct error *read_headers(struct elf_file *file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);

    Elf *elf = elf_memory((char *)file->image.data, file->image.size);
    GElf_Ehdr header;
    if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header)) {
        elf_end(elf);
        return error_new("%s: not an ELF file", file->path);
    }
    file->arch = elf_arch_of(header.e_machine, header.e_ident[EI_CLASS]);
    file->is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    file->is_relocatable = header.e_type == ET_REL;
    file->word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    file->starts_in_thumb = file->arch == ARCH_ARM && (header.e_entry & 1);
    file->entry = header.e_entry - file->starts_in_thumb;
    read_sections(file, elf);
    read_segments(file, elf);
    elf_end(elf);
    if (header.e_shoff && header.e_shnum && !file->sections.count)
        return error_new("%s: the ELF file is cut short or damaged", file->path);
    struct table_room room;
    if (!file->build_id.size && table_room_find(file, &room))
        file->build_id = table_room_build_id(file, &room);
    return NULL;
}

static struct error *finish_opening(struct elf_file *opened, struct elf_file **file)
{
    struct error *error = read_headers(opened);
    if (error)
        elf_file_close(opened);
    else
        *file = opened;
    return error;
}

static struct error *map_file(const char *path, int descriptor, const struct stat *status,
                              struct elf_file **file)
{
    size_t size = (size_t)status->st_size;
    /* libelf may write to headers in place. The mapping is private, so the file stays as it is. */
    void *image =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
    if (image == MAP_FAILED)
        return size ? error_errno("%s", path) : error_new("%s: not an ELF file", path);

    struct elf_file *opened = mem_new(struct elf_file);
    opened->path = mem_string(path);
    opened->image = (struct bytes){image, size};
    opened->status = *status;
    opened->is_mapped = true;
    return finish_opening(opened, file);
}

struct error *elf_file_open(const char *path, struct elf_file **file)
{
    int descriptor = -1;
    struct stat status;
    TRY(open_regular_file(path, &descriptor, &status));
    struct error *error = map_file(path, descriptor, &status, file);
    close(descriptor);
    return error;
}

struct error *elf_file_open_nameless(const char *name, int descriptor, struct elf_file **file)
{
    struct stat status;
    struct elf_file *opened = NULL;
    struct error *error = fstat(descriptor, &status) == 0
                              ? map_file(name, descriptor, &status, &opened)
                              : error_errno("%s", name);
    bool has_dwarf = opened && (elf_file_section(opened, ".debug_info") ||
                                elf_file_section(opened, ".debug_str"));
    if (!has_dwarf)
        close(descriptor);
    if (opened) {
        opened->is_nameless = true;
        opened->descriptor = has_dwarf ? descriptor : -1;
        *file = opened;
    }
    return error;
}

bool elf_file_was_overwritten(const struct elf_file *file)
{
    const struct stat *old = &file->status;
    struct stat now;
    return file->is_mapped && stat(file->path, &now) == 0 && is_same_file(old, &now) &&
           (now.st_size != old->st_size || now.st_mtim.tv_sec != old->st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != old->st_mtim.tv_nsec);
}

int elf_file_reopen(const struct elf_file *file)
{
    if (file->is_nameless)
        return fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
    int descriptor = -1;
    struct stat status;
    struct error *error = open_regular_file(file->path, &descriptor, &status);
    if (!error && is_same_file(&status, &file->status))
        return descriptor;
    if (!error)
        close(descriptor);
    error_free(error);
    return -1;
}

struct error *elf_file_adopt(const char *name, struct bytes image, struct elf_file **file)
{
    struct elf_file *opened = mem_new(struct elf_file);
    opened->path = mem_string(name);
    opened->image = image;
    return finish_opening(opened, file);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    if (file->is_nameless && file->descriptor >= 0)
        close(file->descriptor);
    if (file->is_mapped)
        munmap((void *)file->image.data, file->image.size);
    else
        free((void *)file->image.data);
    vec_free(&file->sections);
    vec_free(&file->segments);
    arena_free(&file->arena);
    free(file->path);
    free(file);
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    vec_each(section, &file->sections) {
        bool is_old_compressed =
            text_starts_with(section->name, ".zdebug") && text_equals(section->name + 2, name + 1);
        if (section->bytes.size && (is_old_compressed || text_equals(section->name, name)))
            return section;
    }
    return NULL;
}

const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
    vec_each(section, &file->sections) {
        if (section->type == type && section->bytes.size)
            return section;
    }
    return NULL;
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    bool is_found = false;
    vec_each(segment, &file->segments) {
        if (offset - segment->offset < segment->file_size &&
            (!is_found || segment->is_executable)) {
            *address = offset - segment->offset + segment->address;
            is_found = true;
        }
    }
    return is_found;
}

static const struct elf_segment *segment_at(const struct elf_file *file, uint64_t address)
{
    vec_each(segment, &file->segments) {
        if (address - segment->address < segment->file_size)
            return segment;
    }
    return NULL;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
    const struct elf_segment *segment = segment_at(file, address);
    if (segment)
        *offset = address - segment->address + segment->offset;
    return segment;
}

struct bytes elf_file_loaded(const struct elf_file *file, uint64_t address)
{
    if (file->is_relocatable) {
        const struct elf_section *text = elf_file_section(file, ".text");
        if (!text || address >= text->bytes.size)
            return (struct bytes){0};
        return (struct bytes){text->bytes.data + address, text->bytes.size - (size_t)address};
    }
    const struct elf_segment *segment = segment_at(file, address);
    if (!segment || file->is_debug_only)
        return (struct bytes){0};
    uint64_t within = address - segment->address;
    return part_of(file, segment->offset + within, segment->file_size - within);
}

bool elf_file_is_code(const struct elf_file *file, uint64_t address)
{
    const struct elf_segment *segment = segment_at(file, address);
    return segment && segment->is_executable;
}

uint64_t elf_file_digest(const struct elf_file *file)
{
    return id_pair(libdeflate_crc32(0, file->image.data, file->image.size),
                   libdeflate_adler32(1, file->image.data, file->image.size) | 1);
}

bool elf_file_needs_libraries(const struct elf_file *file)
{
    const struct elf_section *section = elf_file_section_of_type(file, SHT_DYNAMIC);
    struct cursor entries = elf_file_cursor(file, section ? section->bytes : (struct bytes){0});
    for (; cursor_left(&entries); cursor_word(&entries, file->word_size)) {
        if (cursor_word(&entries, file->word_size) == DT_NEEDED)
            return true;
    }
    return false;
}
