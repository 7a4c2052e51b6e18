/* Follows a heap's changes in order of time, to learn what became of each block. */
#ifndef BAREPERF_READ_HEAP_REPLAY_H
#define BAREPERF_READ_HEAP_REPLAY_H

#include "read/heap/ledger.h"

enum block_fate {
    FATE_AT_PEAK = 1 << 0,
    FATE_LIVE = 1 << 1,
};

struct ledger_entry {
    uint64_t time, address, bytes;
    uint64_t number; /* its place in the file, among all changes */
    uint32_t heap, kind;
};

struct replay;

/* `fates` gets enum block_fate for each entry's number. `times` holds every entry's. */
NEVER_NULL struct replay *replay_begin(uint8_t *fates, struct time_span times,
                                       struct heap_summary *summary);
void replay_add(struct replay *replay, const struct ledger_entry *entry);
/* Completes the fates and the summary, and frees the replay. */
void replay_finish(struct replay *replay);

#endif
