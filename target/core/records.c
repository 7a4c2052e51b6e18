/* The stream's records other than samples: context, metadata, the timeline and counts. */
#include "core/output.h"
#include "core/writer.h"

#if !BAREPERF_CLASSIC_FORMAT

/* These keep each record within BAREPERF_RING_SLACK, but for a mapping's. */
#define RECORD_MAX_NAME 24U
#define RECORD_MAX_BUILD_ID 32U
#define RECORD_MAX_PATH 96U

#define RECORD_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct bareperf_writer bareperf_writers[BAREPERF_CPUS];

#if defined(__OPTIMIZE_SIZE__)
uint8_t *bareperf_put_varint(uint8_t *out, uintptr_t value)
{
    return bareperf_put_varint_inline(out, value);
}
#endif

uint8_t *bareperf_put_operand(uint8_t *out, uint32_t tag, uintptr_t operand)
{
    *out++ = (uint8_t)tag;
    return bareperf_put_varint(out, operand);
}

/* Commits a record of varints. If there is text, the last number is its length. */
static void put_sized(uint32_t cpu, uint32_t tag, const uintptr_t *numbers, size_t count,
                      const char *text)
{
    struct bareperf_ring *ring = &bareperf_cpu_rings[BAREPERF_SMP ? cpu : 0];
    uint8_t *record = ring->cursor;
    uint8_t *out = record + 2;

    for (size_t i = 0; i < count; i++) {
        out = bareperf_put_varint(out, numbers[i]);
    }
    for (size_t i = 0; text != NULL && i < numbers[count - 1]; i++) {
        *out++ = (uint8_t)text[i];
    }
    record[0] = (uint8_t)tag;
    record[1] = (uint8_t)(out - record - 2);
    bareperf_ring_commit(ring, out);
}

static uint32_t text_length(const char *text, uint32_t limit)
{
    uint32_t length = 0;
    while (text != NULL && length < limit && text[length] != '\0') {
        length++;
    }
    return length;
}

static void put_context(uint32_t cpu, uint32_t flags)
{
    struct bareperf_writer *writer = &bareperf_writers[cpu];
    uint64_t now = bareperf_now();
    uintptr_t numbers[] = {
        flags | (BAREPERF_SLICES ? BAREPERF_CONTEXT_SLICES : 0) |
            (sizeof(uintptr_t) == 8 ? BAREPERF_CONTEXT_WIDE : 0) |
            (bareperf_has_flag(BAREPERF_TIMELINE) ? BAREPERF_CONTEXT_TIMELINE : 0),
        writer->fields,
        BAREPERF_ARCH_CODE_SHIFT,
        BAREPERF_CACHE_BITS,
        bareperf_state.run,
        bareperf_state.section,
        (uint32_t)now,
        (uint32_t)(now >> 32),
    };

    put_sized(cpu, BAREPERF_TAG_CONTEXT, numbers, RECORD_COUNT_OF(numbers), NULL);
    writer->needs_context = false;
    writer->cut = false;
    writer->key = 0;
    writer->task = 0;
    writer->process = 0;
    writer->step = 0;
    writer->time = now;
    writer->code = 0;
    writer->depth = 0;
    for (uint32_t i = 0; BAREPERF_BACKTRACE && i < BAREPERF_CACHE_SLOTS; i++) {
        writer->cache[i] = 0;
#if BAREPERF_SLICES
        writer->cached_gaps[i] = 0;
#endif
    }
}

static void put_target(uint32_t cpu)
{
    /* An ELF note: the sizes of name and id, a type, the name "GNU", then the id. */
    const uint32_t *note = bareperf_port_build_note();
    bool usable = note != NULL && note[0] == sizeof "GNU" && note[1] <= RECORD_MAX_BUILD_ID;
    uintptr_t numbers[] = {BAREPERF_ARCH_ID, BAREPERF_CPUS, bareperf_port_time_hz(),
                           bareperf_state.event_count, usable ? note[1] : 0};

    put_sized(cpu, BAREPERF_TAG_TARGET, numbers, RECORD_COUNT_OF(numbers),
              usable ? (const char *)(note + 4) : NULL);
}

static void put_event(uint32_t cpu, uint32_t index)
{
    const struct bareperf_event *event = &bareperf_state.events[index];
    const char *name = BAREPERF_EXTRAS ? event->name : NULL;
    uintptr_t numbers[] = {
        index,
        event->type,
        event->id,
        event->period,
        (event->sampled ? BAREPERF_EVENT_SAMPLED : 0) |
            (BAREPERF_HW_PMU && event->divided ? BAREPERF_EVENT_DIVIDED : 0),
        BAREPERF_EXTRAS ? bareperf_state.jitter : 0,
        text_length(name, RECORD_MAX_NAME),
    };

    put_sized(cpu, BAREPERF_TAG_EVENT, numbers, RECORD_COUNT_OF(numbers), name);
}

