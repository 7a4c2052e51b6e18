/*
 * A function that can fail returns `struct error *`, NULL on success. The message is one line
 * that names the file, the offset and the cause, without a capital or a full stop.
 */
#ifndef BAREPERF_BASE_ERROR_H
#define BAREPERF_BASE_ERROR_H

#include "base/memory.h"

struct error {
    bool is_usage; /* the command line is at fault, so the exit status is 2 */
    int number;    /* errno, or 0 */
    char *message;
};

NEVER_NULL PRINTF_LIKE(1, 2) struct error *error_new(const char *format, ...);
NEVER_NULL PRINTF_LIKE(1, 2) struct error *error_usage(const char *format, ...);
/* Appends ": " and the text of the current errno. */
NEVER_NULL PRINTF_LIKE(1, 2) struct error *error_errno(const char *format, ...);
/* Puts "context: " before the message. NULL stays NULL. */
PRINTF_LIKE(2, 3) struct error *error_within(struct error *error, const char *format, ...);
void error_free(struct error *error);

/* Keeps the earlier of two results, and frees the other. */
struct error *error_first(struct error *earlier, struct error *later);

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *failure_ = (call);                                                           \
        if (failure_)                                                                              \
            return failure_;                                                                       \
    } while (0)

#endif
