#include "view/grid.h"

#include "base/text.h"
#include "profile/profile.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    GAP = 2
};

void grid_begin_row(struct grid *grid, struct line *line_or_null)
{
    grid->next = 0;
    grid->group = NULL;
    grid->line = line_or_null;
}

static void add_cell(struct grid *grid, const char *title, enum style style, const char *text,
                     size_t most, bool is_text)
{
    if (grid->next == grid->columns.count)
        vec_push(&grid->columns, (struct grid_column){grid->group, title, strlen(title), is_text});
    struct grid_column *column = &grid->columns.items[grid->next++];
    size_t width = MIN(inert_width(text), most);
    if (!grid->line) {
        column->width = MAX(column->width, width);
        return;
    }
    line_column(grid->line, STYLE_PLAIN, "",
                GAP + (is_text ? 0 : column->width - MIN(width, column->width)));
    line_column(grid->line, style, text, is_text ? column->width : width);
}

void grid_text(struct grid *grid, const char *title, enum style style, const char *text,
               size_t most)
{
    add_cell(grid, title, style, text, most, true);
}

void grid_value(struct grid *grid, const char *title, const char *format, ...)
{
    char text[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    add_cell(grid, title, STYLE_PLAIN, text, SIZE_MAX, false);
}

void grid_count(struct grid *grid, const char *title, uint64_t count)
{
    grid_value(grid, title, "%" PRIu64, count);
}

void grid_share(struct grid *grid, const char *title, uint64_t part, uint64_t whole)
{
    grid_value(grid, title, "%6.2f%%", percent_of(part, whole));
}

static void add_group(struct line *line, const char *group, size_t width)
{
    struct out text = {0};
    size_t length = group ? strlen(group) : 0;
    size_t spare = width - MIN(length + 2, width);
    out_repeat(&text, ' ', GAP);
    if (group) {
        out_repeat(&text, '-', spare / 2);
        out_format(&text, length + 2 <= width ? " %s " : "%s", group);
        out_repeat(&text, '-', spare - spare / 2);
    }
    line_column(line, STYLE_BOLD, out_string(&text), GAP + width);
    out_abandon(&text);
}

void grid_add_headings(const struct grid *grid, const char *margin, sheet *lines)
{
    struct line *line = sheet_add(lines);
    line_add(line, STYLE_BOLD, margin);
    for (size_t first = 0, end = 0; first < grid->columns.count; first = end) {
        const char *group = grid->columns.items[first].group;
        size_t width = 0;
        for (; end < grid->columns.count && grid->columns.items[end].group == group; end++)
            width += GAP + grid->columns.items[end].width;
        add_group(line, group, width - GAP);
    }
    line = sheet_add(lines);
    line_add(line, STYLE_BOLD, margin);
    vec_each(column, &grid->columns)
        line_format(line, STYLE_BOLD, column->is_text ? "  %-*s" : "  %*s", (int)column->width,
                    column->title);
}

void grid_free(struct grid *grid)
{
    vec_free(&grid->columns);
}
