#include "symbol/call_frames.h"

#include "base/sort.h"
#include "symbol/compressed_section.h"

#include <dwarf.h>

enum {
    INDEX_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4,
    INDEX_ROW_BYTES = 8,
};

/* `place` is the address of the encoded value itself. */
static uint64_t read_pointer(struct cursor *cursor, uint8_t encoding, unsigned word_size,
                             uint64_t place)
{
    uint64_t value;
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
    case DW_EH_PE_sleb128:
        value = cursor_leb128(cursor, encoding & DW_EH_PE_signed);
        break;
    case DW_EH_PE_udata2:
        value = cursor_u16(cursor);
        break;
    case DW_EH_PE_sdata2:
        value = (uint64_t)(int16_t)cursor_u16(cursor);
        break;
    case DW_EH_PE_udata4:
        value = cursor_u32(cursor);
        break;
    case DW_EH_PE_sdata4:
        value = (uint64_t)(int32_t)cursor_u32(cursor);
        break;
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        value = cursor_u64(cursor);
        break;
    default:
        value = cursor_word(cursor, word_size);
    }
    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        value += place;
    return word_size == 4 ? (uint32_t)value : value;
}

/* How a CIE says that its FDEs are written. */
struct entry_form {
    uint8_t pointer_encoding;
    bool has_augmentation;
};

static bool read_augmentation(struct cursor *cie, const char *letters, struct frame_entry *entry,
                              struct entry_form *form)
{
    *form = (struct entry_form){DW_EH_PE_absptr, letters[0] == 'z'};
    struct cursor data = cursor_part(cie, form->has_augmentation ? cursor_uleb128(cie) : 0);
    for (const char *letter = letters + form->has_augmentation; *letter; letter++) {
        if (*letter == 'R')
            form->pointer_encoding = cursor_u8(&data);
        else if (*letter == 'L')
            cursor_u8(&data);
        else if (*letter == 'P')
            read_pointer(&data, cursor_u8(&data), entry->word_size, 0);
        else if (*letter == 'S')
            entry->is_signal_frame = true;
        else if (*letter != 'B' && *letter != 'G') /* AArch64's second key and tagged stacks */
            return false;
    }
    return !data.overran;
}

static bool read_cie(const struct call_frames *frames, uint64_t offset, struct frame_entry *entry,
                     struct entry_form *form)
{
    struct cursor section = elf_file_cursor(frames->file, frames->bytes);
    cursor_seek(&section, offset);
    unsigned offset_size;
    struct cursor cie = dwarf_unit_at(&section, &offset_size);
    uint32_t id = (uint32_t)cursor_word(&cie, frames->is_debug_frame ? offset_size : 4);
    uint8_t version = cursor_u8(&cie);
    const char *augmentation = cursor_string(&cie);
    entry->word_size = frames->file->word_size;
    if (version >= 4)
        cursor_take(&cie, 2); /* the sizes of an address and a segment */
    entry->code_alignment = cursor_uleb128(&cie);
    entry->data_alignment = cursor_sleb128(&cie);
    entry->return_column = version == 1 ? cursor_u8(&cie) : cursor_uleb128(&cie);
    if (id != (frames->is_debug_frame ? UINT32_MAX : 0) ||
        !read_augmentation(&cie, augmentation, entry, form))
        return false;
    entry->initial_instructions = cursor_part(&cie, cursor_left(&cie));
    return !cie.overran;
}

/* Moves past one entry. False if that is a CIE, or damaged. */
static bool read_fde(const struct call_frames *frames, struct cursor *section,
                     struct frame_entry *entry)
{
    unsigned offset_size;
    struct cursor fde = dwarf_unit_at(section, &offset_size);
    uint64_t offset = (uint64_t)(fde.data - section->data);
    uint64_t cie = cursor_word(&fde, frames->is_debug_frame ? offset_size : 4);
    if (fde.overran || (uint32_t)cie == (frames->is_debug_frame ? UINT32_MAX : 0))
        return false;

