#include "base/arena.h"

#include <string.h>

enum {
    FIRST_BLOCK_SIZE = 512, /* many arenas hold only a name or two, and a block must be zeroed */
    BLOCK_SIZE = 32 * 1024
};

struct arena_block {
    struct arena_block *older;
    char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
    /* Rounding a huge size must not wrap to a small one. */
    size = (MIN(size, SIZE_MAX / 2) + 7) & ~(size_t)7;
    if (size > arena->left || !arena->next) {
        size_t room = MAX(size, arena->newest ? BLOCK_SIZE : FIRST_BLOCK_SIZE);
        struct arena_block *block = mem_alloc(1, sizeof *block + room);
        block->older = arena->newest;
        *arena = (struct arena){block, block->bytes, room};
    }
    void *start = arena->next;
    arena->next += size;
    arena->left -= size;
    return start;
}

char *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    char *copy = arena_alloc(arena, size + 1);
    if (size)
        memcpy(copy, bytes, size);
    return copy;
}

char *arena_string(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vformat(format, arguments);
    va_end(arguments);
    char *copy = arena_string(arena, text);
    free(text);
    return copy;
}

void arena_adopt(struct arena *arena, struct arena *other)
{
    struct arena_block **oldest = &other->newest;
    while (*oldest)
        oldest = &(*oldest)->older;
    *oldest = arena->newest;
    arena->newest = other->newest;
    *other = (struct arena){0};
}

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}
