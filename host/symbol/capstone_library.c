#include "symbol/capstone_library.h"

struct error *capstone_library_load(struct capstone_library *library)
{
    /* The version must be that of the headers, whose structures change with it. */
    char *file = mem_format("libcapstone.so.%d", CS_API_MAJOR);
    struct error *error = LATE_LIBRARY_LOAD(file, CAPSTONE_FUNCTIONS, library);
    free(file);
    return error_within(error, "decoding ARM instructions needs Capstone");
}
