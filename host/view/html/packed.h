/* A long table of numbers for the page: rows of varints, in base64. */
#ifndef BAREPERF_VIEW_HTML_PACKED_H
#define BAREPERF_VIEW_HTML_PACKED_H

#include "base/json.h"

/* All zeros is an empty table. */
struct packed {
    struct out bytes;
    size_t row_count;
};

static inline void packed_add_row(struct packed *table, const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out_uleb128(&table->bytes, values[i]);
    table->row_count++;
}

/* Writes the table as a member, and frees it. */
void packed_finish(struct packed *table, struct json *json, const char *key);

#endif
