/* Whether an ELF file is the firmware that a target holds. */
#ifndef BAREPERF_RECORD_HALT_IMAGE_CHECK_H
#define BAREPERF_RECORD_HALT_IMAGE_CHECK_H

#include "record/board/target_memory.h"
#include "symbol/elf_file.h"

/*
 * Compares the build id, if the target holds one, the functions and the constants. Over a slow link
 * that is a few seconds' worth of pieces from all over the image, and a note then says how much it
 * was.
 */
struct error *image_check(const struct elf_file *file, struct target_memory *memory);

#endif
