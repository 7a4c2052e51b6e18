/* Capstone, loaded on first use: linking it would cost every command 2 ms of relocations. */
#ifndef BAREPERF_SYMBOL_CAPSTONE_LIBRARY_H
#define BAREPERF_SYMBOL_CAPSTONE_LIBRARY_H

#include "base/late_library.h"

#include <capstone/capstone.h>

#define CAPSTONE_FUNCTIONS(each)                                                                   \
    each(cs_open) each(cs_close) each(cs_option) each(cs_malloc) each(cs_free) each(cs_disasm_iter)

struct capstone_library {
    CAPSTONE_FUNCTIONS(LATE_FUNCTION)
};

/* The functions stay valid until the process ends. Safe from many threads. */
struct error *capstone_library_load(struct capstone_library *library);

#endif
