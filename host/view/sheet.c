#include "view/sheet.h"

void sheet_add_paragraph(sheet *lines, enum style style, const char *text, size_t indent,
                         size_t width)
{
    while (*text) {
        size_t length = strcspn(text, " ");
        while (text[length]) {
            size_t longer = length + 1 + strcspn(text + length + 1, " ");
            if (indent + longer > width)
                break;
            length = longer;
        }
        line_format(sheet_add(lines), style, "%*s%.*s", (int)indent, "", (int)length, text);
        text += length + strspn(text + length, " ");
    }
}

void sheet_print(sheet *lines, struct out *out, bool has_colour)
{
    vec_each(line, lines)
        line_print(line, out, has_colour);
    sheet_free(lines);
}

void sheet_free(sheet *lines)
{
    vec_each(line, lines)
        line_free(line);
    vec_free(lines);
}
