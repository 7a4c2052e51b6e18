#include "record/linux/elf_peek.h"

#include "base/text.h"

#include <link.h>
#include <unistd.h>

enum {
    MAX_TABLE_BYTES = 256 << 20
};

typedef ElfW(Ehdr) file_header;
typedef ElfW(Phdr) segment_header;
typedef ElfW(Shdr) section_header;
typedef ElfW(Sym) symbol_entry;

/* A copy to free(), with a NUL after it; NULL if the file does not hold it. */
static void *read_part(int file, uint64_t offset, uint64_t size)
{
    if (size > MAX_TABLE_BYTES || offset > INT64_MAX)
        return NULL;
    void *part = mem_alloc((size_t)size + 1, 1);
    if (pread(file, part, (size_t)size, (off_t)offset) == (ssize_t)size)
        return part;
    free(part);
    return NULL;
}

static bool read_header(int file, file_header *header)
{
    return pread(file, header, sizeof *header, 0) == sizeof *header &&
           memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ehsize == sizeof *header;
}

void elf_notes_identify(struct bytes notes, struct mmap2_record *map)
{
    struct cursor cursor = cursor_over(notes.data, notes.size, HOST_IS_BIG_ENDIAN);
    while (cursor_left(&cursor)) {
        uint64_t name_size = cursor_u32(&cursor);
        uint64_t size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        const uint8_t *name = cursor_take(&cursor, (name_size + 3) & ~3ULL);
        const uint8_t *id = cursor_take(&cursor, (size + 3) & ~3ULL);
        if (!name || !id || type != NT_GNU_BUILD_ID || name_size != sizeof ELF_NOTE_GNU ||
            memcmp(name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) != 0 || size > sizeof map->build_id)
            continue;
        map->major = map->minor = 0;
        map->inode = map->generation = 0;
        map->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
        map->build_id_size = (uint8_t)size;
        memcpy(map->build_id, id, (size_t)size);
        return;
    }
}

void elf_file_identify(int file, struct mmap2_record *map)
{
    file_header header;
    if (!read_header(file, &header))
        return;
    segment_header *segments = read_part(file, header.e_phoff, header.e_phnum * sizeof *segments);
    for (size_t i = 0; segments && i < header.e_phnum; i++) {
        if (segments[i].p_type != PT_NOTE)
            continue;
        uint8_t *notes = read_part(file, segments[i].p_offset, segments[i].p_filesz);
        if (notes)
            elf_notes_identify((struct bytes){notes, segments[i].p_filesz}, map);
        free(notes);
    }
    free(segments);
}

struct search {
    int file;
    const section_header *sections;
    size_t section_count;
    const char *const *names;
    size_t count;
    uint64_t *offsets;
};

static void search_table(const struct search *search, const section_header *table)
{
    const section_header *strings = &search->sections[table->sh_link];
    symbol_entry *symbols = read_part(search->file, table->sh_offset, table->sh_size);
    char *texts = read_part(search->file, strings->sh_offset, strings->sh_size);
    for (size_t i = 0; symbols && texts && i < table->sh_size / sizeof *symbols; i++) {
        const symbol_entry *symbol = &symbols[i];
        if (ELF32_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
            symbol->st_shndx >= search->section_count || symbol->st_name >= strings->sh_size)
            continue;
        const section_header *home = &search->sections[symbol->st_shndx];
        for (size_t wanted = 0; wanted < search->count; wanted++) {
            if (text_equals(texts + symbol->st_name, search->names[wanted]))
                search->offsets[wanted] = symbol->st_value - home->sh_addr + home->sh_offset;
        }
    }
    free(symbols);
    free(texts);
}

void elf_find_functions(int file, const char *const *names, size_t count, uint64_t *offsets)
{
    memset(offsets, 0, count * sizeof *offsets);
    file_header header;
    if (!read_header(file, &header))
        return;
    section_header *sections = read_part(file, header.e_shoff, header.e_shnum * sizeof *sections);
    struct search search = {file, sections, header.e_shnum, names, count, offsets};
    for (size_t i = 0; sections && i < header.e_shnum; i++) {
        if ((sections[i].sh_type == SHT_DYNSYM || sections[i].sh_type == SHT_SYMTAB) &&
            sections[i].sh_link < header.e_shnum)
            search_table(&search, &sections[i]);
    }
    free(sections);
}
