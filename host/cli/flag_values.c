/* The setters that turn a flag's text into a value. */
#include "base/text.h"
#include "cli/flags.h"

#include <math.h>

/* More ids than any machine has tasks; it bounds a range such as 0-4000000000. */
enum {
    MAX_IDS = 1 << 22
};

/* Pieces of the command line last as long as it does. */
static struct arena pieces;

struct error *flag_true(void *target, const char *value)
{
    (void)value;
    *(bool *)target = true;
    return NULL;
}

struct error *flag_false(void *target, const char *value)
{
    (void)value;
    *(bool *)target = false;
    return NULL;
}

struct error *flag_count(void *target, const char *value)
{
    (void)value;
    ++*(unsigned *)target;
    return NULL;
}

struct error *flag_ignored(void *target, const char *value)
{
    (void)target;
    (void)value;
    return NULL;
}

struct error *flag_text(void *target, const char *value)
{
    *(const char **)target = value;
    return NULL;
}

struct error *flag_each_text(void *target, const char *value)
{
    vec_push((text_list *)target, value);
    return NULL;
}

struct error *flag_names(void *target, const char *value)
{
    int nesting = 0;
    for (const char *start = value, *end = value;; end++) {
        nesting += (*end == '<' || *end == '(') - (nesting && (*end == '>' || *end == ')'));
        if (*end && (*end != ',' || nesting))
            continue;
        if (end == start)
            return error_usage("'%s' has an empty item", value);
        vec_push((text_list *)target, arena_copy(&pieces, start, (size_t)(end - start)));
        if (!*end)
            return NULL;
        start = end + 1;
    }
}

struct error *flag_number(void *target, const char *value)
{
    return text_to_number(value, target) ? NULL : error_usage("'%s' is not a whole number", value);
}

struct error *flag_real(void *target, const char *value)
{
    char *end;
    double number = strtod(value, &end);
    if (end == value || *end || !isfinite(number) || number < 0)
        return error_usage("'%s' is not a number of 0 or more", value);
    *(double *)target = number;
    return NULL;
}

static struct error *add_id_range(id_list *ids, const char *range)
{
    const char *dash = strchr(range, '-');
    const char *start = dash ? arena_copy(&pieces, range, (size_t)(dash - range)) : range;
    uint64_t first;
    uint64_t last;
    if (!text_to_number(start, &first) || !text_to_number(dash ? dash + 1 : range, &last) ||
        first > last || last >= UINT32_MAX)
        return error_usage("'%s' is not an id or a range of ids", range);
    if (ids->count + (last - first) >= MAX_IDS)
        return error_usage("'%s' holds more than %d ids", range, MAX_IDS);
    for (uint64_t id = first; id <= last; id++)
        vec_push(ids, (uint32_t)id);
    return NULL;
}

struct error *flag_ids(void *target, const char *value)
{
    text_list ranges = {0};
    struct error *error = flag_names(&ranges, value);
    for (size_t i = 0; !error && i < ranges.count; i++)
        error = add_id_range(target, ranges.items[i]);
    vec_free(&ranges);
    return error;
}

struct error *flag_choice(const char *value, const char *const *choices, size_t count,
                          size_t *index)
{
    for (*index = 0; *index < count; ++*index) {
        if (text_equals(value, choices[*index]))
            return NULL;
    }
    *index = 0;
    struct out listed = {0};
    for (size_t i = 0; i < count; i++)
        out_format(&listed, "%s%s", i ? ", " : "", choices[i]);
    struct error *error = error_usage("'%s' is not one of %s", value, out_string(&listed));
    out_abandon(&listed);
    return error;
}

const char *const text_or_json[] = {"text", "json"};

struct error *flag_is_json(void *target, const char *value)
{
    size_t index;
    TRY(flag_choice(value, text_or_json, COUNT_OF(text_or_json), &index));
    *(bool *)target = index == 1;
    return NULL;
}
