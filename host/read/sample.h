/* What every reader yields, whatever the format. */
#ifndef BAREPERF_READ_SAMPLE_H
#define BAREPERF_READ_SAMPLE_H

#include "base/cursor.h"
#include "base/id_map.h"

enum arch {
    ARCH_UNKNOWN,
    ARCH_X86,
    ARCH_X86_64,
    ARCH_ARM, /* A and R profiles */
    ARCH_CORTEX_M,
    ARCH_AARCH64,
    ARCH_RISCV32,
    ARCH_RISCV64,
};

/* Whose addresses these are. Firmware has one address space, which is the kernel's. */
enum cpu_mode {
    MODE_KERNEL,
    MODE_USER,
    MODE_FOREIGN, /* a guest or a hypervisor, whose maps are not known */
};

/*
 * A chain lists code addresses from the leaf outwards, with no Thumb bit. As in perf.data, a marker
 * sets the mode of what follows; before any, the sample's mode holds. The first address, and the
 * first after each marker, is a PC. The rest are return addresses. So an unwinder repeats the
 * marker after a signal or exception frame. A last CHAIN_USER, with nothing after it, says that
 * the stack is cut, and a last CHAIN_KERNEL after user frames that it is whole; perf passes over
 * both.
 */
#define CHAIN_KERNEL ((uint64_t)-128)
#define CHAIN_USER ((uint64_t)-512)
#define CHAIN_GIVEN ((uint64_t)-4000) /* what follows are indexes of recording.given_frames */
#define CHAIN_FIRST_MARKER ((uint64_t)-4095)

/* Frames past this are dropped, and the stack counts as cut. */
enum {
    MAX_CHAIN_LENGTH = 8192
};

enum stack_end {
    STACK_UNJUDGED, /* the function at the root decides */
    STACK_WHOLE,
    STACK_CUT,
};

/* Why the recorder says that it cut a stack. */
enum cut_cause {
    CUT_UNSAID, /* it did not cut it, though an unwinder may yet fail */
    CUT_UNEXPLAINED,
    CUT_BY_DEPTH,
    CUT_BY_SEARCH, /* it looked at no more of the stack's memory */
    CUT_BY_BOUNDS, /* the stack pointer was in no stack that it knew */
    CUT_BY_FRAME,  /* it met a frame that it could not leave */
    CUT_WITHOUT_TABLE,
    CUT_CAUSE_COUNT,
};

enum {
    REGISTER_COUNT = 33
};

/* By DWARF register number. */
struct registers {
    enum arch arch; /* a 32-bit process may run on a 64-bit kernel */
    enum cpu_mode mode;
    uint64_t pc;
    uint64_t known; /* bit n: value[n] was recorded */
    uint64_t value[REGISTER_COUNT];
};

/* A copy of stack memory, in the recording's byte order. */
struct stack_slice {
    uint64_t address;
    struct bytes bytes;
    const uint8_t *present; /* bit n % 8 of byte n / 8: word n was sent. NULL if all were. */
};

enum sample_field {
    HAS_IP = 1 << 0,
    HAS_TASK = 1 << 1,
    HAS_TIME = 1 << 2,
    HAS_CPU = 1 << 3,
    HAS_CHAIN = 1 << 4, /* or what an unwinder makes one from */
    HAS_ADDRESS = 1 << 5,
    HAS_SECTION = 1 << 6,
    HAS_WEIGHT = 1 << 7,
    HAS_DATA_SOURCE = 1 << 8,
    HAS_PHYSICAL_ADDRESS = 1 << 9,
    HAS_VALUE = 1 << 10,
    IN_INTERRUPT = 1 << 11, /* `tid` is the number of an interrupt, and no task's id */
};

enum task_kind {
    TASK_THREAD,
    TASK_IDLE,
    TASK_INTERRUPT,
    TASK_KIND_COUNT,
};

/* An absent pid, tid or cpu is NO_ID; other absent fields are 0. Pointers last for one call. */
struct sample {
    uint32_t event;  /* index in recording.events */
    uint32_t fields; /* enum sample_field */
    uint32_t pid, tid, cpu, section;
    uint64_t time; /* ns; for an EVENT_WAIT, when the wait ended */
    uint64_t period;
    uint64_t merged; /* how many more samples this one stands for; `period` is the sum of all */
    enum cpu_mode mode;
    uint64_t ip; /* with HAS_IP, it takes the place of the chain's first address in its mode */

    const uint64_t *chain;
    uint32_t chain_length;
    enum stack_end stack_end;
    enum cut_cause cut_cause;

    const struct registers *registers; /* or NULL */
    struct stack_slice stacks[2];      /* Cortex-M handlers have a stack apart from the task's */

    uint64_t value; /* what a software event carries, such as an allocation's size */
    uint64_t address, physical_address, data_source;
    uint64_t weight;          /* latency */
    struct bytes payload;     /* for recording_describe() */
    const uint64_t *branches; /* (from, to, flags) for each, newest first */
    uint32_t branch_count;
    uint64_t branch_hardware_index; /* UINT64_MAX if absent */
};

enum interval_kind {
    INTERVAL_RUN,     /* a task had a CPU, with whatever handlers interrupted it */
    INTERVAL_HANDLER, /* likewise an interrupt, whose number is the `tid` */
    INTERVAL_WAIT,    /* a task was blocked: see sample_wait() */
};

/* Something that lasted. One CPU's intervals come in the order in which they ended. */
struct interval {
    uint64_t start, end; /* ns */
    enum interval_kind kind;
    uint32_t pid, tid, cpu, section;
    uint32_t nesting; /* the handlers that were open around its end */
};

/* A wait has a stack, so it travels as the sample of an EVENT_WAIT. */
static inline struct interval sample_wait(const struct sample *sample)
{
    return (struct interval){
        .start = sample->time - MIN(sample->period, sample->time),
        .end = sample->time,
        .kind = INTERVAL_WAIT,
        .pid = sample->pid,
        .tid = sample->tid,
        .cpu = sample->cpu,
        .section = sample->section,
    };
}

/* One end of a run, from a format whose switches can be paired only after they are sorted. */
struct task_switch {
    uint64_t time;
    uint32_t pid, tid, cpu, section;
    bool is_out;
};

struct moment;

struct heap_change;
struct stack_use;

/* Embed this in a struct of your own. All callbacks but `sample` may be NULL. */
struct sink {
    void (*sample)(struct sink *sink, const struct sample *sample);
    void (*interval)(struct sink *sink, const struct interval *interval);
    void (*task_switch)(struct sink *sink, const struct task_switch *change);
    /* The timeline in full: see moment.h. Its runs and handlers go to the two above as well. */
    void (*moment)(struct sink *sink, const struct moment *moment);
    /*
     * Where the program stopped. It is no event's, and has its stack even with `ignores_stacks`.
     * `interrupted_tid` is the task beneath a handler, or NO_ID.
     */
    void (*fault)(struct sink *sink, const struct sample *sample, uint32_t interrupted_tid);
    bool ignores_samples; /* so a reader need not yield any */
    void (*stack_use)(struct sink *sink, const struct stack_use *use); /* see stack_use.h */
    bool ignores_stacks;  /* so a reader need not decode chains, registers or stack memory */
    bool ignores_inlines; /* so a reader leaves out the inlined frames that a text gives */
    uint64_t unreadable;  /* the reader counts here the samples that it could not decode */

    /* The ledger's own: readers call heap_yield(), and other sinks get samples. */
    void (*heap_change)(struct sink *sink, const struct heap_change *change);
    uint64_t next_heap_change;
};

#endif
