/* Finds the function that handles each of a recording's interrupts. */
#ifndef BAREPERF_PROFILE_HANDLERS_H
#define BAREPERF_PROFILE_HANDLERS_H

#include "profile/sources.h"

struct handlers;

/* It does no work until it is asked for a name. */
NEVER_NULL struct handlers *handlers_new(const struct source *source);
void handlers_free(struct handlers *handlers);

/*
 * NULL unless the handler is sure, and serves this interrupt alone. The answer depends on the
 * recording and its ELF file only, so that every view of them gives one name.
 */
const char *handlers_name(struct handlers *handlers, uint32_t interrupt);

#endif
