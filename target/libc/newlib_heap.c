/*
 * The heap's hooks in newlib and newlib-nano, whose allocating functions all lead to these five.
 * The linker puts the wrappers in their way: docs/memory.md has its flags.
 */
#include "bareperf_memory.h"

#if BAREPERF_NEWLIB_HEAP

#if !BAREPERF_HEAP_RECORDS
#error "BAREPERF_NEWLIB_HEAP needs BAREPERF_HEAP_RECORDS"
#endif

#include <malloc.h>

void *__real__malloc_r(struct _reent *state, size_t size);
void *__real__calloc_r(struct _reent *state, size_t count, size_t size);
void *__real__memalign_r(struct _reent *state, size_t alignment, size_t size);
void *__real__realloc_r(struct _reent *state, void *old, size_t size);
void __real__free_r(struct _reent *state, void *block);

void *__wrap__malloc_r(struct _reent *state, size_t size);
void *__wrap__calloc_r(struct _reent *state, size_t count, size_t size);
void *__wrap__memalign_r(struct _reent *state, size_t alignment, size_t size);
void *__wrap__realloc_r(struct _reent *state, void *old, size_t size);
void __wrap__free_r(struct _reent *state, void *block);

/* They call one another, and only the outermost call is the application's. newlib's lock, which is
 * recursive, guards this and keeps the records in the order of the calls. */
static uint32_t newlib_nesting;

static void newlib_enter(struct _reent *state)
{
    __malloc_lock(state);
    newlib_nesting++;
}

static void newlib_leave(struct _reent *state)
{
    newlib_nesting--;
    __malloc_unlock(state);
}

/*
 * What mallinfo() counts for the block, which is in the word before it. Where nano has padded the
 * block, that word is the way back to the size. The full allocator keeps flags in its low bits.
 */
static size_t newlib_block_size(const void *block)
{
    const long *header = (const long *)block - 1;

    if (*header < 0) {
        header += *header / (long)sizeof *header;
    }
    return (size_t)*header & ~(size_t)3;
}

/* Inline, so that the wrapper's caller is the next frame. */
BAREPERF_HOOK newlib_note(const void *old, const void *block, size_t wanted)
{
    if (newlib_nesting != 1) {
        return;
    }
    if (block != NULL || wanted != 0) {
        bareperf_hook_heap_realloc(old, block, block != NULL ? newlib_block_size(block) : wanted);
    } else {
        bareperf_hook_heap_free(old);
    }
}

void *__wrap__malloc_r(struct _reent *state, size_t size)
{
    newlib_enter(state);
    void *block = __real__malloc_r(state, size);
    newlib_note(NULL, block, size);
    newlib_leave(state);
    return block;
}

void *__wrap__calloc_r(struct _reent *state, size_t count, size_t size)
{
    size_t wanted;

    newlib_enter(state);
    void *block = __real__calloc_r(state, count, size);
    newlib_note(NULL, block, __builtin_mul_overflow(count, size, &wanted) ? SIZE_MAX : wanted);
    newlib_leave(state);
    return block;
}

void *__wrap__memalign_r(struct _reent *state, size_t alignment, size_t size)
{
    newlib_enter(state);
    void *block = __real__memalign_r(state, alignment, size);
    newlib_note(NULL, block, size);
    newlib_leave(state);
    return block;
}

void *__wrap__realloc_r(struct _reent *state, void *old, size_t size)
{
    newlib_enter(state);
    void *block = __real__realloc_r(state, old, size);
    newlib_note(old, block, size);
    newlib_leave(state);
    return block;
}

void __wrap__free_r(struct _reent *state, void *block)
{
    newlib_enter(state);
    newlib_note(block, NULL, 0);
    __real__free_r(state, block);
    newlib_leave(state);
}

#endif
