/* The wire format of protocol buffers, as far as pprof uses it. */
#ifndef BAREPERF_READ_PPROF_PROTOBUF_H
#define BAREPERF_READ_PPROF_PROTOBUF_H

#include "base/cursor.h"

struct proto_field {
    uint64_t number;
    uint64_t value;     /* 0 unless it is a varint */
    struct bytes bytes; /* NULL unless it has a length */
};

static inline struct cursor proto_fields(struct bytes message)
{
    return cursor_over(message.data, message.size, false);
}

/* False at the end of the message, and with `overran` set, at a malformed field. */
static inline bool proto_next(struct cursor *message, struct proto_field *field)
{
    enum {
        VARINT = 0,
        FIXED_64 = 1,
        SIZED = 2,
        FIXED_32 = 5
    };
    if (!cursor_left(message))
        return false;
    uint64_t key = cursor_uleb128(message);
    *field = (struct proto_field){.number = key >> 3};
    switch (key & 7) {
    case VARINT:
        field->value = cursor_uleb128(message);
        break;
    case SIZED: {
        struct cursor part = cursor_part(message, cursor_uleb128(message));
        field->bytes = (struct bytes){part.data, part.size};
        break;
    }
    case FIXED_64:
    case FIXED_32:
        cursor_take(message, (key & 7) == FIXED_64 ? 8 : 4);
        break;
    default:
        message->overran = true;
    }
    message->overran |= !field->number;
    return !message->overran;
}

/* A field that is absent is 0. */
static inline uint64_t proto_number(struct bytes message, unsigned number)
{
    struct cursor fields = proto_fields(message);
    uint64_t value = 0;
    for (struct proto_field field; proto_next(&fields, &field);)
        value = field.number == number ? field.value : value;
    return value;
}

#endif
