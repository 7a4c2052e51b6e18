#include "profile/heap.h"

#include "base/notice.h"
#include "profile/sources.h"

#include <fnmatch.h>
#include <inttypes.h>

enum {
    /* Inlined helpers may lie between an allocator's entry and the place that was recorded. */
    MOST_ALLOCATOR_FRAMES = 16
};

static bool is_allocator(const char *function)
{
    static const char *const patterns[] = {
        /* C++, with its names demangled or not */
        "operator new*",
        "_Zn[wa][mj]*",
        /* Rust */
        "__rust_*alloc*",
        "__rdl_*alloc*",
        "__rustc::__r*alloc*",
        "alloc::alloc::*",
        /* the C library */
        "malloc",
        "calloc",
        "realloc",
        "reallocarray",
        "__*libc_reallocarray",
        /* firmware, where a compiler may have added a suffix such as .part.0 */
        "bareperf_hook_heap_*",
        "pvPort[MC]alloc*",
        "LOS_MemAlloc*",
        "LOS_MemRealloc*",
        "__wrap__*alloc_r",
        "__wrap__memalign_r",
        "memalign",
        "posix_memalign",
        "aligned_alloc",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (fnmatch(patterns[i], function, 0) == 0)
            return true;
    }
    return false;
}

uint32_t heap_callers_stack(const struct profile *profile, const struct frame *frames,
                            uint32_t stack)
{
    uint32_t caller = stack;
    for (int depth = 0; depth < MOST_ALLOCATOR_FRAMES; depth++) {
        struct stack top = profile->stacks.items[stack];
        const struct frame *frame = &frames[top.frame];
        if (top.parent == NO_ID)
            break;
        if (is_allocator(frame->name))
            caller = top.parent;
        else if (!frame->is_inlined)
            break;
        stack = top.parent;
    }
    return caller;
}

const struct heap_summary *heap_sizes_of(const struct profile *profile)
{
    const struct heap_summary *heap =
        profile->sources->count == 1 ? recording_heap(profile->sources->items->recording) : NULL;
    return heap && heap->sizes.count ? heap : NULL;
}

void heap_warn(const struct recording *recording)
{
    const struct heap_summary *heap = recording_heap(recording);
    if (!heap || !heap->loss_count)
        return;
    notice_warning("%s lacks some allocations or releases, so peak-bytes and live-bytes are "
                   "uncertain",
                   recording->name);
    if (heap->doubtful_blocks)
        notice_warning("live-bytes leaves out %" PRIu64 " bytes in %" PRIu64 " blocks from before "
                       "the last loss, since their release may be what was lost",
                       heap->doubtful_bytes, heap->doubtful_blocks);
}
