/*
 * Gives an unwinder the words of a halted core's stack. A round trip costs more than many bytes, so
 * it learns where each stack's callers end, and then fetches just that much at once.
 */
#ifndef BAREPERF_RECORD_HALT_STACK_READER_H
#define BAREPERF_RECORD_HALT_STACK_READER_H

#include "record/board/gdb_client.h"
#include "symbol/elf_file.h"
#include "unwind/unwinder.h"

enum {
    MOST_STACKS = 4, /* of one sample: a handler may have one apart from the task's */
};

struct address_range {
    uint64_t start, end;
};

struct fetched_bytes {
    uint64_t address;
    size_t offset, size; /* in `bytes` */
};

/* Set `client` and `file`, and leave the rest zero. */
struct stack_reader {
    struct word_source source; /* first, so that its function can find the rest */
    struct gdb_client *client;
    const struct elf_file *file;
    VEC(struct address_range) known_stacks;

    /* Of the sample in hand. */
    uint64_t pointers[MOST_STACKS];
    uint64_t used_ends[MOST_STACKS];
    VEC(struct fetched_bytes) fetched;
    struct out bytes;
    struct error *error;
};

/* `task_sp` is 0 if there is no second stack. */
void stack_reader_begin(struct stack_reader *reader, uint64_t sp, uint64_t task_sp);
/* Returns the failure of the link, if there was one. */
struct error *stack_reader_end(struct stack_reader *reader);
void stack_reader_free(struct stack_reader *reader);

#endif
