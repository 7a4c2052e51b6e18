/*
 * Writes JSON, commas included. `key` names the member inside an object, and is NULL elsewhere.
 * The result is valid UTF-8 and safe inside an HTML script element.
 */
#ifndef BAREPERF_BASE_JSON_H
#define BAREPERF_BASE_JSON_H

#include "base/out.h"

struct json {
    struct out *out;
    bool needs_comma;
    bool breaks_line;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* NULL gives null. */
void json_string(struct json *json, const char *key, const char *text);
void json_unsigned(struct json *json, const char *key, uint64_t value);
/* NaN and the infinities give null. */
void json_real(struct json *json, const char *key, double value);
/* null for NO_ID. */
void json_id(struct json *json, const char *key, uint32_t id);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
/* As the string "0x4040", since a reader's numbers may hold only 53 bits. */
void json_address(struct json *json, const char *key, uint64_t address);

/* Starts the next value on a new line. */
static inline void json_break_line(struct json *json)
{
    json->breaks_line = true;
}

#endif
