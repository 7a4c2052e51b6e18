#include "read/perf/layout.h"

#include "read/perf/registers.h"

/* Newer than the oldest kernel headers that build this. */
enum {
    BRANCH_COUNTERS = 1 << 19,
    READ_FORMAT_LOST = 1 << 4
};

#define WEIGHT_TYPES (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)

static uint32_t bytes_of(uint64_t word_flags)
{
    return 8 * (uint32_t)__builtin_popcountll(word_flags);
}

static uint32_t fields_of(const struct perf_event_attr *attr)
{
    static const struct {
        uint64_t types;
        enum sample_field field;
    } meanings[] = {
        {PERF_SAMPLE_IP, HAS_IP},
        {PERF_SAMPLE_TID, HAS_TASK},
        {PERF_SAMPLE_TIME, HAS_TIME},
        {PERF_SAMPLE_CPU, HAS_CPU},
        {PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER, HAS_CHAIN},
        {PERF_SAMPLE_ADDR, HAS_ADDRESS},
        {WEIGHT_TYPES, HAS_WEIGHT},
        {PERF_SAMPLE_DATA_SRC, HAS_DATA_SOURCE},
        {PERF_SAMPLE_PHYS_ADDR, HAS_PHYSICAL_ADDRESS},
    };
    uint64_t type = attr->sample_type;
    /* Unless asked for chains, `c2c record` keeps only enough stack to find a lock's caller. */
    if (attr->mmap_data)
        type &= ~(uint64_t)PERF_SAMPLE_STACK_USER;
    uint32_t fields = 0;
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        fields |= type & meanings[i].types ? meanings[i].field : 0;
    return fields;
}

struct perf_layout perf_layout_for(const struct perf_event_attr *attr, enum arch arch)
{
    const uint64_t before_id =
        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    const uint64_t from_id = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    const uint64_t in_trailer =
        PERF_SAMPLE_TID | PERF_SAMPLE_TIME | from_id | PERF_SAMPLE_IDENTIFIER;
    uint64_t type = attr->sample_type;
    struct perf_layout layout = {
        .sample_type = type,
        .read_format = attr->read_format,
        .branch_type = attr->branch_sample_type,
        .user_register_mask = attr->sample_regs_user,
        .period = MAX(attr->sample_period, 1),
        .user_register_count = bytes_of(attr->sample_regs_user) / 8,
        .interrupt_register_count = bytes_of(attr->sample_regs_intr) / 8,
        .fields = fields_of(attr),
        .arch = arch == ARCH_UNKNOWN ? perf_registers_guess_arch(attr->sample_regs_user) : arch,
        .sample_id_offset = -1,
        .trailer_id_offset = -1,
        .trailer_size = attr->sample_id_all ? bytes_of(type & in_trailer) : 0,
    };
    if (type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) {
        bool is_fixed = type & PERF_SAMPLE_IDENTIFIER;
        layout.sample_id_offset = is_fixed ? 0 : (int)bytes_of(type & before_id);
        if (attr->sample_id_all)
            layout.trailer_id_offset = is_fixed ? 8 : (int)bytes_of(type & from_id);
    }
    return layout;
}

uint64_t perf_record_id(const struct perf_layout *layout, const struct perf_record *record)
{
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    int offset = is_sample ? layout->sample_id_offset : layout->trailer_id_offset;
    if (offset < 0)
        return 0;
    struct cursor body = record->body;
    cursor_seek(&body, is_sample ? (size_t)offset : body.size - (size_t)offset);
    return cursor_u64(&body);
}

void perf_scratch_free(struct perf_scratch *scratch)
{
    vec_free(&scratch->chain);
    vec_free(&scratch->branches);
    vec_free(&scratch->joined);
}

