/* The two things that recording needs from an ELF file of this machine, without elfutils. */
#ifndef BAREPERF_RECORD_LINUX_ELF_PEEK_H
#define BAREPERF_RECORD_LINUX_ELF_PEEK_H

#include "base/cursor.h"
#include "write/records.h"

/* Each gives `map` the build id, in place of its device and inode, if there is one. */
void elf_notes_identify(struct bytes notes, struct mmap2_record *map);
void elf_file_identify(int file, struct mmap2_record *map);

/* offsets[i] gets where the function names[i] starts in the file, or 0 if it defines none. */
void elf_find_functions(int file, const char *const *names, size_t count, uint64_t *offsets);

#endif
