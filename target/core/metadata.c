#include "core/metadata.h"

#include "core/stack.h"
#include "core/table.h"

#if !BAREPERF_CLASSIC_FORMAT

/* These keep each record within BAREPERF_RING_SLACK, but for a mapping's. */
#define METADATA_MAX_NAME 24U
#define METADATA_MAX_BUILD_ID 32U
#define METADATA_MAX_PATH 96U
#define METADATA_MAPPING_BYTES (8 + 3 * (BAREPERF_WORD + 2)) /* besides the path */

/* The bits of bareperf_writer.owed, in the order of writing. */
enum metadata_record {
    METADATA_TARGET,
    METADATA_FIRST_EVENT,
    METADATA_LIMITS = METADATA_FIRST_EVENT + PERF_MAX_EVENT,
    METADATA_COST,
};

/* In chunks. What falls due in one may be written in the next. */
#define METADATA_INTERVAL (BAREPERF_METADATA_INTERVAL - 1)
#define METADATA_COST_INTERVAL 4U

static bool metadata_has_limits(const struct bareperf_writer *writer)
{
    return BAREPERF_ACCOUNTS && BAREPERF_BACKTRACE &&
           bareperf_has_field(writer, BAREPERF_FIELD_STACK);
}

static void metadata_owe_description(struct bareperf_writer *writer)
{
    uint32_t events = (1U << bareperf_event_count()) - 1;

    writer->owed |= (uint16_t)(1U << METADATA_TARGET | events << METADATA_FIRST_EVENT |
                               (uint32_t)metadata_has_limits(writer) << METADATA_LIMITS);
}

void bareperf_metadata_start(struct bareperf_writer *writer)
{
    writer->owed = 0;
    writer->chunks_to_description = 0; /* so that a short run survives damage to its first chunk */
    metadata_owe_description(writer);
}

/* A flight recorder may be left with any few chunks, so it describes itself in each, or nearly. */
static uint8_t metadata_interval(void)
{
    if (bareperf_buffer_mode_is(BAREPERF_KEEP_NEWEST)) {
        return bareperf_rings->slot_size >= BAREPERF_CHUNK_MAX / 2 ? 1 : 2;
    }
    return METADATA_INTERVAL;
}

void bareperf_metadata_age(struct bareperf_writer *writer)
{
    bool is_unfinished = (writer->owed & ~(1U << METADATA_COST)) != 0;

    if (writer->chunks_to_description != 0) {
        writer->chunks_to_description--;
    } else if (!is_unfinished) {
        metadata_owe_description(writer);
        writer->chunks_to_description = (uint8_t)(metadata_interval() - 1);
    }
    if (BAREPERF_ACCOUNTS && writer->chunks_to_description % METADATA_COST_INTERVAL == 0 &&
        bareperf_cpu_of(writer)->cost.spent != 0) {
        writer->owed |= 1U << METADATA_COST;
    }
}

uint32_t bareperf_text_length(const char *text, uint32_t limit)
{
    uint32_t length = 0;
    while (text != NULL && length < limit && text[length] != '\0') {
        length++;
    }
    return length;
}

static void metadata_forget_names(struct bareperf_writer *writer)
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

static const uint8_t *metadata_build_id(uint32_t *size)
{
    const uint8_t *id = BAREPERF_HAS_TABLE ? bareperf_table_build_id(size) : NULL;
    /* An ELF note: the sizes of name and id, a type, the name "GNU", then the id. */
    const uint32_t *note = id == NULL ? bareperf_port_build_note() : NULL;

    if (note != NULL) {
        *size = note[1];
        id = (const uint8_t *)(note + 4);
    }
    return id;
}

static void metadata_put_target(struct bareperf_writer *writer)
{
    uint32_t size = 0;
    const uint8_t *id = metadata_build_id(&size);
    uintptr_t numbers[] = {BAREPERF_ARCH_ID, BAREPERF_CPUS, bareperf_port_time_hz(),
                           bareperf_event_count(), size <= METADATA_MAX_BUILD_ID ? size : 0};

    bareperf_put_sized(writer, BAREPERF_TAG_TARGET, numbers, BAREPERF_COUNT_OF(numbers),
                       (const char *)id);
    if (BAREPERF_TASKS) {
        metadata_forget_names(writer);
    }
}

static void metadata_put_event(struct bareperf_writer *writer, uint32_t index)
{
    const struct bareperf_event *event = bareperf_event_at(index);
    const char *name = bareperf_custom_name(index);
    uintptr_t numbers[] = {
        index,
        event->type,
        event->id,
        event->period,
        (event->sampled ? BAREPERF_EVENT_SAMPLED : 0) |
            (bareperf_is_divided(event) ? BAREPERF_EVENT_DIVIDED : 0),
        BAREPERF_JITTER ? bareperf_state.jitter : 0,
        bareperf_text_length(name, METADATA_MAX_NAME),
    };

    bareperf_put_sized(writer, BAREPERF_TAG_EVENT, numbers, BAREPERF_COUNT_OF(numbers), name);
}

