#include "base/late_library.h"

#include <dlfcn.h>
#include <string.h>

struct error *late_library_load(const char *file, const char *const *names, void *table)
{
    void *handle = dlopen(file, RTLD_NOW);
    if (!handle)
        return error_new("%s", dlerror());
    for (size_t i = 0; names[i]; i++) {
        void *function = dlsym(handle, names[i]);
        if (!function)
            return error_new("%s has no %s", file, names[i]);
        memcpy((char *)table + i * sizeof function, &function, sizeof function);
    }
    return NULL;
}
