#include "base/notice.h"

#include <pthread.h>

enum {
    MOST_KEPT = 50
};

static notice_handler *handler;
static text_list *kept_warnings, *kept_notes;
static pthread_mutex_t handler_lock = PTHREAD_MUTEX_INITIALIZER;

notice_handler *notice_set_handler(notice_handler *show)
{
    notice_handler *earlier = handler;
    handler = show;
    return earlier;
}

PRINTF_LIKE(3, 0)
static void send(enum notice_kind kind, text_list *kept, const char *format, va_list arguments)
{
    if (!handler)
        return;
    char *text = mem_vformat(format, arguments);
    pthread_mutex_lock(&handler_lock);
    handler(kind, text);
    if (kept && kept->count < MOST_KEPT)
        vec_push(kept, text);
    else
        free(text);
    pthread_mutex_unlock(&handler_lock);
}

void notice_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send(NOTICE_NOTE, kept_notes, format, arguments);
    va_end(arguments);
}

void notice_detail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send(NOTICE_NOTE, NULL, format, arguments);
    va_end(arguments);
}

void notice_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send(NOTICE_WARNING, kept_warnings, format, arguments);
    va_end(arguments);
}

void notice_status(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send(NOTICE_STATUS, NULL, format, arguments);
    va_end(arguments);
}

void notice_clear_status(void)
{
    notice_status("%s", "");
}

void notice_keep_warnings(text_list *warnings)
{
    kept_warnings = warnings;
}

void notice_keep_notes(text_list *notes)
{
    kept_notes = notes;
}

void notice_free_kept(text_list *kept)
{
    if (kept_warnings == kept)
        kept_warnings = NULL;
    if (kept_notes == kept)
        kept_notes = NULL;
    vec_each(text, kept)
        free((char *)*text);
    vec_free(kept);
}
