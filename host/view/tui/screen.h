/* The terminal, as rows of styled text and a stream of keys. Only this module knows curses. */
#ifndef BAREPERF_VIEW_TUI_SCREEN_H
#define BAREPERF_VIEW_TUI_SCREEN_H

#include "view/line.h"

/* A key is a character's code point, or one of these. */
enum {
    INPUT_TAB = '\t',
    INPUT_ENTER = '\n',
    INPUT_ESCAPE = 27,
    INPUT_NONE = 0x110000, /* the screen must be drawn again */
    INPUT_CLOSED,          /* the terminal is gone, or the chore has ended */
    INPUT_UP,
    INPUT_DOWN,
    INPUT_LEFT,
    INPUT_RIGHT,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_HOME,
    INPUT_END,
    INPUT_BACKSPACE,
    INPUT_BACK_TAB,
    INPUT_HELP,
};

enum chore_result {
    CHORE_GOES_ON,
    CHORE_WANTS_DRAWING, /* the wait for a key gives INPUT_NONE */
    CHORE_ENDED,         /* it gives INPUT_CLOSED */
};

enum band {
    BAND_NONE,
    BAND_TITLE,
    BAND_SELECTED,
};

struct area {
    int row, column, height, width;
};

/*
 * Takes over standard output's terminal. False if there is none, or it cannot move its cursor: the
 * caller then prints text. Keys come from the terminal even when standard input is a pipe.
 * Notices are held back until screen_close().
 */
bool screen_open(void);
void screen_close(void);

struct area screen_area(void);
void screen_erase(void);
/* Fills the first row of `area` with the line, less its first `shift` columns. */
void screen_put(struct area area, const struct line *line, size_t shift, enum band band);
/* An empty box, whose border lies just inside `area`. */
void screen_box(struct area area);
/* Shows what was drawn, then waits. */
int screen_read_key(void);
/* Until screen_close(), waiting for a key calls `chore` over and over. It must sleep a little. */
void screen_set_chore(enum chore_result (*chore)(void *owner), void *owner);

#endif
