/* The stream's records other than samples: context, metadata and changes of state. */

#include "core/writer.h"

#if !BAREPERF_CLASSIC_FORMAT

/* These keep each record within BAREPERF_RING_SLACK, but for a mapping's. */
#define RECORD_MAX_NAME 24U
#define RECORD_MAX_BUILD_ID 32U
#define RECORD_MAX_PATH 96U
#define RECORD_MAPPING_BYTES (8 + 3 * (sizeof(uintptr_t) + 2)) /* besides the path */

#define RECORD_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct bareperf_writer bareperf_writers[BAREPERF_CPUS];

#if BAREPERF_FOR_SIZE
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

void bareperf_put_sized(struct bareperf_writer *writer, uint32_t tag, const uintptr_t *numbers,
                        size_t count, const char *text)
{
    struct bareperf_ring *ring = &writer->ring;
    uint8_t *record = ring->cursor;
    uint8_t *out = record + 2;

    uintptr_t number = 0;

    do {
        number = *numbers++;
        out = bareperf_put_varint(out, number);
    } while (--count != 0);
    for (; text != NULL && number != 0; number--) {
        *out++ = (uint8_t)*text++;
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

static BAREPERF_OUT_OF_LINE void put_context(struct bareperf_writer *writer)
{
    uint64_t now = bareperf_now();
    uintptr_t numbers[] = {
        (writer->owed_context & BAREPERF_CONTEXT_START) |
            (BAREPERF_SLICES ? BAREPERF_CONTEXT_SLICES : 0) |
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

    bareperf_put_sized(writer, BAREPERF_TAG_CONTEXT, numbers, RECORD_COUNT_OF(numbers), NULL);
    writer->owed_context = 0;
    writer->time = now;
    writer->key = 0;
    writer->step = 0;
    writer->code = 0;
    if (BAREPERF_TASKS) {
        writer->task = 0;
        writer->process = 0;
    }
    if (BAREPERF_BACKTRACE) {
        writer->depth = 0;
        writer->cut = 0;
    }

#if BAREPERF_BACKTRACE
    BAREPERF_UNROLLED
    for (uint32_t i = 0; i < BAREPERF_CACHE_SLOTS; i++) {
        writer->cache[i] = 0;
#if BAREPERF_SLICES
        writer->cached_gaps[i] = 0;
#endif
    }
#endif
}

static BAREPERF_OUT_OF_LINE void put_target(struct bareperf_writer *writer)
{
    /* An ELF note: the sizes of name and id, a type, the name "GNU", then the id. */
    const uint32_t *note = bareperf_port_build_note();
    uint32_t size = note != NULL && note[1] <= RECORD_MAX_BUILD_ID ? note[1] : 0;
    uintptr_t numbers[] = {BAREPERF_ARCH_ID, BAREPERF_CPUS, bareperf_port_time_hz(),
                           bareperf_event_count(), size};

    bareperf_put_sized(writer, BAREPERF_TAG_TARGET, numbers, RECORD_COUNT_OF(numbers),
                       (const char *)((uintptr_t)note + 16));
}

static BAREPERF_OUT_OF_LINE void put_event(struct bareperf_writer *writer, uint32_t index)
{
    const struct bareperf_event *event = bareperf_event_at(index);
    const char *name = BAREPERF_EXTRAS ? bareperf_state.names[index] : NULL;
    uintptr_t numbers[] = {
        index,
        event->type,
        event->id,
        event->period,
        event->sampled * BAREPERF_EVENT_SAMPLED +
            (BAREPERF_HW_PMU && event->divided) * BAREPERF_EVENT_DIVIDED,
        BAREPERF_EXTRAS ? bareperf_state.jitter : 0,
        text_length(name, RECORD_MAX_NAME),
    };

    bareperf_put_sized(writer, BAREPERF_TAG_EVENT, numbers, RECORD_COUNT_OF(numbers), name);
}

static void forget_names(struct bareperf_writer *writer)
{
    BAREPERF_POKE(writer->names_changed, false);
    for (uint32_t i = 0; i < BAREPERF_NAMED_TASKS; i++) {
        writer->named[i] = 0;
    }

#if BAREPERF_MAPPINGS
    for (uint32_t i = 0; i < BAREPERF_KNOWN_MAPPINGS; i++) {
        writer->mappings[i].end = 0;
    }
#endif
}

void bareperf_names_changed(void)
{
    for (uint32_t cpu = 0; BAREPERF_TASKS && cpu < BAREPERF_CPUS; cpu++) {
        BAREPERF_POKE(bareperf_writers[cpu].names_changed, true);
    }
}

/* Returns false if there is nothing to write. */
static BAREPERF_OUT_OF_LINE bool put_task_name(struct bareperf_writer *writer)
{
    uint32_t task = bareperf_cpu_of(writer)->task;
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
    bareperf_put_sized(writer, BAREPERF_TAG_TASK_NAME, numbers, RECORD_COUNT_OF(numbers), name);
    return true;
}

static void put_change(struct bareperf_ring *ring, uint32_t tag, uint32_t from, uint32_t to)
{
    if (from != to) {
        bareperf_ring_commit(ring, bareperf_put_operand(ring->cursor, tag, to));
    }
}

static void put_state(struct bareperf_writer *writer, uint32_t key)
{
    const struct bareperf_cpu *cpu = bareperf_cpu_of(writer);

    if (BAREPERF_EVENTS > 1) {
        put_change(&writer->ring, BAREPERF_TAG_USE_EVENT, writer->key & 7, key & 7);
    }
    put_change(&writer->ring, BAREPERF_TAG_USE_IRQ, writer->key >> 3, key >> 3);
    writer->key = key;
    if (BAREPERF_TASKS && (writer->fields & BAREPERF_FIELD_TASK) != 0) {
        put_change(&writer->ring, BAREPERF_TAG_USE_TASK, writer->task, cpu->task);
        writer->task = cpu->task;
    }
    if (BAREPERF_TASKS && (writer->fields & BAREPERF_FIELD_PROCESS) != 0) {
        put_change(&writer->ring, BAREPERF_TAG_USE_PROCESS, writer->process, cpu->process);
        writer->process = cpu->process;
    }
}

/* A flight recorder may be left with any few chunks, so it describes itself in each, or nearly. */
static uint8_t metadata_interval(void)
{
    if (bareperf_buffer_mode_is(BAREPERF_KEEP_NEWEST)) {
        return bareperf_rings->slot_size >= BAREPERF_CHUNK_MAX / 2 ? 1 : 2;
    }
    return BAREPERF_METADATA_INTERVAL;
}

static bool begin_chunk(struct bareperf_writer *writer)
{
    if (!bareperf_ring_next_chunk(&writer->ring)) {
        return false;
    }
    writer->owed_context |= BAREPERF_OWES_CONTEXT;
    if (writer->undescribed_chunks != 0) {
        writer->undescribed_chunks--;
    } else if (writer->described > bareperf_event_count()) {
        writer->described = 0;
        writer->undescribed_chunks = (uint8_t)(metadata_interval() - 1);
    }
    return true;
}

/* Each turn writes one record, so that any of them can be the one that fills the chunk. */
bool bareperf_prepare(struct bareperf_writer *writer, uint32_t key)
{
    uint32_t chunks = 0;
    bool has_state = false;

    for (;;) {
        if (!bareperf_ring_has_room(&writer->ring)) {
            has_state = false;
            if (++chunks > BAREPERF_WRITE_ATTEMPTS || !begin_chunk(writer)) {
                writer->ring.limit = NULL;
                return false;
            }
        } else if (writer->owed_context != 0) {
            put_context(writer);
        } else if (writer->described == 0) {
            put_target(writer);
            writer->described = 1;
            if (BAREPERF_TASKS) {
                forget_names(writer);
            }
        } else if (writer->described <= bareperf_event_count()) {
            put_event(writer, BAREPERF_EVENTS > 1 ? writer->described - 1U : 0);
            writer->described++;
        } else if (has_state) {
            return true;
        } else if (!BAREPERF_TASKS || !put_task_name(writer)) {
            put_state(writer, key);
            has_state = true;
        }
    }
}

#if BAREPERF_MAPPINGS
bool bareperf_describe_address(struct bareperf_writer *writer, uintptr_t address)
{
    struct bareperf_ring *ring = &writer->ring;
    uint32_t process = bareperf_cpu_of(writer)->process;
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
    if ((uintptr_t)ring->cursor + RECORD_MAPPING_BYTES + length - skipped >
        (uintptr_t)ring->limit) {
        ring->limit = NULL;
        return false;
    }
    uintptr_t numbers[] = {process, mapping.start, mapping.end - mapping.start, mapping.offset,
                           length - skipped};
    bareperf_put_sized(writer, BAREPERF_TAG_MAPPING, numbers, RECORD_COUNT_OF(numbers),
                       mapping.path + skipped);

    uint32_t slot = writer->next_mapping++ % BAREPERF_KNOWN_MAPPINGS;
    writer->mappings[slot].process = process;
    writer->mappings[slot].start = mapping.start;
    writer->mappings[slot].end = mapping.end;
    return true;
}
#endif

#endif
