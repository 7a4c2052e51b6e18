/* The records that the kernel would have written, had it been asked before things started. */
#ifndef BAREPERF_RECORD_LINUX_SNAPSHOT_H
#define BAREPERF_RECORD_LINUX_SNAPSHOT_H

#include "symbol/elf_file.h"
#include "write/records.h"

/* The maps of the kernel and its modules, if this user may know their addresses. */
void snapshot_kernel(struct record_sink *sink);
/* A process's executable maps, or all of them. */
void snapshot_maps(uint32_t pid, uint64_t time, bool has_data, struct record_sink *sink);
/* The name of each of its threads. */
void snapshot_names(uint32_t pid, uint64_t time, struct record_sink *sink);
void snapshot_name(const struct record_origin *task, const char *name, bool is_exec,
                   struct record_sink *sink);

/* Where the kernel's code starts; 0 if this user may not know. */
uint64_t kernel_text_address(void);
/*
 * Opens the file behind a map through its process, which may live in a container or have had the
 * file deleted. NULL if there is no way to it, or it is no ELF file.
 */
struct elf_file *mapped_file_open(const struct mmap2_record *map);

#endif
