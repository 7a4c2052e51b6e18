/*
 * A strict reader of the stream, written from docs/stream-format.md and sharing no code with the
 * library or the command. It runs on the host and in firmware.
 */
#ifndef TESTS_TARGET_DECODER_H
#define TESTS_TARGET_DECODER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DECODER_CPUS 4
#define DECODER_ENTRIES 256

/* One record, with the decoder's state after it. */
struct decoded {
    unsigned tag; /* 0x40 for any sample, and never that of a _SAME */
    unsigned cpu;
    uint32_t sequence;
    uint64_t flags, fields, run, section, time;
    uint64_t event, task, process, irq;
    bool cut, link, has_fp, fault;
    uint64_t cut_cause, value, late, fp, outer_sp, ip;
    unsigned depth; /* entries are outermost first */
    uint64_t places[DECODER_ENTRIES];
    uint64_t values[DECODER_ENTRIES];
    /* The timeline's. `text` has the name of a span that begins or ends. */
    uint64_t mark, subject;
    /* A sized record's fields. */
    uint64_t numbers[8];
    char text[256];
};

struct decoded_totals {
    unsigned chunks;
    unsigned samples;
    unsigned malformed;   /* chunks with a good CRC that break the specification */
    size_t skipped_bytes; /* in no good chunk */
    unsigned missing;     /* samples in chunks that never came */
    unsigned lost;        /* by each core's last chunk, like lost_other */
    unsigned lost_other;
    unsigned last_flags;
};

typedef void decoder_visit(const struct decoded *record, void *context);

struct decoded_totals decode_stream(const uint8_t *bytes, size_t size, decoder_visit *visit,
                                    void *context);

uint32_t decoder_crc(const uint8_t *bytes, size_t size);

#endif
