/* Many small allocations that never move and are freed together. All zeros is an empty arena. */
#ifndef BAREPERF_BASE_ARENA_H
#define BAREPERF_BASE_ARENA_H

#include "base/memory.h"

struct arena {
    struct arena_block *newest;
    char *next;
    size_t left;
};

/* Zeroed, and aligned to 8 bytes. */
NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);
/* A copy with a NUL after it. */
NEVER_NULL char *arena_copy(struct arena *arena, const void *bytes, size_t size);
NEVER_NULL char *arena_string(struct arena *arena, const char *text);
NEVER_NULL PRINTF_LIKE(2, 3) char *arena_format(struct arena *arena, const char *format, ...);
/* Takes over all that `other` holds, and leaves it empty. */
void arena_adopt(struct arena *arena, struct arena *other);
void arena_free(struct arena *arena);

#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))

#endif
