#include "symbol/jit_objects.h"

#include "base/input.h"
#include "base/notice.h"
#include "base/sort.h"
#include "base/text.h"
#include "symbol/jit_dump.h"
#include "symbol/jit_search.h"

#include <unistd.h>

/* A compiler maps its file once, as "jit-PID.dump", only so that recorders learn of it. */
static bool is_jit_dump(const struct object *object)
{
    const char *name = text_base_name(object->path);
    if (object->kind != OBJECT_FILE || !text_starts_with(name, "jit-"))
        return false;
    name += strlen("jit-");
    size_t digits = strspn(name, "0123456789");
    return digits && text_equals(name + digits, ".dump");
}

/* The object of the process's anonymous code, or NO_ID if it ran none. */
static uint32_t anonymous_code_of(const struct history *history, uint32_t pid)
{
    for (uint32_t id = 0; id < history->objects.count; id++) {
        const struct object *object = &history->objects.items[id];
        if (object->kind == OBJECT_JIT && object->owner == pid && !object->inode &&
            text_ends_with(object->path, ".map"))
            return id;
    }
    return NO_ID;
}

/* Stands in for an ELF file, with a segment for each piece of code. */
static struct error *open_dump(const struct recording *recording,
                               const struct symbol_options *options, const struct object *object,
                               struct elf_file **opened, struct jit_dump *dump)
{
    int descriptor = search_jit_dump(recording, options, object);
    if (descriptor < 0)
        return error_new("it is gone or has been replaced; name a copy's root with --sysroot");
    struct elf_file *file = *opened = mem_new(struct elf_file);
    file->path = mem_string(object->path);
    struct bytes image = {0};
    struct error *error = input_map(descriptor, object->path, &image);
    close(descriptor);
    TRY(error);
    file->is_mapped = image.size;
    file->image = image.size ? image : (struct bytes){0};
    TRY(jit_dump_parse(dump, image));
    file->arch = dump->arch;
    file->word_size = 8;
    vec_each(code, &dump->codes)
        vec_push(&file->segments, (struct elf_segment){.address = code->place,
                                                       .offset = code->file_offset,
                                                       .file_size = code->size,
                                                       .memory_size = code->size,
                                                       .is_executable = true});
    return NULL;
}

static void lay_over(struct recording *recording, const struct jit_dump *dump, uint32_t anonymous,
                     uint32_t object)
{
    const char *path = recording->history.objects.items[object].path;
    bool is_timed = recording->has_monotonic_times && !dump->has_own_clock;
    if (!is_timed)
        notice_warning(
            "%s: its clock is not the recording's, so code at an address that was used "
            "again has the latest name%s",
            path, dump->has_own_clock ? "" : "; use 'perf record -k mono' or 'bareperf record'");
    if (dump->damaged_at)
        notice_warning("%s is damaged at byte %zu; later code has no names from it", path,
                       dump->damaged_at);
    VEC(struct jit_code) in_order = {0};
    vec_append(&in_order, dump->codes.items, dump->codes.count);
    vec_sort_by(&in_order, file_offset);
    vec_sort_by(&in_order, time);
    vec_each(code, &in_order)
        history_lay_over(&recording->history, anonymous, is_timed ? code->time : 0,
                         (struct mapping){code->address, code->address + code->size, code->place,
                                          .object = object});
    vec_free(&in_order);
}

struct binary *jit_object_add(struct recording *recording, const struct symbol_options *options,
                              uint32_t object, uint32_t *added)
{
    struct history *history = &recording->history;
    struct object code = history->objects.items[object];
    uint32_t anonymous = is_jit_dump(&code) ? anonymous_code_of(history, code.first_pid) : NO_ID;
    if (anonymous == NO_ID)
        return NULL;
    code.kind = OBJECT_JIT;
    code.owner = code.first_pid;
    struct elf_file *file = NULL;
    struct jit_dump dump = {0};
    struct error *error = open_dump(recording, options, &code, &file, &dump);
    if (error) {
        notice_warning("%s cannot name JIT code: %s", code.path, error->message);
        error_free(error);
        jit_dump_free(&dump);
        elf_file_close(file);
        return NULL;
    }
    *added = history_add_object(history, &code);
    lay_over(recording, &dump, anonymous, *added);
    return binary_of_jit_dump(file, dump, &history->objects.items[*added], options);
}