static uint32_t times_size(const struct perf_layout *layout)
{
    return bytes_of(layout->read_format &
                    (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

uint64_t perf_counters_begin(const struct perf_layout *layout, struct cursor *counters)
{
    if (!(layout->read_format & PERF_FORMAT_GROUP))
        return 1;
    uint64_t count = cursor_u64(counters);
    cursor_take(counters, times_size(layout));
    return count;
}

uint64_t perf_counters_next(const struct perf_layout *layout, struct cursor *counters, uint64_t *id)
{
    uint64_t value = cursor_u64(counters);
    if (!(layout->read_format & PERF_FORMAT_GROUP))
        cursor_take(counters, times_size(layout));
    *id = layout->read_format & PERF_FORMAT_ID ? cursor_u64(counters) : 0;
    cursor_take(counters, bytes_of(layout->read_format & READ_FORMAT_LOST));
    return value;
}

static struct cursor take_counters(const struct perf_layout *layout, struct cursor *body)
{
    struct cursor counters = *body;
    uint64_t id;
    for (uint64_t left = perf_counters_begin(layout, body); left && !body->overran; left--)
        perf_counters_next(layout, body, &id);
    return counters;
}

/* `count` words that are known to be there: in place, unless they are swapped or unaligned. */
#define NATIVE_WORDS(start, count, swaps, copy)                                                    \
    ((swaps) || (uintptr_t)(start) % 8 ? copy_words(start, count, swaps, vec_reserve(copy, count)) \
                                       : (const uint64_t *)(const void *)(start))

static const uint64_t *copy_words(const uint8_t *start, size_t count, bool swaps, uint64_t *copy)
{
    struct cursor words = {start, count * 8, 0, swaps, false};
    for (size_t i = 0; i < count; i++)
        copy[i] = cursor_u64(&words);
    return copy;
}

static void take_chain(struct cursor *body, struct perf_scratch *scratch, struct sample *sample)
{
    uint64_t count = cursor_u64(body);
    const uint8_t *start = cursor_take_array(body, count, 8);
    if (!start || scratch->skips_stacks)
        return;
    sample->chain = NATIVE_WORDS(start, count, body->swaps, &scratch->chain);
    sample->chain_length = (uint32_t)count;
    if (count && sample->chain[count - 1] == CHAIN_USER)
        sample->stack_end = STACK_CUT;
    else if (count > 1 && sample->chain[count - 1] == CHAIN_KERNEL)
        sample->stack_end = STACK_WHOLE;
}

static void take_branches(const struct perf_layout *layout, struct cursor *body,
                          struct perf_scratch *scratch, struct sample *sample)
{
    uint64_t count = cursor_u64(body);
    if (layout->branch_type & PERF_SAMPLE_BRANCH_HW_INDEX)
        sample->branch_hardware_index = cursor_u64(body);
    const uint8_t *start = cursor_take_array(body, count, 3 * 8);
    if (layout->branch_type & BRANCH_COUNTERS)
        cursor_take_array(body, count, 8);
    if (!start)
        return;
    sample->branches = NATIVE_WORDS(start, 3 * count, body->swaps, &scratch->branches);
    sample->branch_count = (uint32_t)count;
}

/* With --call-graph lbr, the branch stack holds the calls of the user part. */
static void join_branches_to_chain(struct perf_scratch *scratch, struct sample *sample)
{
    uint32_t marker = 0;
    while (marker < sample->chain_length && sample->chain[marker] != CHAIN_USER)
        marker++;
    if (marker == sample->chain_length || !sample->branch_count)
        return;
    scratch->joined.count = 0;
    vec_append(&scratch->joined, sample->chain, marker + 1);
    vec_push(&scratch->joined,
             marker + 1 < sample->chain_length ? sample->chain[marker + 1] : sample->branches[1]);
    /* A return address is looked up one byte earlier, which must land on the call itself. */
    for (size_t i = 0; i < sample->branch_count; i++)
        vec_push(&scratch->joined, sample->branches[3 * i] + 1);
    sample->chain = scratch->joined.items;
    sample->chain_length = (uint32_t)scratch->joined.count;
}

static void take_user_state(const struct perf_layout *layout, struct cursor *body,
                            struct perf_scratch *scratch, struct sample *sample)
{
    uint64_t abi = layout->sample_type & PERF_SAMPLE_REGS_USER ? cursor_u64(body) : 0;
    struct cursor values = cursor_part(body, abi ? 8 * layout->user_register_count : 0);
    uint64_t stack_pointer = 0;
    if (abi && !scratch->skips_stacks &&
        perf_registers_decode(layout->arch, abi == PERF_SAMPLE_REGS_ABI_32,
                              layout->user_register_mask, values, &scratch->registers,
                              &stack_pointer))
        sample->registers = &scratch->registers;

    uint64_t size = layout->sample_type & PERF_SAMPLE_STACK_USER ? cursor_u64(body) : 0;
    const uint8_t *stack = cursor_take(body, size);
    uint64_t filled = size ? cursor_u64(body) : 0;
    if (stack && stack_pointer)
        sample->stacks[0] = (struct stack_slice){stack_pointer, {stack, MIN(size, filled)}, NULL};
}

static void take_fixed_part(uint64_t type, struct cursor *body, struct sample *sample)
{
    if (type & PERF_SAMPLE_IDENTIFIER)
        cursor_u64(body);
    if (type & PERF_SAMPLE_IP)
        sample->ip = cursor_u64(body);
    if (type & PERF_SAMPLE_TID) {
        sample->pid = cursor_u32(body);
        sample->tid = cursor_u32(body);
    }
    if (type & PERF_SAMPLE_TIME)
        sample->time = cursor_u64(body);
    if (type & PERF_SAMPLE_ADDR)
        sample->address = cursor_u64(body);
    if (type & PERF_SAMPLE_ID)
        cursor_u64(body);
    if (type & PERF_SAMPLE_STREAM_ID)
        cursor_u64(body);
    if (type & PERF_SAMPLE_CPU) {
        sample->cpu = cursor_u32(body);
        cursor_u32(body);
    }
    if (type & PERF_SAMPLE_PERIOD)
        sample->period = cursor_u64(body);
}

static void take_memory_part(const struct perf_layout *layout, struct cursor *body,
                             struct sample *sample)
{
    uint64_t type = layout->sample_type;
    if (type & WEIGHT_TYPES)
        sample->weight = cursor_u64(body) & (type & PERF_SAMPLE_WEIGHT ? UINT64_MAX : UINT32_MAX);
    if (type & PERF_SAMPLE_DATA_SRC)
        sample->data_source = cursor_u64(body);
    if (type & PERF_SAMPLE_TRANSACTION)
        cursor_u64(body);
    if ((type & PERF_SAMPLE_REGS_INTR) && cursor_u64(body))
        cursor_take_array(body, layout->interrupt_register_count, 8);
    if (type & PERF_SAMPLE_PHYS_ADDR)
        sample->physical_address = cursor_u64(body);
}

static enum cpu_mode mode_of(uint16_t misc)
{
    switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL:
        return MODE_KERNEL;
    case PERF_RECORD_MISC_USER:
    case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
        return MODE_USER;
    default:
        return MODE_FOREIGN;
    }
}

bool perf_decode_sample(const struct perf_layout *layout, const struct perf_record *record,
                        struct perf_scratch *scratch, struct sample *sample)
{
    /* Copying a constant is faster than the string instruction that clearing compiles to. */
    static const struct sample blank = {
        .pid = NO_ID, .tid = NO_ID, .cpu = NO_ID, .branch_hardware_index = UINT64_MAX};
    memcpy(sample, &blank, sizeof blank);
    sample->fields = layout->fields;
    sample->period = layout->period;
    sample->mode = mode_of(record->misc);

    uint64_t type = layout->sample_type;
    struct cursor body = record->body;
    take_fixed_part(type, &body, sample);
    if (type & PERF_SAMPLE_READ)
        scratch->counters = take_counters(layout, &body);
    if (type & PERF_SAMPLE_CALLCHAIN)
        take_chain(&body, scratch, sample);
    if (type & PERF_SAMPLE_RAW) {
        struct cursor raw = cursor_part(&body, cursor_u32(&body));
        sample->payload = (struct bytes){raw.data, raw.size};
    }
    if (type & PERF_SAMPLE_BRANCH_STACK)
        take_branches(layout, &body, scratch, sample);
    if (layout->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        join_branches_to_chain(scratch, sample);
    if (type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER))
        take_user_state(layout, &body, scratch, sample);
    take_memory_part(layout, &body, sample);
    return !body.overran;
}

struct perf_trailer perf_decode_trailer(const struct perf_layout *layout,
                                        const struct perf_record *record)
{
    struct sample sample = {.pid = NO_ID, .tid = NO_ID, .cpu = NO_ID};
    struct cursor body = record->body;
    if (layout->trailer_size && layout->trailer_size <= body.size) {
        /* Its fields are a sample's, in the same order. */
        const uint64_t shared = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
        cursor_seek(&body, body.size - layout->trailer_size);
        take_fixed_part(layout->sample_type & shared, &body, &sample);
    }
    return (struct perf_trailer){sample.time, sample.pid, sample.tid, sample.cpu};
}
