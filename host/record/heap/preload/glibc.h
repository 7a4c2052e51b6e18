/*
 * What only glibc has. A child that uses musl inherits the preloading, and would not start if one
 * of these were required. In such a program the library only passes calls on.
 */
#ifndef BAREPERF_RECORD_HEAP_PRELOAD_GLIBC_H
#define BAREPERF_RECORD_HEAP_PRELOAD_GLIBC_H

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#pragma weak _dl_find_object
#pragma weak gnu_get_libc_version
#pragma weak on_exit
#pragma weak pthread_mutex_clocklock

/* What pthread_atfork() calls, from code that the linker would copy into the library. */
extern __attribute__((weak)) int register_fork_handlers(void (*prepare)(void), void (*parent)(void),
                                                        void (*child)(void),
                                                        void *library) __asm__("__register_atfork");

static inline bool has_glibc(void)
{
    return gnu_get_libc_version != NULL;
}

#endif
