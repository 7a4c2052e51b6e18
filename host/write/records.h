/*
 * perf_event records in the host's byte order. All of ours begin or end with the same fields,
 * whatever the event, so they can be read and made without knowing it.
 */
#ifndef BAREPERF_WRITE_RECORDS_H
#define BAREPERF_WRITE_RECORDS_H

#include "base/out.h"

#include <linux/perf_event.h>
#include <unistd.h>

#define COMMON_SAMPLE_FIELDS                                                                       \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

enum {
    MAX_RECORD_SIZE = UINT16_MAX & ~7
};

/* Embed this in a struct of your own. A record is aligned, and lasts for the call. */
struct record_sink {
    void (*take)(struct record_sink *sink, const struct perf_event_header *record);
    /* A hint of the address that one of the next samples has; or NULL. */
    void (*expect)(struct record_sink *sink, uint64_t ip);
};

struct sample_head {
    struct perf_event_header header;
    uint64_t id, ip;
    uint32_t pid, tid;
    uint64_t time;
};

/* The end of every other record of the kernel's. An `id` of 0 stands for the first event. */
struct record_origin {
    uint32_t pid, tid;
    uint64_t time;
    uint32_t cpu, reserved;
    uint64_t id;
};

struct mmap2_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct { /* with PERF_RECORD_MISC_MMAP_BUILD_ID */
            uint8_t build_id_size, reserved[3];
            uint8_t build_id[20];
        };
    };
    uint32_t protection, flags;
    char path[];
};

/* Of PERF_RECORD_EXIT too. */
struct fork_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
    uint64_t time;
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id, count;
};

static inline const struct record_origin *record_origin(const struct perf_event_header *record)
{
    return (const struct record_origin *)((const char *)record + record->size) - 1;
}

static inline bool record_is_switch(const struct perf_event_header *record)
{
    return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static inline uint64_t record_time(const struct perf_event_header *record)
{
    return record->type == PERF_RECORD_SAMPLE ? ((const struct sample_head *)record)->time
                                              : record_origin(record)->time;
}

static inline void out_u32(struct out *out, uint32_t value)
{
    out_bytes(out, &value, sizeof value);
}

static inline void out_u64(struct out *out, uint64_t value)
{
    out_bytes(out, &value, sizeof value);
}

/* Empties `record`, which collects in memory, and writes a header to it. */
void record_begin(struct out *record, uint32_t type, uint16_t misc);
/* Pads the record, adds `origin` unless that is NULL, and hands it over if it is not too long. */
void record_send(struct out *record, const struct record_origin *origin, struct record_sink *sink);

/*
 * An id that the kernel never gives, for the event at this index if it is never opened. Each
 * recorder has its own, since recordings may be joined.
 */
static inline uint64_t made_event_id(size_t event)
{
    return 1ULL << 62 | (uint64_t)getpid() << 32 | event;
}

/* A sample that the kernel did not write. Its event has these fields, and perhaps a chain. */
#define MADE_SAMPLE_FIELDS (COMMON_SAMPLE_FIELDS | PERF_SAMPLE_PERIOD)
struct made_sample {
    struct record_origin origin;
    uint64_t ip, period;
    bool has_chain; /* PERF_SAMPLE_CALLCHAIN */
    const uint64_t *chain;
    size_t chain_length;
};
void record_send_sample(struct out *record, const struct made_sample *sample,
                        struct record_sink *sink);

#endif
