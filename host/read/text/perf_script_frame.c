/* The parts of `perf script`'s text that say where a sample fell. */
#include "base/text.h"
#include "read/text/lines.h"
#include "read/text/perf_script_line.h"

#define INLINED_MARK " (inlined)"

enum {
    FLAGS_COLUMNS = 24, /* of the field that is blank for all but branches */
};

/* The opening parenthesis of " (OBJECT)" at the end, in which others may nest; or NULL. */
static char *find_object(char *text, char *end)
{
    if (end == text || end[-1] != ')')
        return NULL;
    char *last = memrchr(text, '(', (size_t)(end - text));
    if (last && memchr(last, ')', (size_t)(end - last)) == end - 1)
        return last == text || is_blank(last[-1]) ? last : NULL;
    size_t depth = 0;
    for (char *at = end - 1; at >= text; at--) {
        if (*at == ')')
            depth++;
        else if (*at == '(' && !--depth)
            return at == text || is_blank(at[-1]) ? at : NULL;
    }
    return NULL;
}

/* `text` starts with the address. */
static bool parse_frame(char *text, struct script_frame *frame)
{
    *frame = (struct script_frame){0};
    size_t digits = scan_hex(text, &frame->address);
    if (!digits || (text[digits] && !is_blank(text[digits])))
        return false;
    char *symbol = skip_blanks(text + digits);
    char *end = symbol + strlen(symbol);
    for (char *object; (object = find_object(symbol, end));) {
        end[-1] = '\0';
        for (end = object; end > symbol && is_blank(end[-1]);)
            end--;
        if (!text_equals(object + 1, "inlined")) {
            frame->object = object + 1;
            frame->is_convincing = object[1] == '/' || object[1] == '[';
            break;
        }
        frame->is_inlined = true;
    }
    *end = '\0';
    char *plus = memrchr(symbol, '+', (size_t)(end - symbol));
    uint64_t offset;
    if (plus && plus[1] == '0' && (plus[2] | 0x20) == 'x' &&
        plus + 3 + scan_hex(plus + 3, &offset) == end) {
        frame->symbol_offset = offset;
        *plus = '\0';
    }
    frame->symbol = *symbol ? symbol : NULL;
    return true;
}

bool script_starts_trailer(const char *word, size_t length)
{
    static const char *const starts[] = {"ABI:", "ilen: ", "insn:", "IPC: ", "=> "};
    static const char *const predictions[] = {"/P/", "/M/", "/-/"};
    if (*word == '(')
        return false;
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (*word == *starts[i] && text_starts_with(word, starts[i]))
            return true;
    }
    bool has_slash = memchr(word, '/', length);
    for (size_t i = 0; has_slash && i < COUNT_OF(predictions); i++) {
        if (memmem(word, length, predictions[i], 3))
            return true;
    }
    return false;
}

static bool is_page_size(const char *word, size_t length)
{
    uint64_t size;
    size_t digits = scan_decimal(word, &size);
    return (length == 3 && text_starts_with(word, "N/A")) ||
           (digits && digits + 1 == length && strchr("BKMG", word[digits]));
}

/* Where the trailer starts in `text`, with the blanks before it; or at the end. */
static size_t find_trailer(const char *text)
{
    size_t kept = 0;
    for (size_t end = 0; text[end];) {
        size_t blanks = strspn(text + end, " \t");
        const char *word = text + end + blanks;
        size_t length = word_length(word);
        uint64_t value;
        bool is_physical =
            blanks + length == ADDRESS_COLUMNS && blanks > 1 && scan_hex(word, &value) == length;
        if (blanks && (is_physical || memchr(text + end, '\t', blanks) ||
                       script_starts_trailer(word, length)))
            break;
        end += blanks + length;
        if (!blanks || !is_page_size(word, length))
            kept = end;
    }
    return kept;
}

bool script_is_trailer(const char *line)
{
    return *line == ' ' && !find_trailer(line);
}

