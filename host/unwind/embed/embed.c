#include "unwind/embed/embed.h"

#include "base/notice.h"
#include "base/text.h"
#include "symbol/table_room.h"
#include "unwind/embed/table_layout.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    MAX_LISTED_NAMES = 8,
    SUGGESTION_STEP = 256,
};

static struct error *find_room(const struct elf_file *file, struct table_room *room)
{
    const struct abi *abi = abi_of(file->arch);
    if (file->is_relocatable)
        return error_new("%s: this is an object file; give the linked image", file->path);
    if (!abi || abi->link == NO_REGISTER || file->is_big_endian != HOST_IS_BIG_ENDIAN)
        return error_new("%s: not firmware for little-endian Arm or RISC-V", file->path);
    if (file->is_debug_only)
        return error_new("%s: this has only debug information; give the image itself", file->path);
    if (!table_room_find(file, room))
        return error_new("%s: the image has no room for a table; compile the library with "
                         "-DBAREPERF_TABLE_SIZE=4096, and call it from the firmware",
                         file->path);
    if (room->header.version != BAREPERF_TABLE_VERSION ||
        room->header.frame_register >= REGISTER_COUNT)
        return error_new("%s: the library is of another version of bareperf than this command",
                         file->path);
    if (!elf_file_section_of_type(file, SHT_SYMTAB))
        return error_new("%s: the image is stripped; %s", file->path,
                         room->header.region_count
                             ? "it keeps the table that it already has"
                             : "link it without -s, and strip it after this command");
    return NULL;
}

static void set_identity(const struct elf_file *file, const struct table_room *room,
                         struct bareperf_table_header *header)
{
    struct build_id id = file->has_build_note ? file->build_id : table_room_checksum(file, room);
    memcpy(header->id, id.bytes, sizeof header->id);
    header->id_size = (uint8_t)MIN(id.size, sizeof header->id);
}

static void write_table(const struct elf_file *file, const struct table_room *room,
                        const struct code_rules *rules, struct main_stack stack, struct out *table)
{
    struct bareperf_table_header header = room->header;
    out_bytes(table, room->bytes.data, BAREPERF_TABLE_REGIONS_AT);
    header.region_count = table_layout_write(rules, room->address, file->word_size, table);
    header.code_start = rules->runs.items[0].first;
    header.code_end = vec_last(&rules->runs)->last + 4;
    header.stack_start = stack.start;
    header.stack_end = stack.end;
    set_identity(file, room, &header);
    memcpy(table->data, &header, sizeof header);
}

static void list_functions(struct out *summary, const char *title, const text_list *names)
{
    if (!names->count)
        return;
    out_format(summary, "%s: ", title);
    for (size_t i = 0; i < MIN(names->count, MAX_LISTED_NAMES); i++) {
        out_text(summary, i ? ", " : "");
        out_inert(summary, names->items[i]);
    }
    if (names->count > MAX_LISTED_NAMES)
        out_format(summary, " and %zu more", names->count - MAX_LISTED_NAMES);
    out_char(summary, '\n');
}

static void summarise(const struct elf_file *file, const struct code_rules *rules,
                      struct main_stack stack, size_t used, size_t room, struct out *summary)
{
    out_inert(summary, file->path);
    out_format(summary,
               ": the unwind table takes %zu of %zu bytes, for %" PRIu64 " bytes of code\n", used,
               room, rules->code_bytes);
    if (stack.end)
        out_format(summary, "The main stack is within 0x%" PRIx64 ":0x%" PRIx64 ", by %s\n",
                   stack.start, stack.end, stack.source);
    else
        notice_warning("%s: nothing shows where the main stack is, so samples on it will have no "
                       "callers unless your port knows it; give --stack START:END",
                       file->path);
    if (rules->scanned_count)
        out_format(summary,
                   "%zu of %zu functions have no call-frame information, and are described from "
                   "their instructions\n",
                   rules->scanned_count, rules->function_count);
    list_functions(summary, "Stacks will be cut at calls in", &rules->unknown_calls);
    list_functions(summary, "Samples will have no callers at some instructions of",
                   &rules->unknown_instructions);
}

static struct error *fill_room(const struct elf_file *file, const struct table_room *room,
                               const struct out *table, struct out *image)
{
    if (table->size > room->bytes.size) {
        /* With some to spare, since a larger room moves the code, and the firmware will grow. */
        size_t ample =
            (table->size + table->size / 16) / SUGGESTION_STEP * SUGGESTION_STEP + SUGGESTION_STEP;
        return error_new("%s: the unwind table needs %zu bytes, but has room for %zu; build with "
                         "BAREPERF_TABLE_SIZE=%zu",
                         file->path, table->size, room->bytes.size, ample);
    }
    size_t before = (size_t)(room->bytes.data - file->image.data);
    out_bytes(image, file->image.data, before);
    out_bytes(image, table->data, table->size);
    out_repeat(image, 0, room->bytes.size - table->size);
    out_bytes(image, room->bytes.data + room->bytes.size,
              file->image.size - before - room->bytes.size);
    return NULL;
}

struct error *embed_in_memory(struct elf_file *file, struct main_stack stack, struct out *image,
                              struct out *summary)
{
    static const struct symbol_options options = {0};
    struct binary *binary =
        binary_new(file, &(struct object){.path = file->path, .kind = OBJECT_FIRMWARE}, &options);
    struct table_room room = {0};
    struct code_rules rules = {0};
    struct out table = {0};
    struct error *error = find_room(file, &room);
    if (!error)
        error = code_rules_find(binary, room.header.frame_register, &rules);
    if (!error && !rules.runs.count)
        error = error_new("%s: the image has no symbols of functions", file->path);
    if (!error) {
        if (!stack.end)
            stack = main_stack_find(file);
        write_table(file, &room, &rules, stack, &table);
        error = fill_room(file, &room, &table, image);
    }
    if (!error)
        summarise(file, &rules, stack, table.size, room.bytes.size, summary);
    free(table.data);
    code_rules_free(&rules);
    binary_free(binary);
    return error;
}

/* Through any symbolic link, and with the mode that the file had whatever the umask. */
static struct error *replace_file(const char *path, mode_t mode, const struct out *image)
{
    char *real_path = access(path, W_OK) == 0 ? realpath(path, NULL) : NULL;
    if (!real_path)
        return error_errno("cannot write %s", path);
    struct out out;
    struct error *error = out_open(&out, real_path);
    free(real_path);
    TRY(error);
    out.failure = fchmod(out.file, mode & 0777) != 0
                      ? errno
                      : write_whole(out.file, image->data, image->size);
    return out_close(&out);
}

struct error *embed_in_file(const char *path, struct main_stack stack, struct out *summary)
{
    struct elf_file *file;
    TRY(elf_file_open(path, &file));
    mode_t mode = file->status.st_mode;
    struct out image = {0};
    struct error *error = embed_in_memory(file, stack, &image, summary);
    if (!error)
        error = replace_file(path, mode, &image);
    free(image.data);
    return error;
}
