/* Questions and boxes over a page. Each runs until it is answered, and Escape cancels it. */
#ifndef BAREPERF_VIEW_TUI_DIALOG_H
#define BAREPERF_VIEW_TUI_DIALOG_H

#include "view/tui/page.h"

/* Reads a line of text at the bottom of the screen. Returns it, to free(), or NULL. */
char *dialog_prompt(struct page *page, const char *label);
/* A menu, which starts at `*choice`. Returns whether one was chosen. */
bool dialog_choose(struct page *page, const char *title, const text_list *choices, size_t *choice);
/* Text to read. Long paragraphs are wrapped. */
void dialog_show(struct page *page, const char *title, const text_list *paragraphs);
/* The page's keys, then those that every page has. */
void dialog_help(struct page *page);

#endif
