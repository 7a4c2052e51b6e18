#include "read/text/lines.h"

#include "base/input.h"
#include "base/notice.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>

#define UTF8_MARK "\xef\xbb\xbf"
/* What spaces become in text that is copied from a web page. */
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    ESCAPE = 0x1b,
    LONGEST_TIMESTAMP = 48,
    MOST_RETURNS = 8,
    /* A longer line is cut. Folded stacks of C++ names come nearest. */
    LONGEST_LINE = 16 << 20,
};

size_t scan_hex(const char *text, uint64_t *value)
{
    size_t length = 0;
    for (*value = 0; length < 16; length++) {
        char lower = (char)(text[length] | 0x20);
        if (is_digit(text[length]))
            *value = *value << 4 | (uint64_t)(text[length] - '0');
        else if (lower >= 'a' && lower <= 'f')
            *value = *value << 4 | (uint64_t)(lower - 'a' + 10);
        else
            break;
    }
    return length;
}

size_t scan_decimal(const char *text, uint64_t *value)
{
    size_t length = 0;
    for (*value = 0; length < 19 && is_digit(text[length]); length++)
        *value = *value * 10 + (uint64_t)(text[length] - '0');
    return length;
}

bool take_text(char **text, const char *expected)
{
    bool is_there = text_starts_with(*text, expected);
    *text += is_there ? strlen(expected) : 0;
    return is_there;
}

bool take_decimal(char **text, uint64_t *value)
{
    size_t length = scan_decimal(*text, value);
    *text += length;
    return length != 0;
}

/* The index of the last byte of the escape sequence at `at`, as ECMA-48 shapes them. */
static size_t escape_end(const char *text, size_t at, size_t size)
{
    if (++at == size)
        return at;
    if (text[at] == ']') {
        while (at < size && text[at] != '\a' && text[at] != ESCAPE)
            at++;
        return at < size && text[at] == ESCAPE ? at + 1 : at;
    }
    char last_inner = text[at] == '[' ? '?' : '/';
    at += text[at] == '[';
    while (at < size && text[at] >= ' ' && text[at] <= last_inner)
        at++;
    return at;
}

/* Whether eight bytes are all ASCII, and none is a control character. */
static bool are_printable(const char *bytes)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return !((word | (word - ones * ' ')) & ones * 0x80);
}

static size_t remove_controls(char *text, size_t size)
{
    size_t at = size && *text == '\t';
    while (size - at >= 8 && are_printable(text + at))
        at += 8;
    while (at < size && ((int8_t)text[at] >= ' ' || text[at] == '\t'))
        at++;
    size_t kept = at;
    for (; at < size; at++) {
        if (text[at] == ESCAPE) {
            at = escape_end(text, at, size);
        } else if (size - at >= 2 && memcmp(text + at, NO_BREAK_SPACE, 2) == 0) {
            text[kept++] = ' ';
            at++;
        } else if ((uint8_t)text[at] >= ' ' || text[at] == '\t') {
            text[kept++] = text[at];
        }
    }
    return kept;
}

/* Where the first time of day, as in 9:41:07, has its first colon; NULL if not within `size`. */
static char *find_time_of_day(char *text, size_t size)
{
    for (char *colon = text; (colon = memchr(colon, ':', size - (size_t)(colon - text))); colon++) {
        if (colon > text && is_digit(colon[-1]) && is_digit(colon[1]) && is_digit(colon[2]) &&
            colon[3] == ':' && is_digit(colon[4]) && is_digit(colon[5]))
            return colon;
    }
    return NULL;
}

/* As in "[2024-05-01 09:41:07.123]", "[Wed May 01 09:41:07 2024]" or "[   12.345678]". */
static char *bracketed_timestamp_end(char *text, size_t size)
{
    char *close = memchr(text, ']', size);
    if (!close)
        return NULL;
    size_t inside = (size_t)(close - text) - 1;
    bool is_seconds = strspn(text + 1, "0123456789 .:,+") == inside && memchr(text, '.', inside);
    return is_seconds || find_time_of_day(text, inside) ? close + 1 : NULL;
}

/* As in "09:41:07.123 ->", "2024-05-01T09:41:07.123Z" or "May 01 09:41:07". */
static char *bare_timestamp_end(char *text, size_t size)
{
    char *colon = find_time_of_day(text, size);
    if (!colon)
        return NULL;
    char *date = text;
    for (int names = 0; names < 2 && colon - date > 4 && !is_digit(*date) && date[3] == ' ';
         names++)
        date += 4;
    if (date + strspn(date, "0123456789-/.T_ ") != colon)
        return NULL;
    /* Only a day's name goes before a year. `perf script -F tod` has the task there. */
    const char *dash = memchr(date, '-', (size_t)(colon - date));
    const char *year = isupper((uint8_t)*text) ? date : skip_blanks(text);
    if (dash && dash - year > (ptrdiff_t)strlen("2024"))
        return NULL;
    char *end = colon + strspn(colon, "0123456789:.,+-Z");
    return text_starts_with(end, " ->") ? end + 3 : end + (*end == '>');
}

