/*
 * Keeps, by build id, the files that a recording will need and that may not be there later: those
 * of containers, and programs that get rebuilt or deleted. System files are not
 * kept. Failing to keep a file is no error: it is then looked for where it was.
 */
#ifndef BAREPERF_SYMBOL_STORE_H
#define BAREPERF_SYMBOL_STORE_H

#include "base/memory.h"
#include "read/object.h"

struct keeper;

NEVER_NULL struct keeper *keeper_new(void);
/*
 * Call once for each new executable object, as soon as it is mapped. It only opens files, through
 * the root of `first_pid`. Returns the build id, which has size 0 if it is unknown.
 */
struct build_id keeper_add(struct keeper *keeper, const struct object *object);
/* Call when recording has ended. Stores what the store lacks, and frees the keeper. */
void keeper_finish(struct keeper *keeper);

/* Where a file would be kept, to free(); NULL if this user has no cache folder. */
char *store_path_of_build(const struct build_id *id);
char *store_path_of_jit_map(uint32_t pid);

#endif
