/* Empties the library's buffer through a debugger, whether or not that halts the target. */
#ifndef BAREPERF_RECORD_BOARD_RING_READER_H
#define BAREPERF_RECORD_BOARD_RING_READER_H

#include "read/stream/rings.h"
#include "record/board/halt_delays.h"
#include "record/board/link.h"
#include "record/board/target_memory.h"

struct ring_progress {
    bool has_begun;
    uint32_t tail;     /* as we left it */
    uint32_t sequence; /* of the first chunk that has not been taken */
    unsigned doubts;   /* visits in a row at which the open chunk made no sense */
    struct halt_delays delays;
};

struct ring_reader {
    uint64_t pause_ms;  /* until the next visit is due */
    bool saw_stop;      /* a measurement has left records, and has ended */
    const char *advice; /* why nothing has come, if the firmware is measuring; else NULL */
    bool is_cortex_m;   /* by its ELF file */
    /* A measurement is running, and no chunk so far, closed or open, has held its metadata. */
    bool awaits_description;

    const char *name;
    uint64_t address;    /* of the buffer; 0 while it is not known */
    uint64_t pointer;    /* where the firmware keeps that address */
    size_t pointer_size; /* 0 if the address was given */
    struct rings rings;
    struct ring_progress progress[RINGS_MAX_CPUS];
    uint64_t first_visit_ms;
    bool has_found_buffer, has_seen_records, has_seen_description;
    bool has_warned_of_absence, has_warned_of_reader, has_warned_of_staleness, has_told_of_cache;
};

/* Whether the options lead to a buffer. An ELF file that cannot be opened leads to none. */
bool ring_reader_is_possible(const struct link_options *options);
/* Finds the buffer by --buffer, or else by --elf. After a failure there is nothing to free. */
struct error *ring_reader_begin(struct ring_reader *reader, const char *name,
                                const struct link_options *options);
/* Appends the closed chunks that are new. The last visit also takes the open ones. */
struct error *ring_reader_visit(struct ring_reader *reader, struct target_memory *memory,
                                bool is_last, struct out *received);
/* For a core whose data cache is on, behind a debugger that may read past it. Says so once. */
void ring_reader_tell_of_cache(struct ring_reader *reader);
void ring_reader_free(struct ring_reader *reader);

#endif