static void metadata_put_limits(struct bareperf_writer *writer)
{
    struct bareperf_bounds bounds;

    bounds.code_start = bounds.code_end = 0;
    if (BAREPERF_SLICES) {
        bareperf_port_bounds((uintptr_t)&bounds, &bounds);
    }
    uintptr_t numbers[] = {writer->max_depth, BAREPERF_MAX_DEPTH,
                           BAREPERF_SLICES ? BAREPERF_SLICE_BYTES : 0, bounds.code_start,
                           bounds.code_end - bounds.code_start};

    bareperf_put_sized(writer, BAREPERF_TAG_LIMITS, numbers, BAREPERF_COUNT_OF(numbers), NULL);
}

#if BAREPERF_ACCOUNTS
void bareperf_put_cost(struct bareperf_writer *writer)
{
    const struct bareperf_cost *cost = &bareperf_cpu_of(writer)->cost;
    uint64_t now = bareperf_now();
    uint64_t passed = now - cost->since;
    uintptr_t numbers[] = {
        (uint32_t)now,         (uint32_t)(now >> 32),
        (uint32_t)passed,      (uint32_t)(passed >> 32),
        (uint32_t)cost->spent, (uint32_t)(cost->spent >> 32),
        cost->longest,
    };

    bareperf_put_sized(writer, BAREPERF_TAG_COST, numbers, BAREPERF_COUNT_OF(numbers), NULL);
}
#endif

void bareperf_metadata_put_next(struct bareperf_writer *writer)
{
    uint32_t record = METADATA_TARGET;

    while ((writer->owed >> record & 1) == 0) {
        record++;
    }
    writer->owed &= (uint16_t) ~(1U << record);
    if (record == METADATA_TARGET) {
        metadata_put_target(writer);
    } else if (BAREPERF_ACCOUNTS && record == METADATA_COST) {
        bareperf_put_cost(writer);
    } else if (BAREPERF_ACCOUNTS && BAREPERF_BACKTRACE && record == METADATA_LIMITS) {
        metadata_put_limits(writer);
    } else {
        metadata_put_event(writer, BAREPERF_EVENTS > 1 ? record - METADATA_FIRST_EVENT : 0);
    }
}

void bareperf_names_changed(void)
{
    for (uint32_t cpu = 0; BAREPERF_TASKS && cpu < BAREPERF_CPUS; cpu++) {
        BAREPERF_POKE(bareperf_writers[cpu].names_changed, true);
    }
}

#if BAREPERF_TASKS
void bareperf_put_task_name(struct bareperf_writer *writer)
{
    uint32_t task = bareperf_cpu_of(writer)->task;
    bool idle = false;

    if (BAREPERF_PEEK(writer->names_changed)) {
        metadata_forget_names(writer);
        if (BAREPERF_HAS_LANES) {
            bareperf_close_lanes(writer); /* or their tasks would not be named again */
        }
    }
    *bareperf_name_slot(writer) = task + 1;
    const char *name = bareperf_port_task_name(task, &idle);
    uintptr_t numbers[] = {task, idle ? BAREPERF_TASK_IDLE : 0,
                           bareperf_text_length(name, METADATA_MAX_NAME)};
    bareperf_put_sized(writer, BAREPERF_TAG_TASK_NAME, numbers, BAREPERF_COUNT_OF(numbers), name);
}
#endif

#if BAREPERF_STACK_RECORDS
void bareperf_put_name_of(struct bareperf_writer *writer, uint32_t task, const char *name,
                          bool is_idle)
{
    uintptr_t numbers[] = {task, is_idle ? BAREPERF_TASK_IDLE : 0,
                           bareperf_text_length(name, METADATA_MAX_NAME)};

    bareperf_put_sized(writer, BAREPERF_TAG_TASK_NAME, numbers, BAREPERF_COUNT_OF(numbers), name);
}
#endif

#if BAREPERF_MAPPINGS
bool bareperf_describe_address(struct bareperf_writer *writer, uintptr_t address)
{
    uint32_t process = bareperf_cpu_of(writer)->process;
    struct bareperf_mapping mapping;

    if (BAREPERF_PEEK(writer->names_changed)) {
        metadata_forget_names(writer);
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
    uint32_t length = bareperf_text_length(mapping.path, UINT16_MAX);
    uint32_t kept = length < METADATA_MAX_PATH ? length : METADATA_MAX_PATH;
    if (!bareperf_ring_has_room(&writer->ring, (uint32_t)METADATA_MAPPING_BYTES + kept)) {
        bareperf_ring_end_chunk(&writer->ring);
        return false;
    }
    uintptr_t numbers[] = {process, mapping.start, mapping.end - mapping.start, mapping.offset,
                           kept};
    bareperf_put_sized(writer, BAREPERF_TAG_MAPPING, numbers, BAREPERF_COUNT_OF(numbers),
                       mapping.path + length - kept);

    uint32_t slot = writer->next_mapping++ % BAREPERF_KNOWN_MAPPINGS;
    writer->mappings[slot].process = process;
    writer->mappings[slot].start = mapping.start;
    writer->mappings[slot].end = mapping.end;
    return true;
}
#endif

#endif
