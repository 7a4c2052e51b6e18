#include "symbol/capstone_library.h"

#include <dlfcn.h>

struct error *capstone_library_load(struct capstone_library *library)
{
    /* The version must be that of the headers, whose structures change with it. */
    char *file = mem_format("libcapstone.so.%d", CS_API_MAJOR);
    void *handle = dlopen(file, RTLD_NOW);
    free(file);
    bool is_whole = handle;
#define LOOK_UP(name) is_whole = is_whole && (library->name = dlsym(handle, #name));
    CAPSTONE_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
    return is_whole ? NULL : error_new("decoding ARM instructions needs Capstone: %s", dlerror());
}
