/* Finds the call-frame information for an address, in .eh_frame or .debug_frame. */
#ifndef BAREPERF_SYMBOL_CALL_FRAMES_H
#define BAREPERF_SYMBOL_CALL_FRAMES_H

#include "symbol/elf_file.h"

/* An FDE together with its CIE. */
struct frame_entry {
    uint64_t start, end;
    struct cursor initial_instructions, instructions;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    unsigned word_size;
    bool is_signal_frame; /* what it "returns" to was interrupted, and made no call */
};

struct frame_start {
    uint64_t address;
    size_t offset;
};

/* One section. All zeros is an empty one. */
struct call_frames {
    const struct elf_file *file;
    struct bytes bytes;
    uint64_t address;
    bool is_debug_frame;
    struct bytes linker_index; /* the table of .eh_frame_hdr, which saves making `starts` */
    VEC(struct frame_start) starts;
    struct arena arena;
};

void call_frames_load_eh(struct call_frames *frames, const struct elf_file *file);
void call_frames_load_debug(struct call_frames *frames, const struct elf_file *file);
void call_frames_free(struct call_frames *frames);

bool call_frames_find(const struct call_frames *frames, uint64_t address,
                      struct frame_entry *entry);

/*
 * Reads the length that starts a DWARF unit, and gives the unit. Offsets in it take 4 or 8 bytes.
 */
static inline struct cursor dwarf_unit_at(struct cursor *section, unsigned *offset_size)
{
    uint32_t length = cursor_u32(section);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return cursor_part(section, length == UINT32_MAX ? cursor_u64(section) : length);
}

#endif
