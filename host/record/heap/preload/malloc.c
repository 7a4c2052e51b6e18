/*
 * The C library's allocation functions. Each passes its call to the next definition, so the program
 * keeps its allocator. libstdc++'s operator new and Rust's default allocator call these.
 */
#include "record/heap/preload/allocators.h"
#include "record/heap/preload/glibc.h"
#include "record/heap/preload/tracker.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>

static void free_before_lookup(void *block);

static struct {
    void *(*malloc)(size_t size);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    void (*free)(void *block);
    int (*posix_memalign)(void **block, size_t alignment, size_t size);
    void *(*aligned_alloc)(size_t alignment, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
    void *(*valloc)(size_t size);
    void *(*pvalloc)(size_t size);
} next = {.free = free_before_lookup};

#define LOOK_UP(name) (next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name))

/*
 * A thread's first allocation is never passed over, so only the slow paths need this. dlsym()
 * allocates nothing when it succeeds.
 */
static void look_up(void)
{
    if (next.valloc)
        return;
    LOOK_UP(malloc);
    LOOK_UP(calloc);
    LOOK_UP(realloc);
    LOOK_UP(free);
    LOOK_UP(posix_memalign);
    LOOK_UP(aligned_alloc);
    LOOK_UP(memalign);
    if (has_glibc())
        LOOK_UP(pvalloc);
    LOOK_UP(valloc);
}

static void free_before_lookup(void *block)
{
    if (!block)
        return;
    look_up();
    next.free(block);
}

/* The slow paths are kept apart, so that the fast ones save no registers. */
#define ALLOCATOR(name, parameters, arguments, size)                                               \
    static __attribute__((noinline)) void *tracked_##name parameters                               \
    {                                                                                              \
        look_up();                                                                                 \
        return track_allocation(next.name arguments, size);                                        \
    }                                                                                              \
    EXPORTED void *name parameters                                                                 \
    {                                                                                              \
        return is_passed_over(size) ? next.name arguments : tracked_##name arguments;              \
    }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
ALLOCATOR(malloc, (size_t size), (size), size)
ALLOCATOR(calloc, (size_t count, size_t size), (count, size), array_size(count, size))
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(valloc, (size_t size), (size), size)
ALLOCATOR(pvalloc, (size_t size), (size), size)

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (is_passed_over(size))
        return next.posix_memalign(block, alignment, size);
    look_up();
    int failure = next.posix_memalign(block, alignment, size);
    if (failure != EINVAL)
        track_allocation(failure ? NULL : *block, size);
    return failure;
}

static __attribute__((noinline)) void *tracked_realloc(void *old_block, size_t size, bool is_chosen)
{
    look_up();
    struct move move = track_move_begin(old_block);
    void *block = next.realloc(old_block, size);
    track_move_end(move, block || !size);
    return is_chosen ? track_allocation(block, size) : block;
}

EXPORTED void *realloc(void *block, size_t size)
{
    bool is_chosen = !is_passed_over(size);
    return is_chosen || is_marked(block) ? tracked_realloc(block, size, is_chosen)
                                         : next.realloc(block, size);
}

static __attribute__((noinline)) void tracked_free(void *block)
{
    track_release(block);
    next.free(block);
}

EXPORTED void free(void *block)
{
    if (__builtin_expect(is_marked(block), 0))
        tracked_free(block);
    else
        next.free(block);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/* libstdc++ keeps a reserve for exceptions, and offers this to leak checkers. */
extern __attribute__((weak)) void release_cxx_reserve(void) __asm__("_ZN9__gnu_cxx9__freeresEv");

static void keep_block(void *block)
{
    (void)block;
}

static void finish(int status, void *unused)
{
    (void)status;
    (void)unused;
    if (!tracker_has_own_heap())
        return;
    if (release_cxx_reserve) {
        /* It is no leak. Another thread may yet use it, so it is only said to go. */
        void (*real_free)(void *block) = next.free;
        next.free = keep_block;
        release_cxx_reserve();
        next.free = real_free;
    }
    track_exit();
}

static __attribute__((constructor)) void start(void)
{
    int old_errno = errno;
    look_up();
    if (tracker_start()) {
        allocator_redirect((uintptr_t)next.malloc);
        /* Registered before main() is, so it runs after every destructor. */
        on_exit(finish, NULL);
    }
    errno = old_errno;
}

/* A program built with AddressSanitizer would otherwise refuse to start behind this library. */
EXPORTED const char *sanitizer_options(void) __asm__("__asan_default_options");
const char *sanitizer_options(void)
{
    return "verify_asan_link_order=0";
}
