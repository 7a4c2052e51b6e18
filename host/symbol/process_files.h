/* Reaches a file that has no name any more, or never had one, through a process that maps it. */
#ifndef BAREPERF_SYMBOL_PROCESS_FILES_H
#define BAREPERF_SYMBOL_PROCESS_FILES_H

#include "symbol/elf_file.h"

/* What Linux adds to the path of such a file. */
#define DELETED_MARK " (deleted)"

/* The entry of /proc/PID/map_files for the file, which only root may open; to free(), or NULL. */
char *process_map_link(uint32_t pid, const char *path);
/* Likewise an entry of /proc/PID/fd, which is there only while the process holds the file open. */
char *process_descriptor_link(uint32_t pid, const char *path);
/* The loaded parts of the file, which hold its call-frame information but no symbols; or NULL. */
struct elf_file *process_loaded_image(uint32_t pid, const char *path);
/* Whether the process has a copy of the file's code from `linked` on at `address`. */
bool process_holds_code(uint32_t pid, uint64_t address, const struct elf_file *file,
                        uint64_t linked);

#endif
