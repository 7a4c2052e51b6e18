/* Interned strings: equal text gives the same pointer. All zeros is an empty set. */
#ifndef BAREPERF_BASE_NAMES_H
#define BAREPERF_BASE_NAMES_H

#include "base/arena.h"
#include "base/id_map.h"
#include "base/vec.h"

struct names {
    struct arena arena;
    struct id_map by_hash;
    text_list texts; /* by id, in the order of first sight */
};

/* The text ends at `size` bytes or at a NUL, whichever comes first. */
uint32_t names_id(struct names *names, const char *text, size_t size);
/* NO_ID if the text is not there. */
uint32_t names_find(const struct names *names, const char *text);
NEVER_NULL const char *names_add_bytes(struct names *names, const char *text, size_t size);
NEVER_NULL const char *names_add(struct names *names, const char *text);
NEVER_NULL PRINTF_LIKE(2, 3) const char *names_format(struct names *names, const char *format, ...);
void names_free(struct names *names);

#endif
