#include "view/html/packed.h"

static void write_base64(struct out *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = (uint32_t)(bytes[at] << 16 | bytes[at + 1] << 8 | bytes[at + 2]);
        char *room = out_room(out, 4);
        for (int i = 0; i < 4; i++)
            room[i] = digits[group >> (18 - 6 * i) & 63];
        out->size += 4;
    }
}

void packed_finish(struct packed *table, struct json *json, const char *key)
{
    /* The row count says where the data ends, so zeros can fill the last group. */
    out_repeat(&table->bytes, 0, 3 - table->bytes.size % 3);
    json_break_line(json);
    json_begin_object(json, key);
    json_unsigned(json, "count", table->row_count);
    out_text(json->out, ", \"bytes\": \"");
    write_base64(json->out, (const uint8_t *)table->bytes.data, table->bytes.size);
    out_char(json->out, '"');
    json_end_object(json);
    out_abandon(&table->bytes);
}
