#include "base/json.h"

#include "base/id_map.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>

static bool is_plain(char character)
{
    return character >= ' ' && character <= '~' && character != '"' && character != '\\' &&
           character != '<';
}

static void write_string(struct out *out, const char *text)
{
    out_char(out, '"');
    while (*text) {
        const char *start = text;
        while (is_plain(*text))
            text++;
        if (text > start) {
            out_bytes(out, start, (size_t)(text - start));
            continue;
        }
        int32_t code = utf8_next(&text);
        if (code == '"' || code == '\\') {
            out_char(out, '\\');
            out_char(out, (char)code);
        } else if (code == INVALID_UTF8) {
            out_text(out, "\\ufffd");
        } else if (code < 0x20 || code == '<' || (code >= 0x7f && code <= 0x9f) ||
                   (code >= 0x2028 && code <= 0x202e)) {
            out_format(out, "\\u%04x", (unsigned)code);
        } else {
            out_bytes(out, start, (size_t)(text - start));
        }
    }
    out_char(out, '"');
}

static struct out *begin_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        out_char(json->out, ',');
    if (json->breaks_line)
        out_char(json->out, '\n');
    else if (json->needs_comma && key)
        out_char(json->out, ' ');
    if (key) {
        write_string(json->out, key);
        out_text(json->out, ": ");
    }
    json->needs_comma = true;
    json->breaks_line = false;
    return json->out;
}

static void begin(struct json *json, const char *key, char bracket)
{
    out_char(begin_value(json, key), bracket);
    json->needs_comma = false;
}

static void end(struct json *json, char bracket)
{
    out_char(json->out, bracket);
    json->needs_comma = true;
}

void json_begin_object(struct json *json, const char *key)
{
    begin(json, key, '{');
}

void json_end_object(struct json *json)
{
    end(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    begin(json, key, '[');
}

void json_end_array(struct json *json)
{
    end(json, ']');
}

void json_string(struct json *json, const char *key, const char *text)
{
    if (text)
        write_string(begin_value(json, key), text);
    else
        json_null(json, key);
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
    out_decimal(begin_value(json, key), value, 0);
}

void json_real(struct json *json, const char *key, double value)
{
    if (isfinite(value))
        out_format(begin_value(json, key), "%.15g", value);
    else
        json_null(json, key);
}

void json_id(struct json *json, const char *key, uint32_t id)
{
    if (id == NO_ID)
        json_null(json, key);
    else
        json_unsigned(json, key, id);
}

void json_bool(struct json *json, const char *key, bool value)
{
    out_text(begin_value(json, key), value ? "true" : "false");
}

void json_null(struct json *json, const char *key)
{
    out_text(begin_value(json, key), "null");
}

void json_address(struct json *json, const char *key, uint64_t address)
{
    out_format(begin_value(json, key), "\"0x%" PRIx64 "\"", address);
}
