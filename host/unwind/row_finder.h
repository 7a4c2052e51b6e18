/* Chooses among the ways to find a row. The unwinder and `bareperf embed` both go by this. */
#ifndef BAREPERF_UNWIND_ROW_FINDER_H
#define BAREPERF_UNWIND_ROW_FINDER_H

#include "unwind/function_traits.h"

enum rule_kind {
    RULE_STEP,
    RULE_GUESS,     /* a step by the frame pointer, with nothing to show that there is one */
    RULE_ROOT,      /* the stack ends here */
    RULE_STUCK,     /* this is code, but nothing says how to leave it */
    RULE_NO_RETURN, /* the row has only a CFA, since the function drops its return address */
    RULE_NOT_CODE,  /* so the address is wrong */
    RULE_PLANTED,   /* no call leads here: a scheduler put it under a new task */
};

/* Remembers the last function. All zeros is a new one. */
struct row_finder {
    const struct binary *binary;
    uint64_t function_start;
    struct function_traits traits;
};

enum rule_kind find_row(struct row_finder *finder, enum object_kind kind,
                        const struct code_site *site, struct row *row);

/* Whether a whole stack may end in the site's function. This loads the symbols. */
bool site_may_be_root(const struct code_site *site);

#endif
