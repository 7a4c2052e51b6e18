/*
 * Keeps, by build id or else by digest, the files that a recording will need and that may not be
 * there later: those of containers, and programs that get rebuilt or deleted. System files are not
 * kept. Failing to keep a file is no error: it is then looked for where it was.
 */
#ifndef BAREPERF_SYMBOL_STORE_H
#define BAREPERF_SYMBOL_STORE_H

#include "base/memory.h"
#include "read/object.h"

struct keeper;

NEVER_NULL struct keeper *keeper_new(void);
/* What tells a file's build from others. Both may be unknown. */
struct kept_file {
    struct build_id build_id;
    uint64_t digest;
};

/*
 * Call once for each new executable object, as soon as it is mapped. It only opens files, through
 * the root of `first_pid`.
 */
struct kept_file keeper_add(struct keeper *keeper, const struct object *object);
/* Call when recording has ended. Stores what the store lacks, and frees the keeper. */
void keeper_finish(struct keeper *keeper);

/* Where a file would be kept, to free(); NULL if this user has no cache folder. */
char *store_path_of_build(const struct build_id *id);
char *store_path_of_digest(uint64_t digest);
char *store_path_of_jit_map(uint32_t pid);

#endif
