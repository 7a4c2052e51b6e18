/* The bytes of a target's buffer, as it prints them among the other lines of its console. */
#ifndef BAREPERF_READ_TEXT_CONSOLE_DATA_H
#define BAREPERF_READ_TEXT_CONSOLE_DATA_H

#include "base/cursor.h"
#include "base/vec.h"

typedef VEC(uint8_t) byte_list;

/* What starts each line of the target's perf command: see docs/on-target-command.md. */
#define CONSOLE_REPLY "perf: "

/* What that command said of its recordings to the console, beside the bytes that came of them. */
struct console_totals {
    uint64_t samples, lost, bytes_sent;
    uint64_t bytes_received;
    uint64_t unclaimed_bytes; /* received since the last summary */
};

/* Appends the bytes that a clean line carries in text framing, if any. */
void console_decode_framed(const char *line, byte_list *bytes);
/* Appends all that a log carries, in text framing or as the hex of `perf read`. */
struct console_totals console_decode_log(struct bytes log, byte_list *bytes);
/* Counts a clean line of the output of a target's `perf record`. */
void console_totals_add(struct console_totals *totals, char *line, size_t framed_bytes);
/* Warns if bytes went missing. */
void console_totals_warn(const struct console_totals *totals, const char *name);

static inline struct bytes bytes_of(const byte_list *list)
{
    return (struct bytes){list->items ? list->items : (const uint8_t *)"", list->count};
}

#endif
