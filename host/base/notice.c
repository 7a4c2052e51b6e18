#include "base/notice.h"

#include <pthread.h>

enum {
    MOST_KEPT_WARNINGS = 50
};

static notice_handler *handler;
static text_list *kept_warnings;
static pthread_mutex_t handler_lock = PTHREAD_MUTEX_INITIALIZER;

notice_handler *notice_set_handler(notice_handler *show)
{
    notice_handler *earlier = handler;
    handler = show;
    return earlier;
}

PRINTF_LIKE(2, 0) static void send(enum notice_kind kind, const char *format, va_list arguments)
{
    if (!handler)
        return;
    char *text = mem_vformat(format, arguments);
    pthread_mutex_lock(&handler_lock);
    handler(kind, text);
    if (kind == NOTICE_WARNING && kept_warnings && kept_warnings->count < MOST_KEPT_WARNINGS)
        vec_push(kept_warnings, text);
    else
        free(text);
    pthread_mutex_unlock(&handler_lock);
}

void notice_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send(NOTICE_NOTE, format, arguments);
    va_end(arguments);
}

void notice_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send(NOTICE_WARNING, format, arguments);
    va_end(arguments);
}

void notice_status(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send(NOTICE_STATUS, format, arguments);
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

void notice_free_warnings(text_list *warnings)
{
    if (kept_warnings == warnings)
        kept_warnings = NULL;
    vec_each(warning, warnings)
        free((char *)*warning);
    vec_free(warnings);
}
