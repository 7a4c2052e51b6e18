/* Reading words and writing lines, without a C library. */
#include "shell_parts.h"

#define SHELL_LONGEST_QUOTE 48U

struct shell_span bareperf_shell_span(const char *text)
{
    struct shell_span span = {text, 0};

    while (text[span.length] != '\0') {
        span.length++;
    }
    return span;
}

bool bareperf_shell_equal(const char *left, const char *right)
{
    while (*left != '\0' && *left == *right) {
        left++;
        right++;
    }
    return *left == *right;
}

bool bareperf_shell_next_item(const char **list, struct shell_span *item)
{
    const char *end = *list;

    if (end == NULL) {
        return false;
    }
    while (*end != '\0' && *end != ',') {
        end++;
    }
    *item = (struct shell_span){*list, (size_t)(end - *list)};
    *list = *end == ',' ? end + 1 : NULL;
    return true;
}

static uint32_t shell_digit(char letter)
{
    uint32_t decimal = (uint32_t)letter - '0';
    uint32_t hex = ((uint32_t)letter | 0x20U) - 'a';

    if (decimal < 10) {
        return decimal;
    }
    return hex < 6 ? hex + 10 : UINT32_MAX;
}

bool bareperf_shell_number(struct shell_span span, uint32_t base, uint32_t *number)
{
    bool zero_leads = span.length > 1 && span.text[0] == '0';
    size_t at = 0;
    uint64_t value = 0;

    if (base != 10 && zero_leads && (span.text[1] | 0x20) == 'x') {
        base = 16;
        at = 2;
    } else if (base == 0) {
        base = zero_leads ? 8 : 10;
    }
    if (at == span.length) {
        return false;
    }
    for (; at < span.length; at++) {
        uint32_t digit = shell_digit(span.text[at]);

        value = value * base + digit;
        if (digit >= base || value > UINT32_MAX) {
            return false;
        }
    }
    *number = (uint32_t)value;
    return true;
}

static void shell_add_letter(struct shell_line *line, char letter)
{
    if (line->length < sizeof line->text - sizeof "\n") {
        line->text[line->length++] = letter;
    }
}

void bareperf_shell_add(struct shell_line *line, const char *text)
{
    while (*text != '\0') {
        shell_add_letter(line, *text++);
    }
}

void bareperf_shell_add_quoted(struct shell_line *line, struct shell_span span)
{
    shell_add_letter(line, '\'');
    for (size_t i = 0; i < span.length && i < SHELL_LONGEST_QUOTE; i++) {
        unsigned char code = (unsigned char)span.text[i];

        shell_add_letter(line, (char)(code < ' ' || code == 0x7F ? '?' : code));
    }
    bareperf_shell_add(line, span.length > SHELL_LONGEST_QUOTE ? "...'" : "'");
}

void bareperf_shell_add_number(struct shell_line *line, uint64_t number, uint32_t base,
                               uint32_t digits)
{
    char reversed[sizeof "18446744073709551615"];
    size_t count = 0;

    do {
        reversed[count++] = "0123456789abcdef"[number % base];
        number /= base;
    } while (number != 0 || count < digits);
    while (count > 0) {
        shell_add_letter(line, reversed[--count]);
    }
}

void bareperf_shell_pad(struct shell_line *line, size_t column)
{
    for (size_t at = line->length; at < column; at++) {
        shell_add_letter(line, ' ');
    }
}

void bareperf_shell_end_line(const struct bareperf_shell *shell, struct shell_line *line)
{
    line->text[line->length] = '\n';
    line->text[line->length + 1] = '\0';
    line->length = 0;
    shell->print(line->text);
}

int bareperf_shell_error(const struct bareperf_shell *shell, int status, const char *message,
                         struct shell_span word, const char *cause)
{
    struct shell_line line = {.length = 0};

    bareperf_shell_add(&line, "perf: error: ");
    for (; *message != '\0'; message++) {
        if (*message == '%') {
            bareperf_shell_add_quoted(&line, word);
        } else {
            shell_add_letter(&line, *message);
        }
    }
    if (cause != NULL) {
        bareperf_shell_add(&line, ": ");
        bareperf_shell_add(&line, cause);
    }
    bareperf_shell_end_line(shell, &line);
    return status;
}

int bareperf_shell_fail(const struct bareperf_shell *shell, const char *message)
{
    return bareperf_shell_error(shell, SHELL_FAILED, message, bareperf_shell_span(""), NULL);
}
