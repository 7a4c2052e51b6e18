#include "record/heap/preload/allocators.h"

#include "record/heap/preload/glibc.h"
#include "record/heap/preload/redirect.h"
#include "record/heap/preload/tracker.h"

#include <errno.h>

/* The sizes are in terms of the arguments, a to d. */
// clang-format off
#define ENTRIES(ALLOCATES, STORES, MOVES, RELEASES)                                                \
    /* operator new and new[], each plain, nothrow, aligned and both; and the deletes to match */  \
    ALLOCATES(_Znwm, a) ALLOCATES(_ZnwmRKSt9nothrow_t, a) ALLOCATES(_ZnwmSt11align_val_t, a)       \
    ALLOCATES(_Znam, a) ALLOCATES(_ZnamRKSt9nothrow_t, a) ALLOCATES(_ZnamSt11align_val_t, a)       \
    ALLOCATES(_ZnwmSt11align_val_tRKSt9nothrow_t, a)                                               \
    ALLOCATES(_ZnamSt11align_val_tRKSt9nothrow_t, a)                                               \
    RELEASES(_ZdlPv) RELEASES(_ZdlPvm) RELEASES(_ZdlPvRKSt9nothrow_t)                              \
    RELEASES(_ZdaPv) RELEASES(_ZdaPvm) RELEASES(_ZdaPvRKSt9nothrow_t)                              \
    RELEASES(_ZdlPvSt11align_val_t) RELEASES(_ZdlPvmSt11align_val_t)                               \
    RELEASES(_ZdaPvSt11align_val_t) RELEASES(_ZdaPvmSt11align_val_t)                               \
    RELEASES(_ZdlPvSt11align_val_tRKSt9nothrow_t) RELEASES(_ZdaPvSt11align_val_tRKSt9nothrow_t)    \
    /* what the C library builds on malloc(), and others do not */                                 \
    MOVES(reallocarray, array_size(b, c)) RELEASES(cfree)                                          \
    RELEASES(free_sized) RELEASES(free_aligned_sized)                                              \
    COPIES(ALLOCATES, strdup, strndup)                                                             \
    /* jemalloc */                                                                                 \
    ALLOCATES(mallocx, a) MOVES(rallocx, b) RELEASES(dallocx) RELEASES(sdallocx)                   \
    /* tcmalloc */                                                                                 \
    ALLOCATES(tc_malloc, a) ALLOCATES(tc_calloc, array_size(a, b)) ALLOCATES(tc_memalign, b)       \
    ALLOCATES(tc_new, a) ALLOCATES(tc_newarray, a) STORES(tc_posix_memalign, c)                    \
    MOVES(tc_realloc, b) RELEASES(tc_free) RELEASES(tc_free_sized) RELEASES(tc_cfree)              \
    RELEASES(tc_delete) RELEASES(tc_deletearray)                                                   \
    /* mimalloc */                                                                                 \
    ALLOCATES(mi_malloc, a) ALLOCATES(mi_malloc_small, a) ALLOCATES(mi_malloc_aligned, a)          \
    ALLOCATES(mi_zalloc, a) ALLOCATES(mi_zalloc_small, a) ALLOCATES(mi_zalloc_aligned, a)          \
    ALLOCATES(mi_calloc, array_size(a, b)) ALLOCATES(mi_calloc_aligned, array_size(a, b))          \
    ALLOCATES(mi_mallocn, array_size(a, b)) ALLOCATES(mi_new_n, array_size(a, b))                  \
    ALLOCATES(mi_new, a) ALLOCATES(mi_new_nothrow, a) ALLOCATES(mi_new_aligned, a)                 \
    ALLOCATES(mi_new_aligned_nothrow, a) ALLOCATES(mi_aligned_alloc, b) ALLOCATES(mi_memalign, b)  \
    STORES(mi_posix_memalign, c) COPIES(ALLOCATES, mi_strdup, mi_strndup)                          \
    MOVES(mi_realloc, b) MOVES(mi_realloc_aligned, b) MOVES(mi_rezalloc, b)                        \
    MOVES(mi_reallocn, array_size(b, c)) MOVES(mi_recalloc, array_size(b, c))                      \
    RELEASES(mi_free) RELEASES(mi_free_size) RELEASES(mi_free_aligned)                             \
    RELEASES(mi_free_size_aligned) RELEASES(mi_cfree)
#define COPIES(ALLOCATES, whole, part)                                                             \
    ALLOCATES(whole, a ? strlen((const char *)a) + 1 : 0)                                          \
    ALLOCATES(part, a ? strnlen((const char *)a, b) + 1 : 0)
// clang-format on

/* None takes more than four arguments, all in registers, so one form of call serves them all. */
typedef void *entry(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d);

#define INDEX(name, ...) INDEX_OF_##name,
enum {
    ENTRIES(INDEX, INDEX, INDEX, INDEX) ENTRY_COUNT
};

static struct redirection redirections[ENTRY_COUNT];

#define WRAPPER(name) static void *wrap_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d)
#define CALL(name) ((entry *)redirections[INDEX_OF_##name].original)(a, b, c, d)

#define WRAP_ALLOCATION(name, size)                                                                \
    WRAPPER(name)                                                                                  \
    {                                                                                              \
        size_t wanted = size;                                                                      \
        return is_passed_over(wanted) ? CALL(name) : track_allocation(CALL(name), wanted);         \
    }
/* As posix_memalign() does. */
#define WRAP_STORE(name, size)                                                                     \
    WRAPPER(name)                                                                                  \
    {                                                                                              \
        void *result = CALL(name);                                                                 \
        int failure = (int)(intptr_t)result;                                                       \
        if (failure != EINVAL && !is_passed_over(size))                                            \
            track_allocation(failure ? NULL : *(void **)a, size);                                  \
        return result;                                                                             \
    }
#define WRAP_MOVE(name, size)                                                                      \
    WRAPPER(name)                                                                                  \
    {                                                                                              \
        size_t wanted = size;                                                                      \
        struct move move = track_move_begin((void *)a);                                            \
        void *block = CALL(name);                                                                  \
        track_move_end(move, block || !wanted);                                                    \
        return is_passed_over(wanted) ? block : track_allocation(block, wanted);                   \
    }
#define WRAP_RELEASE(name)                                                                         \
    WRAPPER(name)                                                                                  \
    {                                                                                              \
        if (is_marked((void *)a))                                                                  \
            track_release((void *)a);                                                              \
        return CALL(name);                                                                         \
    }
ENTRIES(WRAP_ALLOCATION, WRAP_STORE, WRAP_MOVE, WRAP_RELEASE)

#define DESCRIBE(function, ...)                                                                    \
    redirections[INDEX_OF_##function] =                                                            \
        (struct redirection){.name = #function, .wrapper = (uintptr_t)wrap_##function};

void allocator_redirect(uintptr_t its_malloc)
{
    struct module allocator, libc;
    if (!module_at(its_malloc, &allocator) ||
        !module_at((uintptr_t)gnu_get_libc_version(), &libc) || allocator.bias == libc.bias)
        return;
    ENTRIES(DESCRIBE, DESCRIBE, DESCRIBE, DESCRIBE)
    redirect(&allocator, redirections, ENTRY_COUNT);
}
