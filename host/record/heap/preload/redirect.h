/* Leads other modules' calls of a library's functions to wrappers, by changing the loader's tables.
 */
#ifndef BAREPERF_RECORD_HEAP_PRELOAD_REDIRECT_H
#define BAREPERF_RECORD_HEAP_PRELOAD_REDIRECT_H

#include "record/heap/preload/module.h"

struct redirection {
    const char *name;
    uintptr_t wrapper;
    uintptr_t original; /* stays 0 if the library has no such function */
};

/*
 * It covers modules that are loaded later, too. The library's calls of itself go to the originals,
 * and past this library's own exports, so that nothing is counted twice.
 */
void redirect(const struct module *library, struct redirection *redirections, size_t count);

#endif
