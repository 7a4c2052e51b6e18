/*
 * An opened recording of any format. Opening reads all but the samples. Those come in slices,
 * which the file alone decides, and which can be read at the same time and more than once.
 */
#ifndef BAREPERF_READ_RECORDING_H
#define BAREPERF_READ_RECORDING_H

#include "base/out.h"
#include "read/history.h"

enum event_unit {
    UNIT_EVENTS,
    UNIT_NANOSECONDS,
    UNIT_MICROSECONDS,
    UNIT_BYTES,
};

/* 0 for a unit that is not time. */
static inline unsigned event_unit_ns(enum event_unit unit)
{
    return unit == UNIT_MICROSECONDS ? 1000 : unit == UNIT_NANOSECONDS;
}

enum event_kind {
    EVENT_OCCURRENCE, /* or anything else that is none of the below */
    EVENT_CLOCK,      /* time on a CPU */
    EVENT_CYCLES,
    EVENT_WAIT,  /* time off a CPU: each sample is one wait, and its period is the wait's length */
    EVENT_BLOCK, /* each sample is where a task began to wait, with a period of 1 */
};

/* The processor's modes in which an event was sampled. */
enum event_modes {
    MODES_UNSAID,
    MODES_ALL,
    MODES_USER,
    MODES_KERNEL,
};

/* The events that the heap's ledger makes: see heap/ledger.h. */
enum heap_measure {
    HEAP_UNMEASURED, /* any other event */
    HEAP_ALLOCATED_BYTES,
    HEAP_CALLS,
    HEAP_PEAK_BYTES,
    HEAP_LIVE_BYTES,
    HEAP_FAILED_CALLS,
    HEAP_MEASURE_COUNT,
};

struct event {
    const char *name;
    enum event_kind kind;
    enum event_unit unit; /* of its periods */
    /* Its samples' values are amounts, in this unit, that it can weigh by. Else UNIT_EVENTS. */
    enum event_unit value_unit;
    bool is_auxiliary; /* carries only side records, so views leave it out while it is empty */
    enum event_modes modes;
    uint64_t period, frequency; /* whichever was asked for, if the recording says; else 0 */
    enum heap_measure heap_measure;
    bool is_estimate;  /* it was scaled up from some of the allocations */
    bool is_uncertain; /* records that it depends on were lost */
};

/* A result of counting. A `cpu` or `tid` of NO_ID means all of them. */
struct count {
    uint32_t event, section, cpu, tid;
    uint64_t value;
};

/* A frame that the recording itself places, and perhaps names: see CHAIN_GIVEN. */
struct given_frame {
    uint64_t offset;
    const char *function; /* NULL: look `offset` up in the object */
    uint64_t function_offset;
    const char *file; /* or NULL */
    uint32_t line;
    uint32_t object; /* or NO_ID */
    bool is_return_address;
    bool is_inlined;
    /* `function` only stands in for a name, which a file that the user gives may supply. */
    bool is_unnamed;
    bool is_loaded_address; /* then: `offset` is where the code ran, whatever its object's kind */
};

/* The symbols of one object, which the recorder kept in the recording. */
struct kept_listing {
    const char *path;
    struct out text;  /* lines of "START SIZE NAME", as in a perf map */
    bool is_kallsyms; /* or lines as in that file */
    /* A listed address and its offset, which is else that of the object's first mapping. */
    uint64_t first_address, first_offset;
    bool has_first_offset;
};

/* Physical addresses that belong to one NUMA node. `end` is excluded. */
struct memory_range {
    uint64_t start, end;
    uint32_t node;
};

/* Where a recording was made. Strings are NULL, and numbers 0, when unknown. */
struct machine {
    enum arch arch;
    bool is_big_endian;
    const char *host_name, *kernel_release, *cpu_model, *command_line;
    text_list command_words;
    uint32_t cpu_count;
    uint32_t cache_line_size;
    id_list node_ids;    /* NUMA nodes, empty ones too */
    id_list node_of_cpu; /* an index in node_ids for each CPU; NO_ID if it is offline */
    VEC(struct memory_range) memory_ranges; /* sorted */
};

enum stack_method {
    STACKS_UNDESCRIBED,
    STACKS_WALKED,      /* by a target, along frame pointers */
    STACKS_SHALLOW,     /* likewise, in a format that holds only `most_entries` */
    STACKS_SLICED,      /* a target picked words of the stack for an unwinder */
    STACKS_BY_TABLE,    /* by a target, from its unwind table */
    STACKS_BY_DEBUGGER, /* by our recorder, from the memory of a halted target */

