#include "view/html/packed.h"

static void write_base64(struct out *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = (uint32_t)(bytes[at] << 16 | bytes[at + 1] << 8 | bytes[at + 2]);
        char *room = out_room(out, 4);
        room[0] = digits[group >> 18];
        room[1] = digits[group >> 12 & 63];
        room[2] = digits[group >> 6 & 63];
        room[3] = digits[group & 63];
        out->size += 4;
    }
}

void packed_begin_to_vary(struct packed *table, size_t column)
{
    for (size_t row = 0; row < table->row_count; row++)
        out_uleb128(&table->columns[column], table->first_row[column]);
    table->varies[column] = true;
}

static void write_column(struct json *json, const char *key, struct out *column)
{
    /* The row count says where the data ends, so zeros can fill the last group. */
    out_repeat(column, 0, 3 - column->size % 3);
    out_format(json->out, ",\n\"%s\": \"", key);
    write_base64(json->out, (const uint8_t *)column->data, column->size);
    out_char(json->out, '"');
}

void packed_finish(struct packed *table, struct json *json, const char *key)
{
    json_begin_object(json, key);
    json_unsigned(json, "count", table->row_count);
    for (size_t i = 0; i < MOST_PACKED_COLUMNS && table->names[i]; i++) {
        if (table->varies[i])
            write_column(json, table->names[i], &table->columns[i]);
        else
            json_unsigned(json, table->names[i], table->first_row[i]);
        out_abandon(&table->columns[i]);
    }
    json_end_object(json);
}
