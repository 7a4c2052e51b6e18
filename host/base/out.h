/* Buffered output to a file or to memory. The first failure is kept for out_close() to return. */
#ifndef BAREPERF_BASE_OUT_H
#define BAREPERF_BASE_OUT_H

#include "base/error.h"

#include <string.h>

/* All zeros collects in memory: `data` holds `size` bytes, until out_close(). */
struct out {
    char *data;
    size_t size, capacity;
    bool has_file, owns_file;
    int file;
    int failure;          /* errno */
    char *path;           /* for messages */
    char *temporary_path; /* takes the place of `path` when it is whole */
    struct unfinished *unfinished;
};

/*
 * NULL or "-" is standard output. A file that exists stays as it is until out_close() succeeds.
 */
struct error *out_open(struct out *out, const char *path);
/* Writes to a descriptor that stays the caller's. */
void out_attach(struct out *out, int file, const char *name);
struct error *out_close(struct out *out);
/* Ends an output that went wrong, and leaves the earlier file in place. */
void out_abandon(struct out *out);
void out_flush(struct out *out);

void out_make_room(struct out *out, size_t size);

/* Room for `size` bytes. The caller adds what it used to out->size. */
static inline char *out_room(struct out *out, size_t size)
{
    if (__builtin_expect(!out->data || out->capacity - out->size < size, 0))
        out_make_room(out, size);
    return out->data + out->size;
}

static inline void out_bytes(struct out *out, const void *bytes, size_t size)
{
    if (size && bytes)
        memcpy(out_room(out, size), bytes, size);
    out->size += size;
}

static inline void out_char(struct out *out, char character)
{
    *out_room(out, 1) = character;
    out->size++;
}

static inline void out_text(struct out *out, const char *text)
{
    out_bytes(out, text, strlen(text));
}

static inline void out_uleb128(struct out *out, uint64_t value)
{
    char *room = out_room(out, 10);
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        room[size++] = (char)(value | 0x80);
    room[size] = (char)value;
    out->size += size + 1;
}

void out_repeat(struct out *out, char character, size_t count);
/* Right-aligned in `width` columns, which may be 0. */
void out_decimal(struct out *out, uint64_t value, unsigned width);
void out_hex(struct out *out, uint64_t value, unsigned width);
/* As 1,234,567, whatever the locale. */
void out_grouped(struct out *out, uint64_t value, unsigned width);
/* As 12.34%, from 0 upwards. */
void out_percent(struct out *out, double percent, unsigned width);
PRINTF_LIKE(2, 3) void out_format(struct out *out, const char *format, ...);

/* What a memory output holds, as a string that is valid until the next write. */
static inline const char *out_string(struct out *out)
{
    *out_room(out, 1) = '\0';
    return out->data;
}

/* write(2) until all is written. Returns errno, or 0. */
int write_whole(int file, const void *bytes, size_t size);

#endif
