/* Chooses among the ways to find a row. The unwinder and `bareperf embed` both go by this. */
#ifndef BAREPERF_UNWIND_ROW_FINDER_H
#define BAREPERF_UNWIND_ROW_FINDER_H

#include "unwind/function_traits.h"

/* Remembers the last function. All zeros is a new one. */
struct row_finder {
    const struct binary *binary;
    uint64_t function_start;
    struct function_traits traits;
};

enum rule_kind find_row(struct row_finder *finder, enum object_kind kind,
                        const struct code_site *site, struct row *row);

/* For a root: whether a reader will take it for one. This loads no symbols. */
bool site_is_usual_root(const struct code_site *site);
/* Whether a whole stack may end in the site's function. This loads the symbols. */
bool site_may_be_root(const struct code_site *site);

#endif
