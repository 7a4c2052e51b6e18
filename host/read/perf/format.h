/* What perf.data adds to the kernel's <linux/perf_event.h>. */
#ifndef BAREPERF_READ_PERF_FORMAT_H
#define BAREPERF_READ_PERF_FORMAT_H

#include "base/cursor.h"

#include <linux/perf_event.h>

#define PERF_FILE_MAGIC 0x32454c4946524550U /* "PERFILE2", in the writer's byte order */
#define PERF_OLD_MAGIC "PERFFILE"           /* before perf 3.4, in either order */
#define PERF_KERNEL_NAME "[kernel.kallsyms]"

enum {
    PERF_PIPE_HEADER_SIZE = 16,
    PERF_FEATURE_BITS = 256,
    PERF_BUILD_ID_FIELD_SIZE = 24,     /* 20 bytes, then the id's size */
    PERF_MISC_BUILD_ID_SIZE = 1 << 15, /* that size is valid */
};

struct perf_section {
    uint64_t offset, size;
};

struct perf_file_header {
    uint64_t magic, size;
    uint64_t attr_size; /* of an attribute and the section of ids after it */
    struct perf_section attrs, data, event_types;
    uint64_t features[PERF_FEATURE_BITS / 64]; /* a section for each set bit follows the data */
};

/* Records that the tool writes, not the kernel. */
enum perf_tool_record {
    PERF_TOOL_ATTR = 64,
    PERF_TOOL_EVENT_TYPE = 65,
    PERF_TOOL_TRACING_DATA = 66,
    PERF_TOOL_BUILD_ID = 67,
    PERF_TOOL_FINISHED_ROUND = 68,
    PERF_TOOL_AUXTRACE_INFO = 70,
    PERF_TOOL_AUXTRACE = 71,
    PERF_TOOL_EVENT_UPDATE = 78,
    PERF_TOOL_TIME_CONV = 79,
    PERF_TOOL_FEATURE = 80,
    PERF_TOOL_COMPRESSED = 81,
    PERF_TOOL_COMPRESSED2 = 83,
    /* No record, but the header of another pipe-form file, joined to the last. */
    PERF_TOOL_RESTART = 0xffff,
};

/* Kinds of PERF_TOOL_EVENT_UPDATE. All but the first are ours, and perf passes over them. */
enum perf_update {
    PERF_UPDATE_NAME = 2,
    PERF_UPDATE_SECTION = 0x62700001,   /* the section of the samples that follow, as 64 bits */
    PERF_UPDATE_MEANT_PID = 0x62700002, /* likewise recording.meant_pid */
    PERF_UPDATE_TIMELINE = 0x62700010,  /* see timeline_format.h */
    PERF_UPDATE_TIMELINE_LACKS = 0x62700011, /* a sentence on what could not be recorded */
    PERF_UPDATE_LOST_SPANS = 0x62700012,     /* how many begins and ends, as 64 bits */
};

enum perf_feature {
    PERF_FEATURE_TRACING_DATA = 1,
    PERF_FEATURE_BUILD_ID = 2,
    PERF_FEATURE_HOSTNAME = 3,
    PERF_FEATURE_OSRELEASE = 4,
    PERF_FEATURE_VERSION = 5,
    PERF_FEATURE_ARCH = 6,
    PERF_FEATURE_NRCPUS = 7,
    PERF_FEATURE_CPUDESC = 8,
    PERF_FEATURE_CPUID = 9,
    PERF_FEATURE_CMDLINE = 11,
    PERF_FEATURE_EVENT_DESC = 12,
    PERF_FEATURE_NUMA_TOPOLOGY = 14,
    PERF_FEATURE_CACHE = 20,
    PERF_FEATURE_MEM_TOPOLOGY = 22,
    PERF_FEATURE_DIR_FORMAT = 24,
    PERF_FEATURE_COMPRESSED = 27,
};

struct perf_record {
    uint32_t type;
    uint16_t misc;
    struct cursor body; /* what follows the header */
};

/* The record at the cursor. False if it is not whole; the cursor is then of no further use. */
static inline bool perf_record_next(struct cursor *cursor, struct perf_record *record)
{
    record->type = cursor_u32(cursor);
    record->misc = cursor_u16(cursor);
    size_t size = cursor_u16(cursor);
    if (record->type == (uint32_t)PERF_FILE_MAGIC || record->type == PERF_FILE_MAGIC >> 32) {
        record->type = PERF_TOOL_RESTART;
        size = PERF_PIPE_HEADER_SIZE;
    }
    record->body = cursor_part(cursor, size - sizeof(struct perf_event_header));
    return !cursor->overran;
}

/*
 * Each header's place depends on the last, so the processor cannot look ahead by itself. Small
 * records touch every line; large ones hold stack copies, and are mostly all of one size.
 * Unless it is inlined, GCC finds that this function does nothing, and drops the calls.
 */
static inline __attribute__((always_inline)) void
perf_prefetch_after(const struct cursor *cursor, const struct perf_record *record)
{
    enum {
        LINE = 64,
        DISTANCE = 4096,
        RECORDS_AHEAD = 4
    };
    uintptr_t next = (uintptr_t)cursor->data + cursor->offset;
    size_t size = sizeof(struct perf_event_header) + record->body.size;
    if (size >= DISTANCE) {
        __builtin_prefetch((const void *)(next + RECORDS_AHEAD * size));
        return;
    }
    for (size_t done = 0; done < size; done += LINE)
        __builtin_prefetch((const void *)(next + DISTANCE - done));
}

#endif
