#include "export/archive.h"

#include "base/notice.h"
#include "profile/source_file.h"
#include "symbol/binary.h"
#include "symbol/jit_search.h"
#include "symbol/packed_files.h"
#include "write/archive_writer.h"

#include <unistd.h>

static struct error *pack_path(struct archive_writer *writer, const char *member, const char *path)
{
    int descriptor = -1;
    struct stat status;
    TRY(open_regular_file(path, &descriptor, &status));
    close(descriptor);
    struct bytes contents;
    TRY(input_open(path, &contents));
    archive_writer_add(writer, member, path, status.st_mtime, contents);
    input_close(&contents);
    return NULL;
}

static struct error *pack_recording(struct archive_writer *writer,
                                    const struct recording *recording)
{
    struct error *error = pack_path(writer, ARCHIVE_RECORDING, recording->name);
    for (unsigned number = 0; !error && number < recording->part_count; number++) {
        char *member = mem_format(ARCHIVE_PART_FORMAT, number);
        char *path = mem_format("%s.%u", recording->name, number);
        error = pack_path(writer, member, path);
        free(path);
        free(member);
    }
    return error;
}

static void pack_elf_file(struct archive_writer *writer, enum packed_role role,
                          const struct object *object, const struct elf_file *file)
{
    if (!file)
        return;
    char *member = packed_name(role, object);
    archive_writer_add(writer, member, file->path, file->status.st_mtime, file->image);
    free(member);
}

static struct error *pack_jit_map(struct archive_writer *writer, const struct source *source,
                                  const struct object *object)
{
    int map = search_jit_map(source->recording, symbolizer_options(source->symbolizer), object);
    if (map < 0)
        return NULL;
    struct bytes text;
    struct error *error = input_map(map, object->path, &text);
    close(map);
    TRY(error);
    char *member = packed_name(PACKED_JIT_MAP, object);
    archive_writer_add(writer, member, object->path, 0,
                       (struct bytes){text.data, MIN(text.size, MAX_JIT_MAP_BYTES)});
    free(member);
    input_close(&text);
    return NULL;
}

static struct error *pack_object(struct archive_writer *writer, const struct source *source,
                                 uint32_t id)
{
    const struct object *object = &source->recording->history.objects.items[id];
    struct binary *binary = symbolizer_binary(source->symbolizer, id, NULL);
    if (!binary)
        return object->kind == OBJECT_JIT ? pack_jit_map(writer, source, object) : NULL;
    bool is_given = symbolizer_was_given(source->symbolizer, id);
    pack_elf_file(writer, is_given ? PACKED_GIVEN : PACKED_PROGRAM, object, binary_file(binary));
    struct debug_files debug = binary_debug_files(binary);
    pack_elf_file(writer, PACKED_DEBUG, object, debug.separate);
    if (debug.shared)
        pack_elf_file(writer, PACKED_SHARED, &(struct object){.build_id = debug.shared->build_id},
                      debug.shared);
    return NULL;
}

/* Firmware also names the handlers and objects of a timeline, so it is needed without samples. */
static struct error *pack_objects(struct archive_writer *writer, const struct profile *profile)
{
    const struct source *source = profile->sources->items;
    const struct history *history = &source->recording->history;
    bool *is_in_stack = mem_array(bool, history->objects.count);
    vec_each(frame, &profile->frames) {
        const struct profile_object *object = &profile->objects.items[frame->object];
        if (object->source != NO_ID)
            is_in_stack[object->id] = true;
    }
    struct error *error = NULL;
    for (uint32_t id = 0; !error && id < history->objects.count; id++) {
        if (is_in_stack[id] || history->objects.items[id].kind == OBJECT_FIRMWARE)
            error = pack_object(writer, source, id);
    }
    free(is_in_stack);
    return error;
}

static struct error *pack_listings(struct archive_writer *writer, struct symbolizer *symbolizer)
{
    const char *listing = symbolizer_options(symbolizer)->listing_path;
    const char *kallsyms = symbolizer_kallsyms_path(symbolizer);
    if (listing)
        TRY(pack_path(writer, PACKED_LISTING, listing));
    return kallsyms ? pack_path(writer, PACKED_KALLSYMS, kallsyms) : NULL;
}

static bool pack_source(struct archive_writer *writer, const char *path, const char *folder)
{
    struct source_file file;
    struct error *error = source_file_read(&file, path, folder, NULL);
    if (error) {
        error_free(error);
        return false;
    }
    struct out text = {0};
    vec_each(line, &file.lines)
        out_format(&text, "%s%s", line == file.lines.items ? "" : "\n", *line);
    char *member = mem_format(ARCHIVE_SOURCE_FORMAT, path);
    archive_writer_add(writer, member, path, file.changed,
                       (struct bytes){(const uint8_t *)text.data, text.size});
    free(member);
    out_abandon(&text);
    source_file_free(&file);
    return true;
}

static void pack_sources(struct archive_writer *writer, const struct archive_job *job)
{
    struct names paths = {0};
    vec_each(frame, &job->profile->frames) {
        if (frame->file)
            names_add(&paths, frame->file);
    }
    size_t missing = 0;
    const char *example = NULL;
    vec_each(path, &paths.texts) {
        if (!pack_source(writer, *path, job->source_folder) && !missing++)
            example = *path;
    }
    if (missing)
        notice_note("%zu of %zu source files were not found, such as %s; --source-dir says where "
                    "they are",
                    missing, paths.texts.count, example);
    names_free(&paths);
}

struct error *export_archive(struct archive_job *job, struct out *out)
{
    const struct source *source = job->profile->sources->items;
    struct archive_writer writer;
    archive_writer_begin(&writer, out);
    struct error *error = pack_recording(&writer, source->recording);
    size_t recording_count = writer.members.texts.count;
    if (!error)
        error = pack_objects(&writer, job->profile);
    if (!error)
        error = pack_listings(&writer, source->symbolizer);
    if (!error && job->packs_sources)
        pack_sources(&writer, job);
    job->file_count = writer.members.texts.count - recording_count;
    job->packed_bytes = writer.packed_bytes;
    return error_first(error, archive_writer_end(&writer));
}
