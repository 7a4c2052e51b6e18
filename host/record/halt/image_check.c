#include "record/halt/image_check.h"

#include "base/notice.h"
#include "record/clock.h"
#include "symbol/elf_symbols.h"

#include <inttypes.h>

#define OVERRIDE "--ignore-build-id uses it anyway"
#define REMEDY "flash it, or name the right file; " OVERRIDE

enum {
    PIECE_BYTES = 1024,
    PATIENCE_MS = 3000,
    /* Once the build ids have agreed, only a flash that was cut short is left to find. */
    PATIENCE_WITH_BUILD_ID_MS = 200,
    /* Every so many pieces come first, so that a part of them still covers the whole image. */
    STRIDE = 16,
    /* Flashing tools put a checksum among a Cortex-M's first vectors. */
    VECTOR_BYTES = 64,
    NOTE_HEADER_BYTES = 16,
};

struct piece {
    uint64_t address;
    struct bytes bytes;
};

struct check {
    const struct elf_file *file;
    struct target_memory *memory;
    symbol_table functions;
    VEC(struct piece) pieces;
    size_t compared, refused;
    uint64_t odd_constant; /* the address of one that differs, or 0 */
};

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct symbol *)left)->start, ((const struct symbol *)right)->start);
}

/* Start-up code copies such a section to where it runs, which it may not have done yet. */
static bool is_copied(const struct elf_file *file, const struct elf_section *section)
{
    vec_each(segment, &file->segments) {
        if (section->address - segment->address < segment->file_size)
            return segment->load_address != segment->address;
    }
    return false;
}

static void list_pieces(struct check *check, bool takes_copied)
{
    vec_each(section, &check->file->sections) {
        bool is_fixed = section->flags & SHF_EXECINSTR ||
                        (section->type == SHT_PROGBITS && !(section->flags & SHF_WRITE));
        if (!(section->flags & SHF_ALLOC) || !is_fixed ||
            is_copied(check->file, section) != takes_copied)
            continue;
        /* A debugger reads whole words. */
        for (size_t at = -section->address % 4; at + 4 <= section->bytes.size; at += PIECE_BYTES) {
            struct bytes bytes = {section->bytes.data + at,
                                  MIN((section->bytes.size - at) / 4 * 4, PIECE_BYTES)};
            vec_push(&check->pieces, (struct piece){section->address + at, bytes});
        }
    }
}

static struct error *compare_build_id(struct check *check, bool *has_agreed)
{
    const struct elf_section *note = elf_file_section(check->file, ".note.gnu.build-id");
    uint8_t held[PIECE_BYTES];
    *has_agreed = false;
    if (!note || !(note->flags & SHF_ALLOC) || note->bytes.size <= NOTE_HEADER_BYTES ||
        note->bytes.size > sizeof held)
        return NULL;
    bool is_read;
    TRY(check->memory->read(check->memory, note->address, held, note->bytes.size, &is_read));
    /* Tools that make an image of chosen sections leave the note out, and then code decides. */
    if (!is_read || memcmp(held, note->bytes.data, NOTE_HEADER_BYTES) != 0)
        return NULL;
    *has_agreed = memcmp(held, note->bytes.data, note->bytes.size) == 0;
    return *has_agreed ? NULL
                       : error_new("%s is not the firmware that the target holds: their build ids "
                                   "differ; " REMEDY,
                                   check->file->path);
}

/* Constants may differ, since tools write checksums and serial numbers among them. */
static struct error *compare_piece(struct check *check, const struct piece *piece)
{
    uint8_t held[PIECE_BYTES];
    bool is_read;
    TRY(check->memory->read(check->memory, piece->address, held, piece->bytes.size, &is_read));
    check->refused += !is_read;
    check->compared += is_read;
    for (size_t at = 0; is_read && at < piece->bytes.size; at++) {
        if (held[at] == piece->bytes.data[at])
            continue;
        const struct symbol *function = symbol_table_find(&check->functions, piece->address + at);
        if ((function && !function->is_sizeless) || !check->functions.count)
            return error_new("%s is not the firmware that the target holds: they differ at "
                             "%#" PRIx64 "%s%s; " REMEDY,
                             check->file->path, piece->address + at, function ? ", in " : "",
                             function ? function->name : "");
        if (piece != check->pieces.items || at >= VECTOR_BYTES)
            check->odd_constant = piece->address + at;
    }
    return NULL;
}

static struct error *compare(struct check *check)
{
    bool has_same_id;
    TRY(compare_build_id(check, &has_same_id));
    uint64_t end_ms = record_clock_ms() + (has_same_id ? PATIENCE_WITH_BUILD_ID_MS : PATIENCE_MS);
    size_t count = check->pieces.count;
    for (size_t first = 0; first < STRIDE; first++) {
        for (size_t i = first; i < count && (!i || record_clock_ms() < end_ms); i += STRIDE)
            TRY(compare_piece(check, &check->pieces.items[i]));
    }
    if (has_same_id)
        return NULL;
    if (check->odd_constant)
        notice_warning("%s has the target's functions, but they differ at %#" PRIx64
                       ", among the constants; it may be another build",
                       check->file->path, check->odd_constant);
    if (!count)
        return error_new("%s holds no code; name the linked firmware", check->file->path);
    if (!check->compared)
        return error_new("the target has no readable memory at %#" PRIx64 ", where %s has code: "
                         "it is held in reset or locked, or has other firmware; " OVERRIDE,
                         check->pieces.items->address, check->file->path);
    if (check->compared < count)
        notice_note("%s agrees with the %zu%% of the target's code that could be read%s; a build "
                    "id in flash (-Wl,--build-id) would settle it",
                    check->file->path, check->compared * 100 / count,
                    check->refused ? "" : " in time");
    return NULL;
}

struct error *image_check(const struct elf_file *file, struct target_memory *memory)
{
    struct check check = {.file = file, .memory = memory};
    elf_symbols_add(&check.functions, file, SHT_SYMTAB, SYMBOLS_OF_CODE);
    vec_sort(&check.functions, by_start);
    list_pieces(&check, false);
    if (!check.pieces.count)
        list_pieces(&check, true);
    struct error *error = compare(&check);
    vec_free(&check.functions);
    vec_free(&check.pieces);
    return error;
}
