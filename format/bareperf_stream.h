/* The constants of the stream. docs/stream-format.md is the specification. */
#ifndef BAREPERF_STREAM_H
#define BAREPERF_STREAM_H

#include <stdint.h>

/* ---- Chunks ---- */

#define BAREPERF_STREAM_VERSION 1U
#define BAREPERF_STREAM_LANES_VERSION 2U /* the same, but a context may have lanes */
#define BAREPERF_CHUNK_MARKER 0x5042F5U  /* the bytes F5 'B' 'P', which the version follows */
#define BAREPERF_CHUNK_MAX 1024U         /* with header and CRC */
#define BAREPERF_CHUNK_CRC_SIZE 4U
#define BAREPERF_METADATA_INTERVAL 16U /* chunks */

/* Little-endian. Counters are per core, run from boot, and wrap. */
struct bareperf_chunk_header {
    uint32_t marker_and_version;
    uint16_t length; /* of header and records */
    uint8_t cpu;
    uint8_t flags;
    uint32_t sequence;
    uint32_t stored;     /* samples in all earlier chunks */
    uint32_t lost;       /* samples dropped before this chunk was closed */
    uint32_t lost_other; /* timeline and count records dropped, likewise */
};

#define BAREPERF_CHUNK_STOPPED 0x1U    /* closed while no measurement was running */
#define BAREPERF_CHUNK_OVERWRITES 0x2U /* the target overwrites chunks that nobody has read */
#define BAREPERF_CHUNK_HALTED 0x4U     /* from a host: timers ran on while it halted the target */

/* ---- Records ---- */

enum bareperf_stream_tag {
    /* No operand. */
    BAREPERF_TAG_PAD = 0x00,
    BAREPERF_TAG_LINK = 0x01,
    BAREPERF_TAG_CUT = 0x02,
    BAREPERF_TAG_WHOLE = 0x03,
    BAREPERF_TAG_FAULT = 0x04,
    BAREPERF_TAG_NEW_LANE = 0x05,

    /* One varint. */
    BAREPERF_TAG_FIRST_VARINT = 0x08,
    BAREPERF_TAG_USE_EVENT = 0x08,
    BAREPERF_TAG_USE_TASK = 0x09,
    BAREPERF_TAG_USE_PROCESS = 0x0A,
    BAREPERF_TAG_USE_IRQ = 0x0B,
    BAREPERF_TAG_POP = 0x0C,
    BAREPERF_TAG_PUSH = 0x0D,
    BAREPERF_TAG_VALUE = 0x0E,
    BAREPERF_TAG_LATE = 0x0F,
    BAREPERF_TAG_FP = 0x10,
    BAREPERF_TAG_OUTER_SP = 0x11,
    BAREPERF_TAG_SWITCH = 0x12,
    BAREPERF_TAG_IRQ_ENTER = 0x13,
    BAREPERF_TAG_IRQ_EXIT = 0x14,
    BAREPERF_TAG_STOP = 0x15,
    BAREPERF_TAG_CUT_CAUSE = 0x16,
    BAREPERF_TAG_SUBJECT = 0x17,
    /* A delay and a subject; or in a _SAME, a delay alone. */
    BAREPERF_TAG_RUN = 0x18,
    BAREPERF_TAG_READY = 0x19,
    BAREPERF_TAG_ENTER = 0x1A,
    BAREPERF_TAG_ENTER_SAME = 0x1B,
    BAREPERF_TAG_LEAVE = 0x1C,
    BAREPERF_TAG_LEAVE_SAME = 0x1D,
    BAREPERF_TAG_BEGIN = 0x1E,
    BAREPERF_TAG_BEGIN_SAME = 0x1F,
    BAREPERF_TAG_END = 0x20,
    BAREPERF_TAG_END_SAME = 0x21,
    BAREPERF_TAG_TASK_END = 0x22,

