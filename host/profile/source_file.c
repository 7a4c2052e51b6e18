#include "profile/source_file.h"

#include "base/input.h"
#include "symbol/elf_file.h"

#include <unistd.h>

enum {
    LARGEST_SOURCE = 64 << 20,
    TAB_STOP = 4,
};

static void split_lines(struct source_file *file, struct bytes text)
{
    struct out line = {0};
    for (size_t at = 0; at <= text.size; at++) {
        char letter = at < text.size ? (char)text.data[at] : '\n';
        if (letter == '\n') {
            vec_push(&file->lines, arena_string(&file->arena, out_string(&line)));
            line.size = 0;
        } else if (letter == '\t') {
            out_repeat(&line, ' ', TAB_STOP - line.size % TAB_STOP);
        } else if (letter != '\r') {
            out_char(&line, letter);
        }
    }
    out_abandon(&line);
}

/* Closes the descriptor. */
static struct error *read_descriptor(struct source_file *file, const char *path, int descriptor)
{
    struct stat status;
    struct bytes text = {0};
    struct error *error;
    if (fstat(descriptor, &status) != 0 || status.st_size == 0 || status.st_size > LARGEST_SOURCE)
        error = error_new("%s is empty or too large", path);
    else
        error = input_map(descriptor, path, &text);
    close(descriptor);
    TRY(error);
    file->changed = status.st_mtime;
    split_lines(file, text);
    input_close(&text);
    return NULL;
}

/* The path comes from the profiled program, so it may name a device or something huge. */
static struct error *read_path(struct source_file *file, const char *path)
{
    int descriptor;
    struct stat status;
    TRY(open_regular_file(path, &descriptor, &status));
    return read_descriptor(file, path, descriptor);
}

struct error *source_file_read(struct source_file *file, const char *path, const char *folder,
                               struct archive *archive)
{
    *file = (struct source_file){0};
    for (const char *end = path; folder && end; end = *end ? strchr(end + 1, '/') : NULL) {
        char *candidate = mem_format("%s/%s", folder, end);
        struct error *error = read_path(file, candidate);
        free(candidate);
        if (!error)
            return NULL;
        error_free(error);
    }
    char *member = mem_format(ARCHIVE_SOURCE_FORMAT, path);
    int packed = archive_unpack(archive, member).descriptor;
    free(member);
    return packed >= 0 ? read_descriptor(file, path, packed) : read_path(file, path);
}

void source_file_free(struct source_file *file)
{
    vec_free(&file->lines);
    arena_free(&file->arena);
}