bool script_parse_source(char *line, struct script_source *source)
{
    if (!text_starts_with(line, "  ") || is_blank(line[2]))
        return false;
    char *file = line + 2;
    char *end = file + find_trailer(file);
    size_t mark = strlen(INLINED_MARK);
    bool is_inlined = (size_t)(end - file) > mark && text_starts_with(end - mark, INLINED_MARK);
    end -= is_inlined ? mark : 0;

    /* With no line at hand, perf prints OBJECT[ADDRESS] or SYMBOL+OFFSET. */
    bool is_address = end[-1] == ']';
    char *number = end - is_address;
    while (number > file &&
           (is_address ? strchr("0123456789abcdef", number[-1]) != NULL : is_digit(number[-1])))
        number--;
    if (number == end - is_address || !strchr(is_address ? "[" : ":+", number[-1]) ||
        (is_address && is_blank(number[-2])))
        return false;
    uint64_t line_number = 0;
    if (number[-1] == ':')
        scan_decimal(number, &line_number);
    number[-1] = '\0';
    *source = (struct script_source){line_number ? file : NULL, (uint32_t)line_number, is_inlined};
    return true;
}

/* Without its blanks, a frame has only these to be known by. */
static bool has_marks_of_frame(const char *line)
{
    return strstr(line, "+0x") || text_ends_with(line, INLINED_MARK) ||
           (text_ends_with(line, ")") && (strstr(line, " (/") || strstr(line, " ([")));
}

bool script_parse_frame(char *line, struct script_frame *frame)
{
    char *address = skip_blanks(line);
    size_t length = word_length(address);
    size_t columns = (size_t)(address - line) + length;
    bool has_tab = *line == '\t';
    bool is_laid_out = address == line ? has_marks_of_frame(line)
                                       : has_tab || columns >= ADDRESS_COLUMNS ||
                                             text_ends_with(line, ")") || has_marks_of_frame(line);
    /* -F brstackinsn lists instructions so. */
    bool is_instruction = length == ADDRESS_COLUMNS && *address == '0' && address[length] == '\t';
    if (!is_laid_out || is_instruction || !parse_frame(address, frame))
        return false;
    frame->is_convincing |=
        frame->symbol_offset || columns == (has_tab ? 1 : TAB_COLUMNS) + ADDRESS_COLUMNS;
    return true;
}

/*
 * perf puts one more blank before a sample's address than before the other numbers that it pads to
 * 16 columns. `columns` counts from the end of the word before.
 */
static bool is_code_address(const char *word, size_t length, size_t columns, bool is_first,
                            const char *event)
{
    uint64_t value;
    if (columns <= ADDRESS_COLUMNS || scan_hex(word, &value) != length)
        return false;
    const char *after = word + length;
    bool is_bare = !after[0] || is_blank(after[1]);
    if ((is_bare && !value) || text_starts_with(after, " |"))
        return false;
    /* The fields before the detail end with a blank. A fault's data address has a symbol. */
    if (is_first && columns % FLAGS_COLUMNS == ADDRESS_COLUMNS + 1)
        return !is_bare && !(event && strstr(event, "faults"));
    /* With no padding to go by, it must be the kernel's, or else it is a tracepoint's number. */
    return is_first || length < ADDRESS_COLUMNS || value >> 56 == 0xff || has_marks_of_frame(after);
}

bool script_split_frame(char *rest, size_t blanks_before, const char *event,
                        struct script_frame *frame)
{
    char *first = skip_blanks(rest);
    char *address = NULL;
    for (char *word = first, *gap = rest - blanks_before; *word; word = skip_blanks(gap)) {
        size_t length = word_length(word);
        if (address && script_starts_trailer(word, length))
            break;
        if (is_code_address(word, length, (size_t)(word - gap) + length, word == first, event))
            address = word;
        gap = word + length;
    }
    bool is_padded = address != NULL;
    /* Where blanks were squeezed, only an object at the end shows that there is a frame. */
    if (!is_padded && first - rest <= 2 && find_object(first, first + strlen(first)))
        address = first;
    uint64_t value;
    if (!address || scan_hex(address, &value) != word_length(address))
        return false;
    address[find_trailer(address)] = '\0';
    parse_frame(address, frame);
    frame->is_convincing |= is_padded && *address != '0';
    while (address > rest && is_blank(address[-1]))
        address--;
    *address = '\0';
    return true;
}
