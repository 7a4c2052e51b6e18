/* Allocation that never returns NULL. Check a size that an input names before asking for it. */
#ifndef BAREPERF_BASE_MEMORY_H
#define BAREPERF_BASE_MEMORY_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index, first_index)                                                     \
    __attribute__((format(printf, format_index, first_index)))
#define NEVER_NULL __attribute__((returns_nonnull))
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
/* The three-way result that a sort's comparison returns. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* `handler` must not return. Without one, exhaustion aborts. */
void mem_on_exhaustion(void (*handler)(void));
/* Has the process reuse large freed blocks, where fresh ones would cost a fault for each page. */
void mem_keep_freed(void);

/* All of these are released with free(). mem_alloc() gives zeros. */
NEVER_NULL void *mem_alloc(size_t count, size_t size);
NEVER_NULL void *mem_resize(void *block, size_t count, size_t size);
NEVER_NULL char *mem_string(const char *text);
NEVER_NULL PRINTF_LIKE(1, 2) char *mem_format(const char *format, ...);
NEVER_NULL PRINTF_LIKE(1, 0) char *mem_vformat(const char *format, va_list arguments);

#define mem_new(type) ((type *)mem_alloc(1, sizeof(type)))
#define mem_array(type, count) ((type *)mem_alloc(count, sizeof(type)))

#endif
