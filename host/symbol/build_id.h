/* GNU build ids, which tell one build of a program from another. */
#ifndef BAREPERF_SYMBOL_BUILD_ID_H
#define BAREPERF_SYMBOL_BUILD_ID_H

#include "base/cursor.h"
#include "read/object.h"

struct build_id_text {
    char hex[2 * sizeof(struct build_id)];
};

/* A long id is cut. */
struct build_id build_id_from(struct bytes bytes);
/* Searches a series of ELF notes. The size is 0 if there is none. */
struct build_id build_id_in_notes(struct cursor notes);
/*
 * Allows for perf, which pads a short id and cuts a long one to 20 bytes. False if one is unknown.
 */
bool build_id_matches(const struct build_id *recorded, const struct build_id *actual);
/* "none" if unknown. */
struct build_id_text build_id_text(const struct build_id *id);

#endif
