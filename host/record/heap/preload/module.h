/* The program and its libraries, as the loader has mapped them. */
#ifndef BAREPERF_RECORD_HEAP_PRELOAD_MODULE_H
#define BAREPERF_RECORD_HEAP_PRELOAD_MODULE_H

#include "record/heap/channel.h"

#include <link.h>

typedef ElfW(Phdr) program_header;

struct module {
    uintptr_t bias;   /* from addresses as linked to those in memory */
    const char *name; /* empty for the program */
    const program_header *segments;
    size_t segment_count;
};

/* Unlike dl_iterate_phdr(), it takes no lock that a fork could leave held. */
bool module_at(uintptr_t address, struct module *module);
/* The first of that type that holds the address, unless that is 0; or NULL. */
const program_header *module_segment(const struct module *module, uint32_t type, uintptr_t address);
/* Tells the recorder which file the segment's code is from. `code` is room for that. */
void module_announce(const struct module *module, const program_header *segment,
                     struct heap_code *code, uint32_t heap);

#endif