    /* A length byte and a body. */
    BAREPERF_TAG_FIRST_SIZED = 0x28,
    BAREPERF_TAG_CONTEXT = 0x28,
    BAREPERF_TAG_TARGET = 0x29,
    BAREPERF_TAG_EVENT = 0x2A,
    BAREPERF_TAG_TASK_NAME = 0x2B,
    BAREPERF_TAG_MAPPING = 0x2C,
    BAREPERF_TAG_COUNT = 0x2D,
    BAREPERF_TAG_TASK_COUNT = 0x2E,
    BAREPERF_TAG_LIMITS = 0x2F,
    BAREPERF_TAG_COST = 0x30,
    BAREPERF_TAG_TIMELINE = 0x31,
    BAREPERF_TAG_SPAN_NAME = 0x32,
    BAREPERF_TAG_OBJECT_NAME = 0x33,
    BAREPERF_TAG_PROFILER = 0x34,
    /* These start with a delay. */
    BAREPERF_TAG_BLOCK = 0x35,
    BAREPERF_TAG_HOLDER = 0x36,
    BAREPERF_TAG_PRIORITY = 0x37,
    BAREPERF_TAG_OVERRUN = 0x38,
    BAREPERF_TAG_OBSERVER = 0x3E,

    /* Likewise, about memory. */
    BAREPERF_TAG_ALLOCATION = 0x3A,
    BAREPERF_TAG_RELEASE = 0x3B,
    BAREPERF_TAG_STACK_USE = 0x3C,
    BAREPERF_TAG_STACK_MARK = 0x3D,

    /* A sample: BAREPERF_TAG_SAMPLE + 16 * pop + push, or with lanes + 48 * lane + 8 * pop + push.
     */
    BAREPERF_TAG_SAMPLE = 0x40,
};

#define BAREPERF_SAMPLE_MAX_POP 11U
#define BAREPERF_SAMPLE_MAX_PUSH 15U
#define BAREPERF_STREAM_LANES 4U
#define BAREPERF_LANE_MAX_POP 5U
#define BAREPERF_LANE_MAX_PUSH 7U
#define BAREPERF_LANE_TAGS ((BAREPERF_LANE_MAX_POP + 1) * (BAREPERF_LANE_MAX_PUSH + 1))
#define BAREPERF_STREAM_MAX_ENTRIES 256U /* in one stack */
#define BAREPERF_STREAM_MAX_CACHE_BITS 7U
#define BAREPERF_STREAM_SPAN_SLOTS 16U
#define BAREPERF_SUBJECT_BITS 7U /* below the delay, in an operand */

/* The index of an event that has no EVENT record: its samples are the stacks of BLOCK records. */
#define BAREPERF_STREAM_EVENT_BLOCK 8U

/* CONTEXT's flags. */
#define BAREPERF_CONTEXT_START 0x1U    /* the section starts here, at this time */
#define BAREPERF_CONTEXT_SLICES 0x2U   /* stacks are slices, not chains */
#define BAREPERF_CONTEXT_WIDE 0x4U     /* words have 64 bits, not 32 */
#define BAREPERF_CONTEXT_TIMELINE 0x8U /* SWITCH, IRQ_ENTER and IRQ_EXIT are recorded */
#define BAREPERF_CONTEXT_TABLE 0x10U   /* chains come from the unwind table */
#define BAREPERF_CONTEXT_LANES                                                                     \
    0x20U /* a chain is told by how it differs from its own task's last */
#define BAREPERF_CONTEXT_MARKS 0x40U /* a timeline is recorded, in records that follow TIMELINE */

/* In a chain from the table: the entry outside this one was interrupted, and made no call. */
#define BAREPERF_CHAIN_INTERRUPTED 0U

/* Why a stack lacks its outer end. The operand of CUT_CAUSE. */
enum bareperf_cut {
    BAREPERF_NOT_CUT,
    BAREPERF_CUT_BY_DEPTH,     /* a sample holds no more callers or words */
    BAREPERF_CUT_BY_SEARCH,    /* a slice is taken from no more of the stack */
    BAREPERF_CUT_BY_BOUNDS,    /* the stack pointer is in no stack that the port knows */
    BAREPERF_CUT_BY_FRAME,     /* the walk met a frame that it could not leave */
    BAREPERF_CUT_NOT_EMBEDDED, /* the room for the unwind table is empty */
};