    *entry = (struct frame_entry){0};
    struct entry_form form;
    if (!read_cie(frames, frames->is_debug_frame ? cie : offset - cie, entry, &form))
        return false;
    entry->start = read_pointer(&fde, form.pointer_encoding, entry->word_size,
                                frames->address + offset + fde.offset);
    if (frames->file->arch == ARCH_ARM)
        entry->start &= ~1ULL;
    entry->end =
        entry->start + read_pointer(&fde, form.pointer_encoding & 0x0f, entry->word_size, 0);
    if (form.has_augmentation)
        cursor_take(&fde, cursor_uleb128(&fde));
    entry->instructions = cursor_part(&fde, cursor_left(&fde));
    return !fde.overran;
}

static void list_starts(struct call_frames *frames)
{
    struct cursor section = elf_file_cursor(frames->file, frames->bytes);
    while (cursor_left(&section)) {
        size_t offset = section.offset;
        struct frame_entry entry;
        /* The linker leaves discarded functions at 0, where a Cortex-M has real code. */
        if (read_fde(frames, &section, &entry) && entry.start && entry.end > entry.start)
            vec_push(&frames->starts, (struct frame_start){entry.start, offset});
    }
    vec_sort_by(&frames->starts, address);
}

static bool use_linker_index(struct call_frames *frames)
{
    const struct elf_file *file = frames->file;
    uint64_t address = file->frame_index_address;
    if (!address)
        return false;
    struct cursor header = elf_file_cursor(file, elf_file_loaded(file, address));
    const uint8_t *form = cursor_take(&header, 4);
    if (!form || form[0] != 1 || form[2] == DW_EH_PE_omit || form[3] != INDEX_ENCODING)
        return false;
    frames->address = read_pointer(&header, form[1], file->word_size, address + header.offset);
    frames->bytes = elf_file_loaded(file, frames->address);
    uint64_t count = read_pointer(&header, form[2], file->word_size, 0);
    const uint8_t *rows = cursor_take_array(&header, count, INDEX_ROW_BYTES);
    if (rows)
        frames->linker_index = (struct bytes){rows, (size_t)count * INDEX_ROW_BYTES};
    return frames->linker_index.size;
}

void call_frames_load_eh(struct call_frames *frames, const struct elf_file *file)
{
    *frames = (struct call_frames){.file = file};
    if (use_linker_index(frames))
        return;
    const struct elf_section *section = elf_file_section(file, ".eh_frame");
    if (section && !file->is_relocatable) {
        frames->bytes = section->bytes;
        frames->address = section->address;
        list_starts(frames);
    }
}

void call_frames_load_debug(struct call_frames *frames, const struct elf_file *file)
{
    *frames = (struct call_frames){.file = file, .is_debug_frame = true};
    if (file->is_relocatable)
        return;
    frames->bytes = section_contents(file, elf_file_section(file, ".debug_frame"), &frames->arena);
    list_starts(frames);
}

void call_frames_free(struct call_frames *frames)
{
    vec_free(&frames->starts);
    arena_free(&frames->arena);
}

static struct frame_start start_at(const struct call_frames *frames, size_t index)
{
    if (!frames->linker_index.size)
        return frames->starts.items[index];
    struct cursor rows = elf_file_cursor(frames->file, frames->linker_index);
    cursor_seek(&rows, index * INDEX_ROW_BYTES);
    uint64_t base = frames->file->frame_index_address;
    uint64_t address = base + (uint64_t)(int32_t)cursor_u32(&rows);
    uint64_t entry = base + (uint64_t)(int32_t)cursor_u32(&rows);
    return (struct frame_start){address, (size_t)(entry - frames->address)};
}

bool call_frames_find(const struct call_frames *frames, uint64_t address, struct frame_entry *entry)
{
    size_t low = 0;
    size_t high = frames->starts.count + frames->linker_index.size / INDEX_ROW_BYTES;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (start_at(frames, middle).address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    struct cursor section = elf_file_cursor(frames->file, frames->bytes);
    cursor_seek(&section, start_at(frames, low - 1).offset);
    return read_fde(frames, &section, entry) && address >= entry->start && address < entry->end;
}
