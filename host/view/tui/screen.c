#include "view/tui/screen.h"

#include "base/names.h"
#include "base/notice.h"
#include "base/text.h"

#include <locale.h>
#include <poll.h>
#include <unistd.h>
#include <wchar.h>

#define NCURSES_WIDECHAR 1
#include <curses.h>

enum {
    ESCAPE_DELAY_MS = 50,
    TITLE_PAIR = STYLE_COUNT,
};

static struct {
    SCREEN *curses;
    FILE *keyboard;
    bool has_colour;
    notice_handler *earlier_handler;
    struct names warnings;
    enum chore_result (*chore)(void *owner);
    void *chore_owner;
} terminal;

static void hold_notice(enum notice_kind kind, const char *text)
{
    if (kind == NOTICE_WARNING)
        names_add(&terminal.warnings, text);
}

static void choose_colours(void)
{
    const char *refusal = getenv("NO_COLOR");
    terminal.has_colour =
        !(refusal && *refusal) && has_colors() && start_color() == OK && use_default_colors() == OK;
    if (!terminal.has_colour)
        return;
    init_pair(STYLE_HOT, COLOR_RED, -1);
    init_pair(STYLE_WARM, COLOR_YELLOW, -1);
    init_pair(STYLE_GOOD, COLOR_GREEN, -1);
    init_pair(STYLE_ACCENT, COLOR_CYAN, -1);
    init_pair(TITLE_PAIR, COLOR_WHITE, COLOR_BLUE);
}

static void release_terminal(void)
{
    if (terminal.curses) {
        endwin();
        delscreen(terminal.curses);
    }
    if (terminal.keyboard != stdin)
        fclose(terminal.keyboard);
    terminal.curses = NULL;
    terminal.chore = NULL;
}

bool screen_open(void)
{
    const char *kind = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || !kind || text_equals(kind, "dumb"))
        return false;
    terminal.keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!terminal.keyboard)
        return false;
    notice_clear_status();
    setlocale(LC_CTYPE, "");
    terminal.curses = newterm(kind, stdout, terminal.keyboard);
    if (!terminal.curses || !tigetstr("cup")) {
        release_terminal();
        return false;
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    choose_colours();
    terminal.earlier_handler = notice_set_handler(hold_notice);
    return true;
}

void screen_close(void)
{
    release_terminal();
    notice_set_handler(terminal.earlier_handler);
    vec_each(warning, &terminal.warnings.texts)
        notice_warning("%s", *warning);
    names_free(&terminal.warnings);
}

struct area screen_area(void)
{
    return (struct area){0, 0, LINES, COLS};
}

void screen_erase(void)
{
    erase();
}

static void set_look(enum style style, enum band band)
{
    attr_t attributes = style == STYLE_BOLD ? A_BOLD : A_NORMAL;
    short pair = 0;
    if (band == BAND_TITLE && terminal.has_colour)
        pair = TITLE_PAIR;
    else if (band != BAND_NONE)
        attributes |= A_REVERSE;
    else if (style == STYLE_FAINT)
        attributes = A_DIM;
    else if (terminal.has_colour && style >= STYLE_HOT)
        pair = (short)style;
    else if (style == STYLE_HOT)
        attributes = A_BOLD;
    attr_set(attributes, pair, NULL);
}

/* What stands in for a character that the locale lacks. */
static wchar_t printable(int32_t code)
{
    if (wcwidth(code) >= 0)
        return code;
    if (code >= L'█' && code <= L'▏')
        return code <= L'▌' ? '#' : ' ';
    return '?';
}

void screen_put(struct area area, const struct line *line, size_t shift, enum band band)
{
    if (area.width <= 0 || move(area.row, area.column) == ERR)
        return;
    set_look(STYLE_PLAIN, band);
    for (int i = 0; i < area.width; i++)
        addch(' ');
    long column = -(long)shift;
    const char *next = line->text.data;
    vec_each(span, &line->spans) {
        set_look(span->style, band);
        while (span->end && next < line->text.data + span->end) {
            wchar_t character = printable(utf8_next(&next));
            int width = wcwidth(character);
            if (column + width > area.width)
                return;
            if (column >= 0)
                mvaddnwstr(area.row, area.column + (int)column, &character, 1);
            column += width;
        }
    }
}

void screen_box(struct area area)
{
    WINDOW *window = derwin(stdscr, area.height, area.width, area.row, area.column);
    if (!window)
        return;
    wattr_set(window, A_NORMAL, 0, NULL);
    werase(window);
    box(window, 0, 0);
    delwin(window);
}

static int translate_function_key(wint_t code)
{
    static const struct {
        wint_t code;
        int key;
    } keys[] = {
        {KEY_UP, INPUT_UP},         {KEY_DOWN, INPUT_DOWN},
        {KEY_LEFT, INPUT_LEFT},     {KEY_RIGHT, INPUT_RIGHT},
        {KEY_PPAGE, INPUT_PAGE_UP}, {KEY_NPAGE, INPUT_PAGE_DOWN},
        {KEY_HOME, INPUT_HOME},     {KEY_END, INPUT_END},
        {KEY_ENTER, INPUT_ENTER},   {KEY_BACKSPACE, INPUT_BACKSPACE},
        {KEY_BTAB, INPUT_BACK_TAB}, {KEY_F(1), INPUT_HELP},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i].code == code)
            return keys[i].key;
    }
    return INPUT_NONE;
}

static bool has_hung_up(void)
{
    struct pollfd keyboard = {.fd = fileno(terminal.keyboard)};
    return poll(&keyboard, 1, 0) > 0;
}

void screen_set_chore(enum chore_result (*chore)(void *owner), void *owner)
{
    terminal.chore = chore;
    terminal.chore_owner = owner;
    nodelay(stdscr, true);
}

int screen_read_key(void)
{
    refresh();
    wint_t code;
    int kind;
    while ((kind = get_wch(&code)) == ERR && terminal.chore && !has_hung_up()) {
        enum chore_result result = terminal.chore(terminal.chore_owner);
        if (result != CHORE_GOES_ON)
            return result == CHORE_ENDED ? INPUT_CLOSED : INPUT_NONE;
    }
    if (kind == ERR)
        return has_hung_up() ? INPUT_CLOSED : INPUT_NONE;
    if (kind == KEY_CODE_YES)
        return translate_function_key(code);
    if (code == ('L' & 0x1f))
        clearok(curscr, true);
    return code == '\b' || code == 0x7f ? INPUT_BACKSPACE : (int)code;
}
