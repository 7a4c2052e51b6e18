#include "base/folders.h"

#include "base/memory.h"

#include <string.h>
#include <sys/stat.h>

void folders_make_parents(const char *path)
{
    char *parent = mem_string(path);
    for (char *slash = strchr(parent + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(parent, 0700);
        *slash = '/';
    }
    free(parent);
}