static void forget_names(struct bareperf_writer *writer)
{
    BAREPERF_POKE(writer->names_changed, false);
    for (uint32_t i = 0; i < BAREPERF_NAMED_TASKS; i++) {
        writer->named[i] = 0;
    }
    for (uint32_t i = 0; BAREPERF_MAPPINGS && i < BAREPERF_KNOWN_MAPPINGS; i++) {
        writer->mappings[i].end = 0;
    }
}

void bareperf_names_changed(void)
{
    for (uint32_t cpu = 0; BAREPERF_TASKS && cpu < BAREPERF_CPUS; cpu++) {
        BAREPERF_POKE(bareperf_writers[cpu].names_changed, true);
    }
}

/* Returns false if there is nothing to write. */
static bool put_task_name(uint32_t cpu)
{
    struct bareperf_writer *writer = &bareperf_writers[cpu];
    uint32_t task = bareperf_cpus[cpu].task;
    /* Small ids get a slot each; the upper bits spread ids that are addresses. */
    uint32_t *named = &writer->named[(task ^ task >> 4 ^ task >> 8) % BAREPERF_NAMED_TASKS];

    if (BAREPERF_PEEK(writer->names_changed)) {
        forget_names(writer);
    }
    if ((writer->fields & BAREPERF_FIELD_TASK) == 0 || *named == task + 1) {
        return false;
    }
    *named = task + 1;
    bool idle = false;
    const char *name = bareperf_port_task_name(task, &idle);
    uintptr_t numbers[] = {task, idle ? BAREPERF_TASK_IDLE : 0, text_length(name, RECORD_MAX_NAME)};
    put_sized(cpu, BAREPERF_TAG_TASK_NAME, numbers, RECORD_COUNT_OF(numbers), name);
    return true;
}

static uint8_t *put_change(uint8_t *out, uint32_t tag, uint32_t from, uint32_t to)
{
    return from == to ? out : bareperf_put_operand(out, tag, to);
}

static void put_state(uint32_t cpu, uint32_t key)
{
    struct bareperf_writer *writer = &bareperf_writers[cpu];
    uint8_t *out = bareperf_cpu_rings[cpu].cursor;

    if (BAREPERF_EVENTS > 1) {
        out = put_change(out, BAREPERF_TAG_USE_EVENT, writer->key & 7, key & 7);
    }
    out = put_change(out, BAREPERF_TAG_USE_IRQ, writer->key >> 3, key >> 3);
    writer->key = key;
    if (BAREPERF_TASKS && (writer->fields & BAREPERF_FIELD_TASK) != 0) {
        out = put_change(out, BAREPERF_TAG_USE_TASK, writer->task, bareperf_cpus[cpu].task);
        writer->task = bareperf_cpus[cpu].task;
    }
    if (BAREPERF_TASKS && (writer->fields & BAREPERF_FIELD_PROCESS) != 0) {
        out =
            put_change(out, BAREPERF_TAG_USE_PROCESS, writer->process, bareperf_cpus[cpu].process);
        writer->process = bareperf_cpus[cpu].process;
    }
    writer->ready_key = key;
    bareperf_ring_commit(&bareperf_cpu_rings[cpu], out);
}

/* A flight recorder may be left with any few chunks, so it describes itself in each, or nearly. */
static uint32_t metadata_interval(void)
{
    if (bareperf_buffer_mode_is(BAREPERF_KEEP_NEWEST)) {
        return bareperf_rings->slot_size >= BAREPERF_CHUNK_MAX / 2 ? 1 : 2;
    }
    return BAREPERF_METADATA_INTERVAL;
}

static bool begin_chunk(uint32_t cpu)
{
    struct bareperf_writer *writer = &bareperf_writers[cpu];
    struct bareperf_ring *ring = &bareperf_cpu_rings[cpu];

    if (!bareperf_ring_next_chunk(ring)) {
        return false;
    }
    writer->needs_context = true;
    if (writer->described > bareperf_state.event_count &&
        (uint8_t)(ring->sequence - writer->described_since) >= metadata_interval()) {
        writer->described = 0;
    }
    return true;
}

