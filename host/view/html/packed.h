/*
 * A long table of numbers for the page: each column is a run of varints in base64, or the one
 * number that all its rows have.
 */
#ifndef BAREPERF_VIEW_HTML_PACKED_H
#define BAREPERF_VIEW_HTML_PACKED_H

#include "base/id_map.h"
#include "base/json.h"

enum {
    MOST_PACKED_COLUMNS = 14
};

/* Name the columns, and leave the rest zero. */
struct packed {
    const char *names[MOST_PACKED_COLUMNS];
    struct out columns[MOST_PACKED_COLUMNS];
    uint64_t first_row[MOST_PACKED_COLUMNS];
    bool varies[MOST_PACKED_COLUMNS];
    size_t row_count;
};

/* A column stays empty while all its rows are alike. This writes those rows. */
void packed_begin_to_vary(struct packed *table, size_t column);

/* Takes a value for each column. */
#define packed_add_row(table, ...)                                                                 \
    packed_add_values(table, (const uint64_t[MOST_PACKED_COLUMNS]){__VA_ARGS__})

static inline void packed_add_values(struct packed *table, const uint64_t *values)
{
    for (size_t i = 0; i < MOST_PACKED_COLUMNS && table->names[i]; i++) {
        if (!table->row_count)
            table->first_row[i] = values[i];
        if (!table->varies[i] && values[i] != table->first_row[i])
            packed_begin_to_vary(table, i);
        if (table->varies[i])
            out_uleb128(&table->columns[i], values[i]);
    }
    table->row_count++;
}

/* An id that may be NO_ID, which the page reads as -1. */
static inline uint64_t packed_optional(uint32_t id)
{
    return id == NO_ID ? 0 : (uint64_t)id + 1;
}

/* Writes the table as a member, and frees it. */
void packed_finish(struct packed *table, struct json *json, const char *key);

#endif
