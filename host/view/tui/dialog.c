#include "view/tui/dialog.h"

#include "base/arena.h"
#include "base/text.h"

#include <limits.h>
#include <wchar.h>

enum {
    BOX_MARGIN = 2, /* the border and a space */
    WRAP_WIDTH = 90,
};

static void edit(struct out *typed, int key)
{
    if (key == INPUT_BACKSPACE) {
        while (typed->size && (typed->data[--typed->size] & 0xc0) == 0x80)
            continue;
    } else if (key == ('U' & 0x1f)) {
        typed->size = 0;
    } else if (key >= ' ' && key < INPUT_NONE) {
        size_t length = wcrtomb(out_room(typed, MB_LEN_MAX), key, &(mbstate_t){0});
        typed->size += length <= MB_LEN_MAX ? length : 0;
    }
}

char *dialog_prompt(struct page *page, const char *label)
{
    struct out typed = {0};
    struct line line = {0};
    int key = INPUT_NONE;
    while (key != INPUT_ENTER && key != INPUT_ESCAPE && key != INPUT_CLOSED) {
        edit(&typed, key);
        page_draw(page);
        line_clear(&line);
        line_format(&line, STYLE_BOLD, " %s: ", label);
        line_format(&line, STYLE_PLAIN, "%s_", out_string(&typed));
        struct area area = screen_area();
        size_t width = inert_width(out_string(&line.text));
        area.row = area.height - 1;
        screen_put(area, &line, width - MIN(width, (size_t)area.width), BAND_NONE);
        key = screen_read_key();
    }
    char *answer = key == INPUT_ENTER ? mem_string(out_string(&typed)) : NULL;
    line_free(&line);
    out_abandon(&typed);
    return answer;
}

/* Draws as many rows as fit, from `top` or from where `selected` shows. Returns how many fit. */
static size_t draw_box(const char *title, const text_list *rows, size_t top, size_t selected)
{
    size_t widest = inert_width(title) + 2;
    vec_each(row, rows)
        widest = MAX(widest, inert_width(*row));
    struct area screen = screen_area();
    int height = (int)MIN(rows->count + 2, (size_t)screen.height);
    int width = (int)MIN(widest + 2 * BOX_MARGIN, (size_t)screen.width);
    struct area box = {(screen.height - height) / 2, (screen.width - width) / 2, height, width};
    screen_box(box);

    struct line line = {0};
    struct area inside = {box.row, box.column + BOX_MARGIN, 1, width - 2 * BOX_MARGIN};
    struct area caption = inside;
    caption.width = (int)MIN(inert_width(title) + 2, (size_t)MAX(inside.width, 0));
    line_format(&line, STYLE_BOLD, " %s ", title);
    screen_put(caption, &line, 0, BAND_NONE);

    size_t fitting = (size_t)MAX(height - 2, 1);
    if (selected < rows->count && selected >= fitting)
        top = selected - fitting + 1;
    for (size_t i = top; i < MIN(rows->count, top + fitting); i++) {
        inside.row++;
        line_clear(&line);
        line_add(&line, STYLE_PLAIN, rows->items[i]);
        screen_put(inside, &line, 0, i == selected ? BAND_SELECTED : BAND_NONE);
    }
    line_free(&line);
    return fitting;
}

bool dialog_choose(struct page *page, const char *title, const text_list *choices, size_t *choice)
{
    for (size_t selected = *choice; selected < choices->count;) {
        page_draw(page);
        draw_box(title, choices, 0, selected);
        int key = screen_read_key();
        if (key == INPUT_ENTER || key == INPUT_RIGHT) {
            *choice = selected;
            return true;
        }
        if (key == INPUT_ESCAPE || key == INPUT_LEFT || key == 'q' || key == INPUT_CLOSED)
            break;
        if (key == INPUT_UP || key == INPUT_DOWN)
            selected = (selected + (key == INPUT_UP ? choices->count - 1 : 1)) % choices->count;
    }
    return false;
}

static void wrap(const char *text, size_t width, struct arena *arena, text_list *rows)
{
    while (strlen(text) > width) {
        const char *space = memrchr(text, ' ', width + 1);
        space = space ? space : strchr(text, ' ');
        if (!space)
            break;
        vec_push(rows, arena_copy(arena, text, (size_t)(space - text)));
        text = space + 1;
    }
    vec_push(rows, text);
}

void dialog_show(struct page *page, const char *title, const text_list *paragraphs)
{
    size_t top = 0;
    for (int key = INPUT_NONE; key == INPUT_NONE || key == INPUT_UP || key == INPUT_DOWN;) {
        struct arena arena = {0};
        text_list rows = {0};
        int width = MIN(screen_area().width - 2 * BOX_MARGIN, WRAP_WIDTH);
        vec_each(paragraph, paragraphs)
            wrap(*paragraph, (size_t)MAX(width, 1), &arena, &rows);
        page_draw(page);
        size_t fitting = draw_box(title, &rows, top, SIZE_MAX);
        key = screen_read_key();
        top += key == INPUT_DOWN && top + fitting < rows.count;
        top -= key == INPUT_UP && top > 0;
        vec_free(&rows);
        arena_free(&arena);
    }
}

void dialog_help(struct page *page)
{
    static const struct key_help common[] = {
        {"Up Down", "move; also PgUp, PgDn, Space, Home and End", NULL},
        {"Left Right", "scroll sideways", NULL},
        {"? h F1", "show this help", NULL},
        {0},
    };
    const struct key_help *const tables[] = {page->help, common};
    struct arena arena = {0};
    text_list rows = {0};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct key_help *help = tables[i]; help && help->keys; help++)
            vec_push(&rows, arena_format(&arena, "%-12s%s", help->keys, help->meaning));
    }
    dialog_show(page, "Keys", &rows);
    vec_free(&rows);
    arena_free(&arena);
}
