#include "base/text.h"

#include <ctype.h>
#include <errno.h>

int32_t utf8_next(const char **text)
{
    static const int32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return INVALID_UTF8;
    int following = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : 1;
    int32_t code = bytes[0] & (0x3f >> following);
    for (int i = 1; i <= following; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return INVALID_UTF8;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    if (code < smallest[following] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return INVALID_UTF8;
    *text += following;
    return code;
}

static bool needs_escape(int32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* Decided here rather than by wcwidth(), so that output does not depend on the locale. */
static size_t printed_width(int32_t code)
{
    if ((code >= 0x300 && code <= 0x36f) || (code >= 0x200b && code <= 0x200f))
        return 0;
    bool is_wide = (code >= 0x1100 && code <= 0x115f) || (code >= 0x2e80 && code <= 0xa4cf) ||
                   (code >= 0xac00 && code <= 0xd7a3) || (code >= 0xf900 && code <= 0xfaff) ||
                   (code >= 0xff00 && code <= 0xff60) || (code >= 0x1f300 && code <= 0x3fffd);
    return is_wide ? 2 : 1;
}

/* Writes, unless `out` is NULL, as much as fits in `limit` columns. Returns the columns used. */
static size_t write_within(struct out *out, const char *text, size_t limit)
{
    size_t used = 0;
    while (used < limit && text[used] >= ' ' && text[used] <= '~')
        used++;
    if (out)
        out_bytes(out, text, used);
    for (text += used; *text;) {
        const char *start = text;
        int32_t code = utf8_next(&text);
        size_t length = (size_t)(text - start);
        size_t width = needs_escape(code) ? 4 * length : printed_width(code);
        if (width > limit - used)
            break;
        used += width;
        if (out && !needs_escape(code))
            out_bytes(out, start, length);
        for (; out && needs_escape(code) && start < text; start++)
            out_format(out, "\\x%02x", (uint8_t)*start);
    }
    return used;
}

void out_inert(struct out *out, const char *text)
{
    write_within(out, text, SIZE_MAX);
}

size_t inert_width(const char *text)
{
    return write_within(NULL, text, SIZE_MAX);
}

void out_inert_column(struct out *out, const char *text, size_t width)
{
    size_t dots = inert_width(text) > width ? MIN(width, 3) : 0;
    size_t used = write_within(out, text, width - dots);
    out_repeat(out, '.', dots);
    out_repeat(out, ' ', width - dots - used);
}

void out_wrapped(struct out *out, const char *text, size_t indent, size_t width)
{
    char *words = mem_string(text);
    size_t column = indent;
    for (char *next = words; next;) {
        const char *word = strsep(&next, " ");
        size_t length = inert_width(word);
        if (column > indent && column + 1 + length > width) {
            out_char(out, '\n');
            out_repeat(out, ' ', column = indent);
        } else if (column > indent) {
            out_char(out, ' ');
            column++;
        }
        out_inert(out, word);
        column += length;
    }
    out_char(out, '\n');
    free(words);
}

void out_shell_word(struct out *out, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    if (*text && *text != '=' && !text[strspn(text, plain)]) {
        out_text(out, text);
        return;
    }
    struct out inert = {0};
    out_inert(&inert, text);
    bool is_inert = inert.size == strlen(text);
    out_abandon(&inert);
    out_text(out, is_inert ? "'" : "$'");
    for (; *text; text++) {
        if (is_inert && *text == '\'')
            out_text(out, "'\\''");
        else if (is_inert || strchr(plain, *text))
            out_char(out, *text);
        else
            out_format(out, "\\x%02x", (uint8_t)*text);
    }
    out_char(out, '\'');
}

void out_csv_field(struct out *out, const char *text, const char *separator)
{
    struct out inert = {0};
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@", first))
        out_char(&inert, '\'');
    out_inert(&inert, text);
    const char *field = out_string(&inert);
    bool is_quoted = strchr(field, '"') || (*separator && strstr(field, separator));
    out_repeat(out, '"', is_quoted);
    for (; *field; field++)
        out_repeat(out, *field, *field == '"' ? 2 : 1);
    out_repeat(out, '"', is_quoted);
    out_abandon(&inert);
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && text_equals(text + length - suffix_length, suffix);
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool text_to_number(const char *text, uint64_t *number)
{
    if (!isdigit((uint8_t)text[0]))
        return false;
    bool is_hex = text[0] == '0' && tolower((uint8_t)text[1]) == 'x';
    char *end;
    errno = 0;
    *number = strtoull(text, &end, is_hex ? 16 : 10);
    return errno == 0 && *end == '\0';
}

enum {
    LONGEST_WORD = 63
};

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(const char *from, size_t from_length, const char *to, size_t to_length)
{
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= from_length; i++) {
        for (size_t j = 0; j <= to_length; j++) {
            int best = (int)(i + j);
            if (i && j) {
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = MIN(best, cost[i - 1][j - 1] + (from[i - 1] != to[j - 1]));
            }
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[from_length][to_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t typed_length = strlen(suggestion->typed);
    size_t length = strlen(candidate);
    if (typed_length > LONGEST_WORD || length > LONGEST_WORD)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, candidate, length);
    bool is_close = distance <= MAX(1, typed_length / 3) ||
                    (typed_length >= 3 && text_starts_with(candidate, suggestion->typed));
    if (is_close && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
