/* While recording: what the latest clock samples leave unexplained. */
#ifndef BAREPERF_RECORD_C2C_SUSPECTS_H
#define BAREPERF_RECORD_C2C_SUSPECTS_H

#include "access/sighting.h"

struct seen_thread {
    uint32_t tid, pid;
    uint32_t ticks;
    bool lacks_thread_pointer;
};

/* An instruction that waits for memory, and then overwrites the address. */
struct blind_code {
    uint64_t address, tid;
    uint32_t stalls;
};

struct seen_line {
    uint64_t line;
    uint64_t address;
    uint32_t first_tid, stalls;
    bool has_writes;
};

/* All zeros is an empty one. */
struct suspects {
    TABLE(struct seen_thread) threads;
    TABLE(struct blind_code) blind_code;
    TABLE(struct seen_line) lines;
    struct id_map visits; /* their number, by a hash of line and thread */
};

void suspects_note(struct suspects *suspects, const struct sample *sample,
                   const struct sighting *sighting);
/* Leaves it empty. */
void suspects_free(struct suspects *suspects);

bool suspects_is_worth_breakpoint(struct suspects *suspects, const struct blind_code *code);
/* Whether a thread waits for the line, and another could be using it unseen. */
bool suspects_is_worth_watching(struct suspects *suspects, const struct seen_line *line);
/* Whether the thread could be the line's unseen user. */
bool suspects_may_use_unseen(struct suspects *suspects, const struct seen_line *line,
                             const struct seen_thread *thread);

#endif
