#include "base/out.h"

#include "base/unfinished.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FILE_BUFFER_SIZE = 128 * 1024
};

int write_whole(int file, const void *bytes, size_t size)
{
    for (const char *next = bytes; size;) {
        ssize_t written = write(file, next, size);
        if (written < 0 && errno != EINTR)
            return errno;
        if (written > 0) {
            next += written;
            size -= (size_t)written;
        }
    }
    return 0;
}

void out_attach(struct out *out, int file, const char *name)
{
    *out = (struct out){.has_file = true, .file = file, .path = mem_string(name)};
}

struct error *out_open(struct out *out, const char *path)
{
    if (!path || strcmp(path, "-") == 0) {
        out_attach(out, STDOUT_FILENO, "standard output");
        return NULL;
    }
    /* A device, a pipe or a link is written in place, since renaming would replace it. */
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    bool in_place = exists && !S_ISREG(status.st_mode);
    char *temporary = in_place ? NULL : mem_format("%s.%d.part", path, getpid());
    struct unfinished *unfinished = in_place ? NULL : unfinished_add(temporary);
    int file = open(in_place ? path : temporary,
                    O_WRONLY | O_CREAT | O_CLOEXEC | (in_place ? O_TRUNC : O_EXCL),
                    exists && !in_place ? status.st_mode & 0777 : 0666);
    if (file < 0) {
        struct error *error = error_errno("cannot write %s", path);
        unfinished_drop(unfinished);
        free(temporary);
        return error;
    }
    out_attach(out, file, path);
    out->owns_file = true;
    out->temporary_path = temporary;
    out->unfinished = unfinished;
    return NULL;
}

void out_flush(struct out *out)
{
    if (!out->has_file)
        return;
    if (!out->failure)
        out->failure = write_whole(out->file, out->data, out->size);
    out->size = 0;
}

void out_abandon(struct out *out)
{
    if (out->owns_file)
        close(out->file);
    if (out->temporary_path)
        unlink(out->temporary_path);
    unfinished_drop(out->unfinished);
    free(out->temporary_path);
    free(out->path);
    free(out->data);
    *out = (struct out){0};
}

struct error *out_close(struct out *out)
{
    out_flush(out);
    if (out->owns_file && close(out->file) != 0 && !out->failure)
        out->failure = errno;
    out->owns_file = false;
    if (!out->failure && out->temporary_path && rename(out->temporary_path, out->path) != 0)
        out->failure = errno;
    errno = out->failure;
    struct error *error = out->failure ? error_errno("cannot write %s", out->path) : NULL;
    out_abandon(out);
    return error;
}

void out_make_room(struct out *out, size_t size)
{
    out_flush(out);
    if (out->data && out->capacity - out->size >= size)
        return;
    size_t usual = out->has_file ? FILE_BUFFER_SIZE : MAX(out->capacity * 2, 256);
    out->capacity = MAX(out->size + size, usual);
    out->data = mem_resize(out->data, out->capacity, 1);
}

void out_repeat(struct out *out, char character, size_t count)
{
    memset(out_room(out, count), character, count);
    out->size += count;
}

static inline void write_number(struct out *out, uint64_t value, unsigned width, unsigned base,
                                bool is_grouped)
{
    char digits[32];
    char *end = digits + sizeof digits;
    char *start = end;
    do {
        if (is_grouped && (end - start) % 4 == 3)
            *--start = ',';
        *--start = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    size_t length = (size_t)(end - start);
    if (length < width)
        out_repeat(out, ' ', width - length);
    out_bytes(out, start, length);
}

void out_decimal(struct out *out, uint64_t value, unsigned width)
{
    write_number(out, value, width, 10, false);
}

void out_hex(struct out *out, uint64_t value, unsigned width)
{
    write_number(out, value, width, 16, false);
}

void out_grouped(struct out *out, uint64_t value, unsigned width)
{
    write_number(out, value, width, 10, true);
}

void out_percent(struct out *out, double percent, unsigned width)
{
    uint64_t hundredths = (uint64_t)(MIN(percent, 1e15) * 100 + 0.5);
    out_decimal(out, hundredths / 100, width > 4 ? width - 4 : 0);
    char rest[] = {'.', (char)('0' + hundredths / 10 % 10), (char)('0' + hundredths % 10), '%'};
    out_bytes(out, rest, sizeof rest);
}

void out_format(struct out *out, const char *format, ...)
{
    for (size_t room = 128;;) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(out_room(out, room), room, format, arguments);
        va_end(arguments);
        if (length < 0)
            return;
        if ((size_t)length < room) {
            out->size += (size_t)length;
            return;
        }
        room = (size_t)length + 1;
    }
}
