#include "read/classic/reader.h"

#include "base/notice.h"
#include "base/text.h"
#include "los_perf.h"
#include "read/board_names.h"
#include "read/classic/parser.h"
#include "read/converted.h"
#include "read/text/console_data.h"

enum {
    /* A raw file with no header this early is taken for something else. */
    LATEST_FIRST_HEADER = 64 * 1024,
    /* Addresses in the program that is loaded here are stored as they are; others, as offsets. */
    PROGRAM_BASE = 0x02000000,
    USUAL_BUFFER_SIZE = 20480,
    CYCLES_PER_DIVIDED_COUNT = 64,
};

struct conversion {
    struct converter *converter;
    struct recording *recording;
    struct classic_parser parser;
    uint32_t firmware;
    struct id_map roots; /* the addresses that end short chains */
    bool has_link_registers, has_times, has_doubtful_periods;
    bool log_has_divided, log_has_undivided; /* what LOS_PerfConfig printed of `predivided` */
};

/* A sample holds the ARMv7 code of a hardware event, not its id. */
static const uint8_t hardware_codes[] = {
    [PERF_COUNT_HW_CPU_CYCLES] = 0xff,          [PERF_COUNT_HW_INSTRUCTIONS] = 0x08,
    [PERF_COUNT_HW_DCACHE_REFERENCES] = 0x04,   [PERF_COUNT_HW_DCACHE_MISSES] = 0x03,
    [PERF_COUNT_HW_ICACHE_REFERENCES] = 0x14,   [PERF_COUNT_HW_ICACHE_MISSES] = 0x01,
    [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = 0x0c, [PERF_COUNT_HW_BRANCH_MISSES] = 0x10,
};

/* The codes that cores which lack one of those count in its place. */
static uint32_t usual_code(uint32_t code)
{
    switch (code) {
    case 0x68:
        return hardware_codes[PERF_COUNT_HW_INSTRUCTIONS];
    case 0x50:
        return hardware_codes[PERF_COUNT_HW_ICACHE_REFERENCES];
    case 0x21:
    case 0x76:
        return hardware_codes[PERF_COUNT_HW_BRANCH_INSTRUCTIONS];
    default:
        return code;
    }
}

static const char *event_name(struct names *names, const struct bareperf_classic_header *section,
                              uint32_t id)
{
    static const char *const kinds[] = {
        [PERF_EVENT_TYPE_HW] = "hardware",
        [PERF_EVENT_TYPE_TIMED] = "clock",
        [PERF_EVENT_TYPE_SW] = "software",
        [PERF_EVENT_TYPE_RAW] = "raw",
    };
    if (!(section->sample_type & PERF_RECORD_TYPE))
        return kinds[section->event_type];
    if (section->event_type != PERF_EVENT_TYPE_HW)
        return board_event_name(names, section->event_type, id);
    for (uint32_t i = 0; i < COUNT_OF(hardware_codes); i++) {
        if (hardware_codes[i] == usual_code(id))
            return board_event_name(names, PERF_EVENT_TYPE_HW, i);
    }
    return board_event_name(names, PERF_EVENT_TYPE_RAW, id);
}

static uint32_t object_of(struct conversion *conversion, const struct classic_address *address)
{
    const char *path = address->path;
    if (!conversion->parser.has_paths || text_equals(path, BAREPERF_CLASSIC_KERNEL_PATH))
        return conversion->firmware;
    if (!*path || text_equals(path, "invalid"))
        return NO_ID;
    struct history *history = &conversion->recording->history;
    bool is_file = strchr(path, '/') || text_equals(path, "Text");
    struct object object = {
        .path = is_file ? path : names_format(&history->names, "[%s]", path),
        .kind = is_file ? OBJECT_LINKED : OBJECT_DATA,
        .load_address = is_file && address->value >= PROGRAM_BASE ? PROGRAM_BASE : 0,
    };
    return history_add_object(history, &object);
}

static uint32_t frame_of(struct conversion *conversion, const struct classic_address *address,
                         bool is_return_address)
{
    struct given_frame frame = {
        .offset = address->value & ~1U,
        .object = object_of(conversion, address),
        .is_return_address = is_return_address,
    };
    return converter_frame(conversion->converter, &frame);
}

/*
 * A kernel task's whole chain ends with the first byte of its exit routine, which was planted there
 * and follows no call. A chain of the greatest depth is whole if it ends as a shorter one did.
 */
static void find_roots(struct conversion *conversion)
{
    struct classic_parser parser = conversion->parser;
    for (struct classic_sample raw; classic_next(&parser, &raw);) {
        if (raw.depth && raw.depth < BAREPERF_CLASSIC_MAX_DEPTH)
            *id_map_at(&conversion->roots, raw.chain[raw.depth - 1].value) = 0;
    }
}

static void add_stack(struct conversion *conversion, const struct classic_sample *raw,
                      uint64_t *chain, struct sample *sample)
{
    uint32_t mask = conversion->parser.section.sample_type;
    uint32_t length = 0;
    chain[length++] = CHAIN_GIVEN;
    if (mask & PERF_RECORD_IP) {
        sample->fields |= HAS_IP;
        sample->ip = raw->ip.value & ~1U;
        chain[length++] = frame_of(conversion, &raw->ip, false);
    }
    bool has_root =
        raw->depth && id_map_get(&conversion->roots, raw->chain[raw->depth - 1].value) != NO_ID;
    for (uint32_t i = 0; i < raw->depth; i++) {
        bool is_planted = has_root && i + 1 == raw->depth &&
                          object_of(conversion, &raw->chain[i]) == conversion->firmware;
        chain[length++] = frame_of(conversion, &raw->chain[i], !is_planted);
    }
    sample->fields |= mask & PERF_RECORD_CALLCHAIN ? HAS_CHAIN : 0;
    conversion->recording->stacks =
        (struct stack_capture){STACKS_SHALLOW, .most_entries = BAREPERF_CLASSIC_MAX_DEPTH};
    sample->stack_end = raw->depth && !has_root ? STACK_CUT : STACK_UNJUDGED;
    sample->chain = chain;
    sample->chain_length = length;
}

/* A sample has the period as it was configured, which for cycles may be in units of 64. */
static uint64_t period_of(struct conversion *conversion, const struct classic_sample *raw)
{
    const struct bareperf_classic_header *section = &conversion->parser.section;
    bool is_hardware =
        section->event_type == PERF_EVENT_TYPE_HW || section->event_type == PERF_EVENT_TYPE_RAW;
    bool has_code = section->sample_type & PERF_RECORD_TYPE;
    if (!is_hardware || (has_code && raw->event_id != hardware_codes[PERF_COUNT_HW_CPU_CYCLES]))
        return raw->period;
    if (has_code && conversion->log_has_divided && !conversion->log_has_undivided)
        return (uint64_t)raw->period * CYCLES_PER_DIVIDED_COUNT;
    conversion->has_doubtful_periods |=
        conversion->log_has_divided || !conversion->log_has_undivided;
    return raw->period;
}

static void add_sample(struct conversion *conversion, const struct classic_sample *raw)
{
    struct recording *recording = conversion->recording;
    struct history *history = &recording->history;
    const struct bareperf_classic_header *section = &conversion->parser.section;
    uint32_t mask = section->sample_type;
    struct sample sample = converter_blank_sample();
    sample.fields = HAS_SECTION;
    sample.section = section->section;

    struct event event = {.name = event_name(&history->names, section, raw->event_id)};
    if (mask & PERF_RECORD_PERIOD) {
        struct event described = board_event(section->event_type, NO_ID);
        event.kind = described.kind;
        event.unit = described.unit;
        sample.period = period_of(conversion, raw);
    }
    sample.event = recording_add_event(recording, event);
    if (mask & PERF_RECORD_CPU) {
        sample.fields |= HAS_CPU;
        sample.cpu = raw->cpu;
    }
    if (mask & PERF_RECORD_PID)
        sample.pid = raw->pid;
    if (mask & PERF_RECORD_TID) {
        sample.fields |= HAS_TASK;
        sample.tid = raw->tid;
        if (!history_task_name(history, raw->tid, 0, &ALL_TIME))
            history_name_task(history, 0, raw->tid, board_task_name(&history->names, raw->tid));
    }
    if (mask & PERF_RECORD_TIMESTAMP) {
        sample.fields |= HAS_TIME;
        sample.time = raw->time;
        conversion->has_times = true;
    }
    conversion->has_link_registers |=
        mask & PERF_RECORD_IP && section->event_type != PERF_EVENT_TYPE_SW;
    uint64_t chain[2 + BAREPERF_CLASSIC_MAX_DEPTH];
    add_stack(conversion, raw, chain, &sample);
    converter_add(conversion->converter, &sample);
}

static void warn(const struct conversion *conversion)
{
    const char *name = conversion->recording->name;
    const struct classic_parser *parser = &conversion->parser;
    if (conversion->has_link_registers)
        notice_warning("%s: LiteOS-A's own perf stores the link register as the IP, so a leaf "
                       "function's samples go to its caller; bareperf's port stores the true IP",
                       name);
    if (parser->skipped_bytes)
        notice_warning("%s: %zu bytes are not samples and are left out, the first at offset %zu of "
                       "the data; after damage, this format resumes only at the next section",
                       name, parser->skipped_bytes, parser->first_skipped);
    if (parser->is_cut)
        notice_warning("%s: the data is cut short, in the middle of a sample", name);
    if (conversion->has_doubtful_periods)
        notice_note("%s: this format does not say whether cycles were predivided (-d 1); if they "
                    "were, the true totals are 64 times those shown",
                    name);
    if (conversion->has_times)
        notice_note("%s: this format has no clock rate, so each tick is shown as a nanosecond",
                    name);
}

static bool is_raw(struct bytes input)
{
    return !input_is_elf(input) &&
           classic_has_header((struct bytes){input.data, MIN(input.size, LATEST_FIRST_HEADER)});
}

static bool log_holds(struct bytes log, const char *text)
{
    return memmem(log.data, log.size, text, strlen(text)) != NULL;
}

static struct error *convert(struct converter *converter, struct recording *recording)
{
    byte_list printed = {0};
    struct bytes data = recording->input;
    if (!is_raw(data)) {
        struct console_totals totals = console_decode_log(data, &printed);
        console_totals_warn(&totals, recording->name);
        recording->lost = totals.lost;
        recording->has_unknown_losses = totals.bytes_received < printed.count;
        data = bytes_of(&printed);
    }
    struct conversion conversion = {
        .converter = converter,
        .recording = recording,
        .parser = classic_parser_over(data),
        .firmware = history_map_firmware(&recording->history, 0, NULL),
        .log_has_divided = printed.count && log_holds(recording->input, "predivided: 1"),
        .log_has_undivided = printed.count && log_holds(recording->input, "predivided: 0"),
    };
    recording->machine.arch = ARCH_ARM;
    find_roots(&conversion);
    for (struct classic_sample raw; classic_next(&conversion.parser, &raw);)
        add_sample(&conversion, &raw);
    warn(&conversion);
    if (recording->has_unknown_losses && data.size <= USUAL_BUFFER_SIZE &&
        data.size + conversion.parser.largest_sample > USUAL_BUFFER_SIZE)
        notice_warning("%s: the data fills LiteOS-A's usual buffer of %d bytes, so later samples "
                       "were probably dropped, which this format does not count",
                       recording->name, USUAL_BUFFER_SIZE);
    recording->lost += conversion.parser.damaged_samples;
    recording->has_unknown_losses |= conversion.parser.damaged_samples != 0;
    id_map_free(&conversion.roots);
    vec_free(&printed);
    return NULL;
}

static bool recognises(struct bytes input)
{
    if (is_raw(input))
        return true;
    byte_list printed = {0};
    console_decode_log(input, &printed);
    bool is_classic = classic_has_header(bytes_of(&printed));
    vec_free(&printed);
    return is_classic;
}

static struct error *open_classic(struct recording *recording)
{
    return converted_open(recording, convert);
}

const struct reader classic_reader = {
    "LiteOS-A perf", recognises, open_classic, converted_read_slice, NULL, converted_close,
};
