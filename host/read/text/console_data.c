#include "read/text/console_data.h"

#include "bareperf_stream.h"
#include "base/notice.h"
#include "read/text/lines.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    HEX_PER_LINE = 4
};

static int base64_digit(char character)
{
    if (character >= 'A' && character <= 'Z')
        return character - 'A';
    if (character >= 'a' && character <= 'z')
        return character - 'a' + 26;
    if (is_digit(character))
        return character - '0' + 52;
    if (character == '+')
        return 62;
    return character == '/' ? 63 : -1;
}

/* Returns where the data ended. */
static const char *decode_base64(const char *text, byte_list *bytes)
{
    uint32_t bits = 0;
    unsigned bit_count = 0;
    for (int digit; (digit = base64_digit(*text)) >= 0; text++) {
        bits = bits << 6 | (uint32_t)digit;
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            vec_push(bytes, (uint8_t)(bits >> bit_count));
        }
    }
    return text;
}

void console_decode_framed(const char *line, byte_list *bytes)
{
    while ((line = strstr(line, BAREPERF_LINE_PREFIX)))
        line = decode_base64(line + strlen(BAREPERF_LINE_PREFIX), bytes);
}

/*
 * Appends the hex bytes that `text` starts with, and returns what follows them. Some builds print
 * a high byte with its sign extended, as in ffffffef. A log message may follow with no space.
 */
static char *decode_hex(char *text, byte_list *bytes)
{
    for (;;) {
        char *word = skip_blanks(text);
        uint64_t value;
        size_t digits = scan_hex(word, &value);
        if (digits != 2 && !(digits == 8 && value >= 0xffffff80))
            return text;
        if (isalnum((unsigned char)word[digits]) || word[digits] == ':')
            return text;
        vec_push(bytes, (uint8_t)value);
        text = word + digits;
    }
}

/* A shell may print its prompt while the command is still running. */
static char *after_prompt(char *line)
{
    char *sign = strpbrk(line, "#$>");
    return sign && is_blank(sign[1]) ? sign + 2 : line;
}

/*
 * A line with fewer than four bytes and nothing else is the end of a read. With text after them,
 * they are half of a line that a log message cut in two, or no data at all: they wait in `held`
 * for the other half.
 */
static void decode_hex_line(char *line, byte_list *held, byte_list *bytes)
{
    char *label = strcasestr(line, "hex:");
    if (label) {
        decode_hex(label + strlen("hex:"), bytes);
        return;
    }
    size_t start = bytes->count;
    char *rest = decode_hex(line, bytes);
    if (rest == line)
        rest = decode_hex(line = after_prompt(line), bytes);
    size_t count = bytes->count - start;
    bool is_alone = !*rest;
    if (count == HEX_PER_LINE && (is_alone || is_blank(*line))) {
        held->count = 0;
        return;
    }
    bytes->count = start;
    if (!count || count > HEX_PER_LINE || !is_blank(*line))
        return;
    uint8_t found[HEX_PER_LINE];
    memcpy(found, bytes->items + start, count);
    if (is_alone) {
        if (held->count + count == HEX_PER_LINE)
            vec_append(bytes, held->items, held->count);
        vec_append(bytes, found, count);
        held->count = 0;
    } else if (!held->count) {
        vec_append(held, found, count);
    }
}

void console_totals_add(struct console_totals *totals, char *line, size_t framed_bytes)
{
    totals->unclaimed_bytes += framed_bytes;
    char *text = strstr(line, CONSOLE_REPLY);
    if (!text || !take_text(&text, CONSOLE_REPLY))
        return;
    if (take_text(&text, "started"))
        totals->unclaimed_bytes = 0;
    uint64_t samples;
    uint64_t lost;
    uint64_t bytes;
    /* With no bytes before it, the summary is of a recording that went to a file. */
    if (totals->unclaimed_bytes && take_decimal(&text, &samples) &&
        take_text(&text, " samples, ") && take_decimal(&text, &lost) &&
        take_text(&text, " lost, ") && take_decimal(&text, &bytes)) {
        totals->samples += samples;
        totals->lost += lost;
        totals->bytes_sent += bytes;
        totals->bytes_received += totals->unclaimed_bytes;
        totals->unclaimed_bytes = 0;
    }
}

void console_totals_warn(const struct console_totals *totals, const char *name)
{
    if (totals->bytes_received != totals->bytes_sent)
        notice_warning("%s: the board sent %" PRIu64 " bytes of recording, but %" PRIu64 " arrived",
                       name, totals->bytes_sent, totals->bytes_received);
}

struct console_totals console_decode_log(struct bytes log, byte_list *bytes)
{
    struct lines lines = lines_over(log);
    byte_list held = {0};
    struct console_totals totals = {0};
    for (char *line; (line = lines_next(&lines));) {
        size_t before = bytes->count;
        console_decode_framed(line, bytes);
        console_totals_add(&totals, line, bytes->count - before);
        if (bytes->count == before)
            decode_hex_line(line, &held, bytes);
    }
    vec_free(&held);
    lines_free(&lines);
    return totals;
}
