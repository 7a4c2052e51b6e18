/*
 * jemalloc, tcmalloc and mimalloc have entries that go around malloc(): their own operator new, and
 * functions such as sdallocx(). This library must not export those names, since programs look for
 * them to learn which allocator they have. So it redirects them, and only where they exist.
 */
#ifndef BAREPERF_RECORD_HEAP_PRELOAD_ALLOCATORS_H
#define BAREPERF_RECORD_HEAP_PRELOAD_ALLOCATORS_H

#include <stdint.h>

/* For the library that has this malloc(). It does nothing if that is the C library. */
void allocator_redirect(uintptr_t its_malloc);

#endif