char *line_clean(char *text, size_t size)
{
    size = remove_controls(text, size);
    while (size && is_blank(text[size - 1]))
        size--;
    text[size] = '\0';
    char *end = text + size;
    if (text_starts_with(text, UTF8_MARK))
        text += strlen(UTF8_MARK);
    size_t reach = MIN((size_t)(end - text), LONGEST_TIMESTAMP);
    char *rest =
        *text == '[' ? bracketed_timestamp_end(text, reach) : bare_timestamp_end(text, reach);
    return rest ? rest + is_blank(*rest) : text;
}

char *lines_next(struct lines *lines)
{
    size_t left = lines->input.size - lines->offset;
    if (!left)
        return NULL;
    const char *start = (const char *)lines->input.data + lines->offset;

    /* Searching in steps keeps a file that has only CRs from costing quadratic time. */
    const char *end = NULL;
    for (size_t at = 0; !end && at < left; at += 256) {
        size_t step = MIN(left - at, 256);
        end = memchr(start + at, '\n', step);
        const char *carriage = memchr(start + at, '\r', end ? (size_t)(end - start) - at : step);
        end = carriage ? carriage : end;
    }
    size_t size = end ? (size_t)(end - start) : left;
    /* A terminal may add CRs before an LF. With no LF after them, each ends a line. */
    size_t returns = 0;
    while (returns < MOST_RETURNS && size + returns < left && start[size + returns] == '\r')
        returns++;
    bool has_feed = size + returns < left && start[size + returns] == '\n';
    lines->offset += size + (has_feed ? returns + 1 : MIN(returns, 1));
    lines->number++;

    if (size > LONGEST_LINE) {
        size = LONGEST_LINE;
        lines->overlong = lines->number;
    }
    lines->trailing_blanks = 0;
    while (lines->trailing_blanks < size && start[size - 1 - lines->trailing_blanks] == ' ')
        lines->trailing_blanks++;
    vec_reserve(&lines->copy, size + 1);
    return line_clean(memcpy(lines->copy.items, start, size), size);
}

struct error *lines_check_length(const struct lines *lines)
{
    if (!lines->overlong)
        return NULL;
    return error_new("line %zu is longer than %d MB, which is past the limit", lines->overlong,
                     LONGEST_LINE >> 20);
}

void lines_free(struct lines *lines)
{
    vec_free(&lines->copy);
}

void skipped_lines_add(struct skipped_lines *skipped, size_t number)
{
    if (!skipped->count++)
        skipped->first = number;
}

void skipped_lines_warn(const struct skipped_lines *skipped, const char *name, const char *what)
{
    if (skipped->count)
        notice_warning("%s: lines left out because they are not %s: %zu, from line %zu on", name,
                       what, skipped->count, skipped->first);
}

bool input_contains(struct bytes input, const char *text)
{
    return memmem(input.data, input.size, text, strlen(text)) != NULL;
}

/* A RAM dump may begin with the mark's two bytes, but it does not go on as text does. */
static const char *utf16_encoding(struct bytes input)
{
    if (input.size < 4)
        return NULL;
    bool is_big_endian = input.data[0] == 0xfe;
    struct cursor start = cursor_over(input.data, MIN(input.size, 256), is_big_endian);
    if (cursor_u16(&start) != 0xfeff)
        return NULL;
    size_t plain = 0;
    while (cursor_left(&start)) {
        uint16_t unit = cursor_u16(&start);
        plain += unit >= '\t' && unit < 0x80;
    }
    if (plain < start.size / 4)
        return NULL;
    return is_big_endian ? "UTF-16BE" : "UTF-16LE";
}

struct error *text_input_to_utf8(struct bytes *input)
{
    enum {
        STEP = 64 * 1024
    };
    const char *encoding = utf16_encoding(*input);
    if (!encoding)
        return NULL;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1)
        return error_errno("cannot convert from %s", encoding);
    struct out spool = {0};
    struct error *error = spool_open(&spool);
    char *next = (char *)input->data;
    for (size_t left = input->size; !error && left >= 2;) {
        char *room = out_room(&spool, STEP);
        size_t room_left = STEP;
        if (iconv(converter, &next, &left, &room, &room_left) == (size_t)-1 && errno != E2BIG) {
            size_t broken = MIN(left, 2);
            next += broken;
            left -= broken;
        }
        spool.size += STEP - room_left;
    }
    iconv_close(converter);
    TRY(error);
    input_close(input);
    return spool_to_input(&spool, input);
}