    /* From here on, on Linux. */
    STACKS_BY_KERNEL,     /* along frame pointers */
    STACKS_COPIED,        /* each sample holds `searched_bytes` of the stack's memory */
    STACKS_OF_BRANCHES,   /* from the processor's record of calls */
    STACKS_UNWOUND,       /* by our recorder, from such a copy */
    STACKS_BY_SIMPLEPERF, /* by that recorder, in a way that the file does not say */
};

enum {
    MOST_COPIED_BYTES = 63 << 10
};

/* How stacks were taken, which decides what can mend a cut one. Numbers are 0 when unknown. */
struct stack_capture {
    enum stack_method method;
    uint32_t most_entries, most_entries_of_build;
    uint32_t searched_bytes;
    uint64_t code_start, code_size; /* what a slice takes for code */
    uint64_t samples_outside_code;
    bool lacks_table; /* the room for it was left empty */
};

/* What the recorder measured of its own work. All zeros if it measured nothing. */
struct sampling_cost {
    uint64_t elapsed_ns, spent_ns; /* summed over the cores */
    uint64_t longest_ns;
    /* If the time was spent halted by a debugger: how often, likewise summed. */
    uint64_t halts;
    bool is_emulated;
    bool is_too_fine; /* for its clock, so that the times above are left 0 */
};

/* What most of a recording's losses came from. */
enum loss_cause {
    LOSS_UNEXPLAINED,
    LOSS_BY_FULL_BUFFER, /* a target's, now and then */
    LOSS_BY_OVERLOAD,    /* a target made data faster than it sent it, over the whole recording */
    LOSS_BY_DAMAGE,      /* after the data left the target's buffer */
};

/* How the entries of one interrupt ended, in a timeline. */
struct interrupt_exits {
    uint32_t number;
    uint64_t seen, missed;
};

/* What the first name of a folded stack is. It may be changed until samples are read. */
enum first_names {
    FIRST_NAMES_NONE, /* another format */
    FIRST_NAMES_TASKS,
    FIRST_NAMES_FRAMES,
};

struct recording {
    const char *name;          /* the path, for messages */
    struct bytes input;        /* a reader may replace it with a converted copy */
    uint64_t inode, file_size; /* when it was opened; 0 for a pipe */
    /* Since 1970. Most formats have no calendar time, so there the file's last change is the end.
     */
    uint64_t calendar_start_ns, calendar_end_ns; /* each 0 if unknown */
    struct archive *archive;                     /* that it came in, or NULL */
    unsigned part_count; /* of files beside it that hold its samples: NAME.0, NAME.1... */
    struct machine machine;
    VEC(struct event) events;
    struct id_map event_by_name; /* for recording_add_event() */
    VEC(struct count) counts;
    VEC(struct given_frame) given_frames;
    VEC(struct kept_listing) listings;
    struct history history;   /* its `names` hold the strings above */
    uint64_t lost;            /* samples and other records that the recorder knew it dropped */
    bool has_unknown_losses;  /* the format or its damage hides some, so `lost` is a minimum */
    uint64_t overwritten;     /* samples that a flight recorder let go, on purpose */
    bool has_monotonic_times; /* they are known to be CLOCK_MONOTONIC's */
    enum loss_cause loss_cause;
    struct stack_capture stacks;
    struct sampling_cost cost;
    uint32_t observer; /* enum bareperf_observer: how firmware was watched from outside, or 0 */
    VEC(struct interrupt_exits) unended; /* those that missed any */
    uint32_t meant_pid; /* a process whose id was given as the period, by mistake; or 0 */
    enum first_names first_names;
    size_t slice_count;

    bool has_timeline;         /* else its reader yields no moments */
    bool marks_blocks;         /* surely; else it is taken to only if some task blocks */
    bool has_heap;             /* its reader calls heap_yield() */
    struct ledger *ledger;     /* then, once it is open: see heap/ledger.h */
    struct stitches *stitches; /* see stitch.h; or NULL */
    const struct reader *reader;
    void *reader_state;
};

/* As a user would name it. */
const char *arch_name(enum arch arch);

/* The length of an event's name without what perf appends, as in "cycles:ppp" or "cycles/freq=9/".
 */
size_t event_stem_length(const char *name);

/* "-" is standard input. Damage that leaves something to read is a warning. */
struct error *recording_open(const char *path, struct recording **recording);
void recording_close(struct recording *recording);

/* Folded stacks that are merged or compared must take their first names alike. */
void recordings_agree_on_first_names(struct recording *one, struct recording *other);

/* The index of the event of that name and unit, which is added if it is new. */
uint32_t recording_add_event(struct recording *recording, struct event event);

/* Safe from many threads. */
struct error *recording_read_slice(const struct recording *recording, size_t slice,
                                   struct sink *sink);
/* Writes a sample's payload, such as a tracepoint's fields, as text that is not yet inert. */
void recording_describe(const struct recording *recording, const struct sample *sample,
                        struct out *text);

#endif
