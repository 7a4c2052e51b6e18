/* gzip and zstd, recognised by content. */
#ifndef BAREPERF_BASE_DECOMPRESS_H
#define BAREPERF_BASE_DECOMPRESS_H

#include "base/input.h"

/*
 * Whether `produced` bytes are believable for `consumed` compressed ones. Copies of idle stacks
 * shrink several thousandfold, so only what passes 256 MB is held to a ratio.
 */
struct error *decompress_check_limit(uint64_t consumed, uint64_t produced);

/*
 * Replaces a compressed input with its contents, and leaves any other alone. One that is cut or
 * damaged gives what comes before the fault, with a warning that begins with `name`.
 */
struct error *decompress_input(const char *name, struct bytes *input);

#endif
