/*
 * The one way to read binary data. A read past the end gives zeros and sets `overran`, so a
 * parser may read a whole structure and check once.
 */
#ifndef BAREPERF_BASE_CURSOR_H
#define BAREPERF_BASE_CURSOR_H

#include "base/memory.h"

#include <string.h>

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct bytes {
    const uint8_t *data;
    size_t size;
};

struct cursor {
    const uint8_t *data;
    size_t size, offset;
    bool swaps; /* the data's byte order is not the host's */
    bool overran;
};

static inline struct cursor cursor_over(const void *data, size_t size, bool is_big_endian)
{
    return (struct cursor){data ? data : "", size, 0, is_big_endian != HOST_IS_BIG_ENDIAN, false};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->size - cursor->offset;
}

/* The next `size` bytes, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (__builtin_expect(size > cursor_left(cursor), 0)) {
        cursor->offset = cursor->size;
        cursor->overran = true;
        return NULL;
    }
    cursor->offset += (size_t)size;
    return cursor->data + cursor->offset - size;
}

static inline const uint8_t *cursor_take_array(struct cursor *cursor, uint64_t count, size_t size)
{
    uint64_t total;
    return cursor_take(cursor, __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset)
{
    cursor->offset = 0;
    cursor_take(cursor, offset);
}

/* A cursor over the next `size` bytes. If they are not there, both cursors have overrun. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor_take(cursor, size);
    return (struct cursor){start ? start : cursor->data, start ? (size_t)size : 0, 0, cursor->swaps,
                           !start};
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    const uint8_t *byte = cursor_take(cursor, 1);
    return byte ? *byte : 0;
}

#define DEFINE_CURSOR_READ(bits)                                                                   \
    static inline uint##bits##_t cursor_u##bits(struct cursor *cursor)                             \
    {                                                                                              \
        uint##bits##_t value = 0;                                                                  \
        const uint8_t *bytes = cursor_take(cursor, sizeof value);                                  \
        if (bytes)                                                                                 \
            memcpy(&value, bytes, sizeof value);                                                   \
        return cursor->swaps ? __builtin_bswap##bits(value) : value;                               \
    }
DEFINE_CURSOR_READ(16) /* cursor_u16 */
DEFINE_CURSOR_READ(32) /* cursor_u32 */
DEFINE_CURSOR_READ(64) /* cursor_u64 */
#undef DEFINE_CURSOR_READ

/* A word of 4 or 8 bytes. */
static inline uint64_t cursor_word(struct cursor *cursor, unsigned size)
{
    return size == 8 ? cursor_u64(cursor) : cursor_u32(cursor);
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        bool extends = is_signed && (byte & 0x40) && shift + 7 < 64;
        return extends ? value | UINT64_MAX << (shift + 7) : value;
    }
    cursor_take(cursor, UINT64_MAX);
    return 0;
}

static inline uint64_t cursor_uleb128(struct cursor *cursor)
{
    return cursor_leb128(cursor, false);
}

static inline int64_t cursor_sleb128(struct cursor *cursor)
{
    return (int64_t)cursor_leb128(cursor, true);
}

/* A NUL-terminated string, in place; "" if the data ends first. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t length = strnlen((const char *)cursor->data + cursor->offset, cursor_left(cursor));
    const uint8_t *text = cursor_take(cursor, (uint64_t)length + 1);
    return text ? (const char *)text : "";
}

#endif
