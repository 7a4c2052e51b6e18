/* What this machine lets this user record. Each answer comes from trying. */
#ifndef BAREPERF_RECORD_RUN_CHECKUP_H
#define BAREPERF_RECORD_RUN_CHECKUP_H

#include "base/error.h"

struct check {
    const char *key;     /* for JSON */
    const char *ability; /* for people */
    /* A failure names what is in the way, and the smallest fix. */
    struct error *(*run)(void);
};

/* Ends with an item that has no key. */
extern const struct check checks[];

#endif
