/* What shared code tells the user without failing. The command decides how to show it. */
#ifndef BAREPERF_BASE_NOTICE_H
#define BAREPERF_BASE_NOTICE_H

#include "base/vec.h"

enum notice_kind {
    NOTICE_NOTE,
    NOTICE_WARNING,
    NOTICE_STATUS, /* replaces the last status; an empty one clears it */
};

typedef void notice_handler(enum notice_kind kind, const char *text);

/* Calls to `show` never overlap. Without one, notices are dropped. Returns the earlier handler. */
notice_handler *notice_set_handler(notice_handler *show);

/* Each takes one line, worded as an error's message is, from any thread. */
PRINTF_LIKE(1, 2) void notice_note(const char *format, ...);
PRINTF_LIKE(1, 2) void notice_warning(const char *format, ...);
/* A note that --verbose asked for, which is never kept. */
PRINTF_LIKE(1, 2) void notice_detail(const char *format, ...);
/* Progress, which only a terminal shows. Call it freely: the handler limits the rate. */
PRINTF_LIKE(1, 2) void notice_status(const char *format, ...);
void notice_clear_status(void);

/*
 * From now until it is freed, the first warnings also go to the caller's list, which it can pass to
 * a view that outlives or covers standard error.
 */
void notice_keep_warnings(text_list *warnings);
/* The same for notes. */
void notice_keep_notes(text_list *notes);
void notice_free_kept(text_list *kept);

#endif
