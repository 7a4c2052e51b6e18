/* Reading /proc and /sys. Each path is a printf format. */
#ifndef BAREPERF_RECORD_LINUX_KERNEL_FILES_H
#define BAREPERF_RECORD_LINUX_KERNEL_FILES_H

#include "base/arena.h"
#include "base/vec.h"

/* The text without its last newline, to free(); NULL and errno on failure. */
PRINTF_LIKE(1, 2) char *kernel_text(const char *path, ...);
/* The number that the file starts with, or `otherwise`. */
PRINTF_LIKE(2, 3) int64_t kernel_number(int64_t otherwise, const char *path, ...);
/* Appends the ids of a file that reads like "0-3,8". */
PRINTF_LIKE(2, 3) void kernel_id_ranges(id_list *ids, const char *path, ...);
/* Appends the entries of a folder whose names are numbers. */
PRINTF_LIKE(2, 3) void kernel_numbered_entries(id_list *ids, const char *path, ...);
/* Appends a folder's entries, sorted. Their names live in `texts`. */
PRINTF_LIKE(3, 4) void kernel_entries(text_list *names, struct arena *texts, const char *path, ...);

/* In "Key:  value" lines, where the value starts; NULL if the key or the text is absent. */
const char *kernel_field(const char *text, const char *key);
/* A number in /proc/TID/status, or `otherwise`. */
int64_t task_status_number(uint32_t tid, const char *key, int64_t otherwise);

struct task_stat {
    char name[64];
    char state;      /* 'R' runs or could, 'S' and 'D' wait, 'Z' has ended */
    uint32_t parent; /* its process's */
    uint32_t cpu;
    int32_t priority; /* the kernel's own number, in which lower runs first */
    uint64_t mapped_bytes;
};

bool task_read_stat(uint32_t tid, struct task_stat *stat);

static inline bool task_is_waiting(const struct task_stat *stat)
{
    return stat->state == 'S' || stat->state == 'D';
}

static inline bool task_has_exited(const struct task_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

bool ids_hold(const id_list *ids, uint32_t id);

#endif
