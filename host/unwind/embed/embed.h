/* `bareperf embed`: makes an image's unwind table, and writes it into the room that it has. */
#ifndef BAREPERF_UNWIND_EMBED_EMBED_H
#define BAREPERF_UNWIND_EMBED_EMBED_H

#include "base/out.h"
#include "unwind/embed/main_stack.h"

/*
 * Takes over `file`, and gives its new contents in `image` and a few lines for the user in
 * `summary`. Both collect in memory. `stack` is all zeros unless the user gave it.
 */
struct error *embed_in_memory(struct elf_file *file, struct main_stack stack, struct out *image,
                              struct out *summary);

/* The file is replaced whole, or stays as it is. */
struct error *embed_in_file(const char *path, struct main_stack stack, struct out *summary);

#endif
