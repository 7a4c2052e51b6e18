/* What every unit test includes. */
#ifndef BAREPERF_TESTS_UNIT_H
#define BAREPERF_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka.h needs the headers above. */
#include <cmocka.h>

#include "base/error.h"

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        struct error *unexpected_ = (call);                                                        \
        if (unexpected_)                                                                           \
            fail_msg("%s: %s", #call, unexpected_->message);                                       \
    } while (0)

/* A seeded generator, for property tests that repeat exactly. */
static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (*state >> 24) % limit;
}

#endif
