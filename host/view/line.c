#include "view/line.h"

#include "base/text.h"

static void end_span(struct line *line, enum style style)
{
    vec_push(&line->spans, (struct line_span){line->text.size, style});
}

void line_add(struct line *line, enum style style, const char *text)
{
    out_inert(&line->text, text);
    end_span(line, style);
}

void line_format(struct line *line, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vformat(format, arguments);
    va_end(arguments);
    line_add(line, style, text);
    free(text);
}

void line_column(struct line *line, enum style style, const char *text, size_t width)
{
    out_inert_column(&line->text, text, width);
    end_span(line, style);
}

void line_count(struct line *line, enum style style, uint64_t count, unsigned width)
{
    out_grouped(&line->text, count, width);
    end_span(line, style);
}

static double fraction_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static enum style style_of_fraction(double fraction)
{
    if (fraction >= 0.05)
        return STYLE_HOT;
    return fraction >= 0.005 ? STYLE_WARM : STYLE_FAINT;
}

void line_share(struct line *line, uint64_t part, uint64_t whole)
{
    double fraction = fraction_of(part, whole);
    line_format(line, style_of_fraction(fraction), "%6.2f%%", 100 * fraction);
}

void line_bar(struct line *line, uint64_t part, uint64_t whole, unsigned width)
{
    static const char *const cells[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    double fraction = MIN(fraction_of(part, whole), 1);
    unsigned eighths = (unsigned)(fraction * width * 8);
    for (unsigned column = 0; column < width; column++) {
        unsigned filled = MIN(eighths, 8);
        out_text(&line->text, cells[filled]);
        eighths -= filled;
    }
    end_span(line, style_of_fraction(fraction));
}

void line_print(struct line *line, struct out *out, bool has_colour)
{
    static const char *const codes[STYLE_COUNT] = {
        [STYLE_BOLD] = "1",  [STYLE_FAINT] = "2", [STYLE_HOT] = "31",
        [STYLE_WARM] = "33", [STYLE_GOOD] = "32", [STYLE_ACCENT] = "36",
    };
    const char *text = out_string(&line->text);
    size_t length = line->text.size;
    while (length && text[length - 1] == ' ')
        length--;
    size_t start = 0;
    vec_each(span, &line->spans) {
        size_t end = MIN(span->end, length);
        const char *code = has_colour && end > start ? codes[span->style] : NULL;
        if (code)
            out_format(out, "\033[%sm", code);
        out_bytes(out, text + start, end - start);
        if (code)
            out_text(out, "\033[m");
        start = end;
    }
    out_char(out, '\n');
    line_clear(line);
}

void line_clear(struct line *line)
{
    line->text.size = 0;
    line->spans.count = 0;
}

void line_free(struct line *line)
{
    out_abandon(&line->text);
    vec_free(&line->spans);
}
