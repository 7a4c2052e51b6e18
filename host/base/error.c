#include "base/error.h"

#include <errno.h>
#include <string.h>

PRINTF_LIKE(1, 0) static struct error *from_format(const char *format, va_list arguments)
{
    struct error *error = mem_new(struct error);
    error->message = mem_vformat(format, arguments);
    return error;
}

static void join_message(struct error *error, const char *before, const char *after)
{
    char *joined = mem_format("%s: %s", before, after);
    free(error->message);
    error->message = joined;
}

struct error *error_new(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = from_format(format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = from_format(format, arguments);
    va_end(arguments);
    error->is_usage = true;
    return error;
}

struct error *error_errno(const char *format, ...)
{
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    struct error *error = from_format(format, arguments);
    va_end(arguments);
    error->number = number;
    join_message(error, error->message, strerror(number));
    return error;
}

struct error *error_within(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    char *context = mem_vformat(format, arguments);
    va_end(arguments);
    join_message(error, context, error->message);
    free(context);
    return error;
}

void error_free(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}

struct error *error_first(struct error *earlier, struct error *later)
{
    if (!earlier)
        return later;
    error_free(later);
    return earlier;
}
