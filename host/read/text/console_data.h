/* The bytes of a target's buffer, as it prints them among the other lines of its console. */
#ifndef BAREPERF_READ_TEXT_CONSOLE_DATA_H
#define BAREPERF_READ_TEXT_CONSOLE_DATA_H

#include "base/cursor.h"
#include "base/vec.h"

typedef VEC(uint8_t) byte_list;

/* Appends the bytes that a clean line carries in text framing, if any. */
void console_decode_framed(const char *line, byte_list *bytes);
/* Appends all that a log carries, in text framing or as the hex of `perf read`. */
void console_decode_log(struct bytes log, byte_list *bytes);

static inline struct bytes bytes_of(const byte_list *list)
{
    return (struct bytes){list->items ? list->items : (const uint8_t *)"", list->count};
}

#endif