/* Each turn writes one record, so that any of them can be the one that fills the chunk. */
static bool prepare_with(uint32_t cpu, uint32_t key, uint32_t context_flags)
{
    struct bareperf_writer *writer = &bareperf_writers[cpu];
    struct bareperf_ring *ring = &bareperf_cpu_rings[cpu];
    uint32_t chunks = 0;

    writer->ready_key = BAREPERF_NO_KEY;
    for (;;) {
        if (!bareperf_ring_has_room(ring)) {
            writer->ready_key = BAREPERF_NO_KEY;
            if (++chunks > BAREPERF_WRITE_ATTEMPTS || !begin_chunk(cpu)) {
                return false;
            }
        } else if (writer->needs_context) {
            put_context(cpu, context_flags);
            context_flags = 0;
        } else if (writer->described == 0) {
            put_target(cpu);
            writer->described = 1;
            writer->described_since = (uint8_t)ring->sequence;
            if (BAREPERF_TASKS) {
                forget_names(writer);
            }
        } else if (writer->described <= bareperf_state.event_count) {
            put_event(cpu, writer->described++ - 1U);
        } else if (writer->ready_key == key) {
            return true;
        } else if (!BAREPERF_TASKS || !put_task_name(cpu)) {
            put_state(cpu, key);
        }
    }
}

bool bareperf_prepare(uint32_t cpu, uint32_t key)
{
    return prepare_with(BAREPERF_SMP ? cpu : 0, key, 0);
}

#if BAREPERF_MAPPINGS
bool bareperf_describe_address(uint32_t cpu, uintptr_t address)
{
    struct bareperf_writer *writer = &bareperf_writers[cpu];
    struct bareperf_ring *ring = &bareperf_cpu_rings[cpu];
    uint32_t process = bareperf_cpus[cpu].process;
    struct bareperf_mapping mapping;

    if (BAREPERF_PEEK(writer->names_changed)) {
        forget_names(writer);
    }
    for (uint32_t i = 0; i < BAREPERF_KNOWN_MAPPINGS; i++) {
        if (address >= writer->mappings[i].start && address < writer->mappings[i].end &&
            writer->mappings[i].process == process) {
            return true;
        }
    }
    if (!bareperf_port_mapping(address, &mapping)) {
        return true;
    }
    /* The end of a path says more than its beginning. */
    uint32_t length = text_length(mapping.path, UINT16_MAX);
    uint32_t skipped = length > RECORD_MAX_PATH ? length - RECORD_MAX_PATH : 0;
    if ((uintptr_t)ring->cursor + length - skipped > (uintptr_t)ring->limit) {
        return false;
    }
    uintptr_t numbers[] = {process, mapping.start, mapping.end - mapping.start, mapping.offset,
                           length - skipped};
    put_sized(cpu, BAREPERF_TAG_MAPPING, numbers, RECORD_COUNT_OF(numbers), mapping.path + skipped);

    uint32_t slot = writer->next_mapping++ % BAREPERF_KNOWN_MAPPINGS;
    writer->mappings[slot].process = process;
    writer->mappings[slot].start = mapping.start;
    writer->mappings[slot].end = mapping.end;
    return true;
}
#endif

/* A record whose operand is the time since the last. */
static void put_moment(uint32_t tag, uint32_t irq)
{
    uint32_t cpu = bareperf_cpu_number();
    struct bareperf_ring *ring = &bareperf_cpu_rings[cpu];
    struct bareperf_writer *writer = &bareperf_writers[cpu];
    uint32_t delay = 0;
    bool ready = false;

    if (!bareperf_ring_enter(ring, BAREPERF_LOST_OTHER)) {
        return;
    }
    for (uint32_t attempt = 0; attempt < 2 && !ready; attempt++) {
        ready = bareperf_prepare(cpu, BAREPERF_KEY(writer->key & 7, irq)) &&
                bareperf_take_delay(writer, &delay);
    }
    if (ready) {
        bareperf_ring_commit(ring, bareperf_put_operand(ring->cursor, tag, delay));
    } else {
        bareperf_ring_drop(ring, BAREPERF_LOST_OTHER, false);
    }
    bareperf_ring_leave(ring);
}

#if BAREPERF_EXTRAS
void bareperf_irq_crossed(uint32_t irq, bool entering)
{
    uintptr_t saved = bareperf_arch_irq_save();
    if (bareperf_this_cpu()->running) {
        put_moment(entering ? BAREPERF_TAG_IRQ_ENTER : BAREPERF_TAG_IRQ_EXIT, irq);
    }
    bareperf_arch_irq_restore(saved);
}
#endif

void bareperf_output_task_changed(void)
{
    bareperf_writers[bareperf_cpu_number()].ready_key = BAREPERF_NO_KEY;
    if (bareperf_has_flag(BAREPERF_TIMELINE)) {
        put_moment(BAREPERF_TAG_SWITCH, BAREPERF_IN_TASK);
    }
}

