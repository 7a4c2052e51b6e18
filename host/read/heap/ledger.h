/*
 * The ledger turns any reader's allocations and releases into samples of four events:
 *
 *   alloc-bytes, alloc-calls  every allocation
 *   peak-bytes                those that were live when all heaps together first held the most
 *   live-bytes                those that were never released
 *
 * Each such sample has its allocation's time, task and stack. Failures make a fifth event.
 *
 * A reader sets recording.has_heap while it opens the file, and calls heap_yield() as it reads a
 * slice. recording_open() reads the slices to learn what became of each block, and from then on
 * heap_yield() makes samples.
 */
#ifndef BAREPERF_READ_HEAP_LEDGER_H
#define BAREPERF_READ_HEAP_LEDGER_H

#include "read/recording.h"

enum heap_change_kind {
    /* If a block is still live at its address, that block's release was missed. */
    HEAP_ALLOCATION,
    /* Of an address that is not live, it changes nothing. A realloc is this and an allocation. */
    HEAP_RELEASE,
    HEAP_FAILURE, /* an allocation that found no memory */
    /* Changes before this may be missing, so the peak and what is live become uncertain. */
    HEAP_LOSS,
    /* The process is gone. Its blocks were never released, but take no more room. */
    HEAP_END,
};

struct heap_change {
    enum heap_change_kind kind;
    uint32_t heap; /* the address space, numbered as the reader likes; 0 on firmware */
    uint64_t time; /* ns. Changes may come in any order; those of one time count as they come. */
    uint64_t address;
    uint64_t size; /* as asked for; unused by a release */
    /* The bytes for each sampling point, and what this stands for. With 0, only for itself. */
    uint64_t interval;
    uint64_t estimated_bytes, estimated_calls;
};

/*
 * `site` gives the task and stack of an allocation or a failure, and may be NULL for the rest. Its
 * event and period are ignored. A slice must yield the same changes whenever it is read, whatever
 * the sink ignores. In a live recording, which has no ledger, this does nothing.
 */
void heap_yield(const struct recording *recording, struct sink *sink,
                const struct heap_change *change, const struct sample *site);

struct heap_point {
    uint64_t time, bytes;
};

enum {
    HEAP_SIZE_PERIODS = 1024
};

/* Of all heaps together. No filter changes it. */
struct heap_summary {
    /*
     * The size, which holds from each point until the next. The time from the first change to the
     * last is cut into HEAP_SIZE_PERIODS, and each keeps its largest size and its last.
     */
    VEC(struct heap_point) sizes;
    struct heap_point peak;
    uint64_t loss_count, first_loss_time, last_loss_time;
    bool has_gap;              /* a loss after the start, unlike a recording that only began late */
    uint64_t unknown_releases; /* of blocks from before the recording, a loss or a fork */
    uint64_t missed_releases;  /* shown by a later allocation at the same address */
    /* Live blocks from before the last loss. They may have been released: live-bytes omits them. */
    uint64_t doubtful_blocks, doubtful_bytes;
    bool is_estimate;
};

/* NULL if the recording has no heap. */
const struct heap_summary *recording_heap(const struct recording *recording);

/* For recording.c. */
struct error *ledger_open(struct recording *recording);
void ledger_begin_slice(const struct ledger *ledger, size_t slice, struct sink *sink);
void ledger_free(struct ledger *ledger);

#endif