/* CONTEXT's fields: the bits of enum PerfSampleType that change what a reader sees. */
#define BAREPERF_FIELD_TASK 0x02U
#define BAREPERF_FIELD_TIME 0x10U
#define BAREPERF_FIELD_IP 0x20U
#define BAREPERF_FIELD_STACK 0x40U
#define BAREPERF_FIELD_PROCESS 0x80U

enum bareperf_stream_arch {
    BAREPERF_STREAM_ARCH_OTHER,
    BAREPERF_STREAM_ARCH_ARMV7A,
    BAREPERF_STREAM_ARCH_AARCH64,
    BAREPERF_STREAM_ARCH_CORTEX_M,
    BAREPERF_STREAM_ARCH_RISCV32,
    BAREPERF_STREAM_ARCH_RISCV64,
};

/* EVENT's flags. */
#define BAREPERF_EVENT_SAMPLED 0x1U
#define BAREPERF_EVENT_DIVIDED 0x2U /* one count is 64 cycles */

/* TASK_NAME's flags. */
#define BAREPERF_TASK_IDLE 0x1U

/* How a host watched firmware that wrote no stream itself. OBSERVER's first field. */
enum bareperf_observer {
    BAREPERF_OBSERVER_NONE,
    BAREPERF_OBSERVER_HALTS,
    BAREPERF_OBSERVER_EMULATOR, /* by halts too */
    BAREPERF_OBSERVER_PCSR,
    BAREPERF_OBSERVER_SWO,
};

/* With an observer: the task of a core that sleeps, and interrupts whose numbers are unknown. */
#define BAREPERF_TASK_ASLEEP 0xFFFFFFFEU
#define BAREPERF_FIRST_UNNUMBERED_IRQ 0xFFFF0000U

/* The first byte of a slice entry that is spelled out: 0x80 + 32 * base + gap. */
enum bareperf_slice_base {
    BAREPERF_SLICE_BASE_CODE,
    BAREPERF_SLICE_BASE_PLACE,
    BAREPERF_SLICE_BASE_ZERO,
};
#define BAREPERF_SLICE_LONG_GAP 31U

/* The cache slot of a chain's address, after its shift; or of a slice entry's value + gap. */
static inline uint32_t bareperf_cache_slot(uint32_t key, uint32_t cache_bits)
{
    return (key * 0x9E3779B1U) >> (32U - cache_bits);
}

/* ---- Text framing ---- */

#define BAREPERF_LINE_PREFIX "#BP:"

/* ---- The buffer in the target's memory ---- */

#define BAREPERF_RINGS_SYMBOL "bareperf_rings" /* a pointer to struct bareperf_rings_header */
#define BAREPERF_RINGS_MAGIC_0 0x525042F5U     /* F5 'B' 'P' 'R' */
#define BAREPERF_RINGS_MAGIC_1 0x01474E49U     /* 'I' 'N' 'G', version 1 */

/* Followed by a bareperf_ring_state for each core, then by each core's slots. */
struct bareperf_rings_header {
    uint32_t magic[2];
    uint32_t generation; /* rises with each LOS_PerfInit */
    uint32_t cpus;
    uint32_t slots; /* for each core */
    uint32_t slot_size;
    uint32_t flags; /* as a chunk that was closed now would have */
};

/* Positions run from 0 to 2 * slots - 1. The slot is the position modulo slots. */
struct bareperf_ring_state {
    uint32_t head; /* the open chunk */
    uint32_t tail; /* the oldest unread chunk; equal to head if no closed one waits */
    uint32_t lost;
    uint32_t lost_other;
};

#define BAREPERF_TAIL_CLAIMED 0x80000000U /* the target's own reader is in that chunk */

#endif