static void put_count(uint32_t tag, uint32_t event, uint64_t count, uint32_t task)
{
    uint32_t cpu = bareperf_cpu_number();
    struct bareperf_ring *ring = &bareperf_cpu_rings[cpu];
    uintptr_t numbers[] = {event, (uint32_t)count, (uint32_t)(count >> 32), task};

    if (!bareperf_ring_enter(ring, BAREPERF_LOST_OTHER)) {
        return;
    }
    if (bareperf_prepare(cpu, 0)) {
        put_sized(cpu, tag, numbers, tag == BAREPERF_TAG_COUNT ? 3 : 4, NULL);
    } else {
        bareperf_ring_drop(ring, BAREPERF_LOST_OTHER, false);
    }
    bareperf_ring_leave(ring);
}

static uint8_t fields_in_force(void)
{
    uint32_t fields = bareperf_state.sample_type;

    if (bareperf_has_flag(BAREPERF_TIMELINE)) {
        fields |= BAREPERF_FIELD_TASK | BAREPERF_FIELD_PROCESS;
    }
    if ((fields & BAREPERF_FIELD_STACK) != 0) {
        fields |= BAREPERF_FIELD_IP;
    }
    if (BAREPERF_MAPPINGS && (fields & BAREPERF_FIELD_IP) != 0) {
        fields |= BAREPERF_FIELD_PROCESS;
    }
    fields &= BAREPERF_TASKS ? ~0U : ~(BAREPERF_FIELD_TASK | BAREPERF_FIELD_PROCESS);
    fields &= BAREPERF_BACKTRACE ? ~0U : ~BAREPERF_FIELD_STACK;
    return (uint8_t)fields;
}

void bareperf_output_begin(void)
{
    bool overwrites = bareperf_buffer_mode_is(BAREPERF_KEEP_NEWEST);
    BAREPERF_POKE(bareperf_rings->flags, overwrites ? BAREPERF_CHUNK_OVERWRITES : 0);
}

/* If the ring is full, the first record that fits brings the context and the metadata with it. */
void bareperf_output_start_cpu(void)
{
    uint32_t cpu = bareperf_cpu_number();
    struct bareperf_writer *writer = &bareperf_writers[cpu];
    struct bareperf_ring *ring = &bareperf_cpu_rings[cpu];
    /* So many entries fit in an empty chunk, beside its header, a context and the slack. */
    uint32_t fitting = (bareperf_rings->slot_size - 128) / (BAREPERF_SLICES ? 8 : 4);

    writer->fields = fields_in_force();
    writer->max_depth = fitting < bareperf_state.depth ? (uint16_t)fitting : bareperf_state.depth;
    writer->needs_context = true;
    writer->described = 0;
    ring->frozen = false;
    if (bareperf_ring_enter(ring, BAREPERF_LOST_OTHER)) {
        (void)prepare_with(cpu, 0, BAREPERF_CONTEXT_START);
        bareperf_ring_leave(ring);
    }
    if (bareperf_has_flag(BAREPERF_TIMELINE)) {
        BAREPERF_POKE(bareperf_hooks_armed[BAREPERF_ARMED_TIMELINE], 1);
        put_moment(BAREPERF_TAG_SWITCH, BAREPERF_IN_TASK);
    }
}

void bareperf_output_stop_cpu(void)
{
    struct bareperf_writer *writer = &bareperf_writers[bareperf_cpu_number()];
    struct bareperf_ring *ring = &bareperf_cpu_rings[bareperf_cpu_number()];

    ring->frozen = false;
    /* A second copy, so that a short run survives damage to its first chunk. */
    if (writer->described_since != (uint8_t)ring->sequence) {
        writer->described = 0;
    }
    for (uint32_t i = 0; BAREPERF_KEEPS_COUNTS && i < bareperf_state.event_count; i++) {
        put_count(BAREPERF_TAG_COUNT, i, bareperf_this_cpu()->counts[i], 0);
    }
    put_moment(BAREPERF_TAG_STOP, BAREPERF_IN_TASK);
}

void bareperf_output_end(void)
{
    for (uint32_t i = 0; BAREPERF_EXTRAS && i < bareperf_state.task_counts_nr; i++) {
        const struct bareperf_task_counts *row = &bareperf_state.task_counts[i];
        for (uint32_t event = 0; row->used != 0 && event < bareperf_state.event_count; event++) {
            uintptr_t saved = bareperf_arch_irq_save();
            put_count(BAREPERF_TAG_TASK_COUNT, event, row->counts[event], row->task);
            bareperf_arch_irq_restore(saved);
        }
    }
    BAREPERF_POKE(bareperf_rings->flags, bareperf_rings->flags | BAREPERF_CHUNK_STOPPED);
}

#endif
