#include "record/run/live.h"

#include "base/text.h"
#include "read/perf/layout.h"
#include "read/perf/registers.h"
#include "read/perf/sideband.h"
#include "record/clock.h"
#include "record/linux/sampling.h"
#include "record/run/leaf_frames.h"
#include "symbol/binary.h"
#include "symbol/process_files.h"
#include "symbol/store.h"
#include "unwind/unwinder.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The fields before a call chain, each of which is one word. */
#define WORD_FIELDS (COMMON_SAMPLE_FIELDS | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD)

#define STACK_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* Records come in order of time, but for those that were being written during a drain. */
#define LATEST_RECORD_NS NS_PER_SECOND

struct live {
    struct record_sink sink;
    struct live_setup setup;
    struct recording *recording;
    struct perf_layout *layouts;
    struct id_map event_by_id;
    size_t objects_seen;
    struct keeper *keeper;

    struct symbol_options symbol_options;
    struct symbolizer *symbolizer;
    struct unwinder *unwinder;       /* made when first needed */
    struct leaf_frames *leaf_frames; /* likewise */
    uint64_t undecodable;
    struct perf_scratch scratch;
    struct out rewritten;
    uint8_t *stack_copy;
};

static struct perf_record view_of(const struct perf_event_header *record)
{
    return (struct perf_record){
        record->type, record->misc,
        cursor_over(record + 1, record->size - sizeof *record, HOST_IS_BIG_ENDIAN)};
}

struct symbolizer *live_symbolizer(struct live *live)
{
    if (!live->symbolizer)
        error_free(symbolizer_new(live->recording, &live->symbol_options, &live->symbolizer));
    return live->symbolizer;
}

static bool has_unwinder(struct live *live)
{
    if (live_symbolizer(live) && !live->unwinder)
        live->unwinder = unwinder_new(live->recording, live->symbolizer);
    return live->unwinder != NULL;
}

static void write_identity(struct writer *writer, const struct object *object,
                           struct kept_file kept)
{
    if (kept.build_id.size)
        writer_add_build_id(writer, object->path, object_kind_is_kernel(object->kind),
                            kept.build_id.bytes, kept.build_id.size);
    if (kept.digest) {
        char *key = perf_digest_key(object);
        uint64_t digest = htole64(kept.digest);
        writer_add_build_id(writer, key, false, (const uint8_t *)&digest, sizeof digest);
        free(key);
    }
}

static void note_new_objects(struct live *live, bool is_code)
{
    const struct history *history = &live->recording->history;
    for (; live->objects_seen < history->objects.count; live->objects_seen++) {
        const struct object *object = &history->objects.items[live->objects_seen];
        struct kept_file kept = live->keeper && is_code ? keeper_add(live->keeper, object)
                                                        : (struct kept_file){object->build_id, 0};
        if (live->setup.writer)
            write_identity(live->setup.writer, object, kept);
        /* A file that only its process leads to may be out of reach by its first sample. */
        if (is_code && object->kind == OBJECT_FILE && access(object->path, F_OK) != 0 &&
            has_unwinder(live))
            symbolizer_binary(live->symbolizer, (uint32_t)live->objects_seen, NULL);
    }
}

/* Whether the record only replaces a file's code by a copy of it, which keeps its names. */
static bool moves_text(struct live *live, const struct perf_event_header *record)
{
    const struct mmap2_record *map = (const struct mmap2_record *)record;
    if (record->type != PERF_RECORD_MMAP2 ||
        (record->misc & (PERF_RECORD_MISC_MMAP_DATA | PERF_RECORD_MISC_MMAP_BUILD_ID)))
        return false;
    const struct history *history = &live->recording->history;
    const struct mapping *old =
        history_locate(history, MODE_USER, map->pid, map->start, record_time(record));
    if (!old || map->start + map->size > old->end ||
        history->objects.items[old->object].kind != OBJECT_FILE ||
        (map->inode && !text_ends_with(map->path, DELETED_MARK)) || !has_unwinder(live))
        return false;
    struct binary *binary = symbolizer_binary(live->symbolizer, old->object, NULL);
    uint64_t linked;
    return binary && binary_address(binary, mapping_offset(old, map->start), &linked) &&
           process_holds_code(map->pid, map->start, binary_file(binary), linked);
}

static void unwind(struct live *live, struct sample *sample, bool replaces_chain)
{
    if (sample->registers && has_unwinder(live))
        (replaces_chain ? unwinder_replace_chain : unwinder_complete)(live->unwinder, sample);
}

/* Copies a part of a record, unless it is to be dropped. */
static void pass_part(struct cursor *body, uint64_t size, bool is_kept, struct out *out)
{
    const uint8_t *part = cursor_take(body, size);
    if (part && is_kept)
        out_bytes(out, part, (size_t)size);
}

/* Sends the record with the sample's chain in place of its own, and without `dropped` fields. */
static void rewrite(struct live *live, const struct perf_event_header *record,
                    const struct sample *sample, uint64_t dropped)
{
    const struct perf_layout *layout = &live->layouts[sample->event];
    struct out *out = &live->rewritten;
    struct cursor body = view_of(record).body;
    record_begin(out, record->type, record->misc);
    pass_part(&body, 8ULL * (unsigned)__builtin_popcountll(layout->sample_type & WORD_FIELDS), true,
              out);
    cursor_take_array(&body, cursor_u64(&body), 8);

    size_t other_bytes = record->size - sample->stacks[0].bytes.size;
    size_t length = MIN(sample->chain_length, (MAX_RECORD_SIZE - other_bytes) / 8);
    out_u64(out, length);
    out_bytes(out, sample->chain, length * 8);

    if (layout->sample_type & PERF_SAMPLE_RAW)
        pass_part(&body, sizeof(uint32_t) + sample->payload.size, true, out);
    struct cursor ahead = body;
    if (layout->sample_type & PERF_SAMPLE_BRANCH_STACK)
        pass_part(&body, 8 + cursor_u64(&ahead) * sizeof(struct perf_branch_entry), true, out);
    ahead = body;
    uint64_t register_count = cursor_u64(&ahead) ? layout->user_register_count : 0;
    pass_part(&body, 8 + 8 * register_count, !(dropped & PERF_SAMPLE_REGS_USER), out);
    ahead = body;
    uint64_t stack_size = cursor_u64(&ahead);
    pass_part(&body, stack_size ? stack_size + 16 : 8, !(dropped & PERF_SAMPLE_STACK_USER), out);
    pass_part(&body, cursor_left(&body), true, out);
    record_send(out, NULL, live->setup.next);
}

/*
 * The caller that a frame-pointer chain lacks after its leaf, or 0. False if that takes the
 * unwinder. `rest` is what follows the record's registers.
 */
static bool find_missed_caller(struct live *live, const struct sample_head *head, uint64_t leaf,
                               uint64_t first_caller, struct cursor rest, uint64_t *caller)
{
    const struct history *history = &live->recording->history;
    if (!live->leaf_frames)
        live->leaf_frames = leaf_frames_new(history, live->unwinder);
    int frame = leaf_frames_find(live->leaf_frames, head->pid, head->time, leaf);
    *caller = 0;
    if (frame < 0)
        return frame == LEAF_IS_FRAMED;

    uint64_t room = cursor_u64(&rest);
    const uint8_t *stack = cursor_take(&rest, room);
    uint64_t copied = cursor_u64(&rest);
    uintptr_t address;
    if (!stack || (size_t)frame + sizeof address > MIN(room, copied))
        return true;
    memcpy(&address, stack + frame, sizeof address);
    /* Rare: recursion, or a function that keeps a frame after all. */
    if (address == first_caller)
        return false;
    const struct mapping *code =
        history_locate(history, MODE_USER, head->pid, address - 1, head->time);
    *caller = address;
    return code && history->objects.items[code->object].kind != OBJECT_DATA;
}

/*
 * A short cut past decoding, unwinding and rewrite() for the usual sample of --call-graph fp, with
 * the same result. False if the sample is not one.
 */
static bool pass_frame_chain(struct live *live, const struct perf_event_header *record,
                             uint32_t event)
{
    const struct perf_layout *layout = &live->layouts[event];
    if ((layout->sample_type & ~(uint64_t)WORD_FIELDS) != (PERF_SAMPLE_CALLCHAIN | STACK_FIELDS))
        return false;
    struct cursor body = view_of(record).body;
    uint64_t field_bytes = 8ULL * (unsigned)__builtin_popcountll(layout->sample_type & WORD_FIELDS);
    cursor_take(&body, field_bytes);
    uint64_t length = cursor_u64(&body);
    const uint64_t *chain = (const void *)cursor_take_array(&body, length, 8);
    if (cursor_u64(&body) != NATIVE_REGISTERS || !chain)
        return false;
    cursor_take_array(&body, layout->user_register_count, 8);

    size_t inner = 2; /* the entries up to the user's leaf */
    while (inner <= length && chain[inner - 2] != CHAIN_USER)
        inner++;
    uint64_t caller;
    if (inner > length || !has_unwinder(live) ||
        !find_missed_caller(live, (const struct sample_head *)record, chain[inner - 1],
                            inner < length ? chain[inner] : 0, body, &caller))
        return false;

    struct out *out = &live->rewritten;
    record_begin(out, record->type, record->misc);
    out_bytes(out, record + 1, field_bytes);
    out_u64(out, length + (caller != 0));
    out_bytes(out, chain, inner * 8);
    if (caller)
        out_u64(out, caller);
    out_bytes(out, chain + inner, (length - inner) * 8);
    record_send(out, NULL, live->setup.next);
    return true;
}

/* A loss takes its place, so that the file counts it too. */
static void drop_undecodable(struct live *live)
{
    live->undecodable++;
    live->recording->lost++;
    record_begin(&live->rewritten, PERF_RECORD_LOST, 0);
    out_u64(&live->rewritten, 0);
    out_u64(&live->rewritten, 1);
    record_send(&live->rewritten, &(struct record_origin){.time = record_clock_ns()},
                live->setup.next);
}

static void take_sample(struct live *live, const struct perf_event_header *record)
{
    uint32_t event = record->size < sizeof(struct sample_head)
                         ? NO_ID
                         : live_event(live, ((const struct sample_head *)record)->id);
    if (event == NO_ID) {
        drop_undecodable(live);
        return;
    }
    struct sink *observer = live->setup.observer;
    uint64_t dropped = live->setup.events->items[event].stack_fields;
    if (!observer && !dropped) {
        live->setup.next->take(live->setup.next, record);
        return;
    }
    bool replaces_chain = live->setup.events->items[event].replaces_chain;
    if (!observer && dropped == STACK_FIELDS && !replaces_chain &&
        pass_frame_chain(live, record, event))
        return;

    struct perf_record view = view_of(record);
    struct sample sample;
    if (!perf_decode_sample(&live->layouts[event], &view, &live->scratch, &sample)) {
        drop_undecodable(live);
        return;
    }
    sample.event = event;
    if (dropped)
        unwind(live, &sample, replaces_chain);
    if (dropped & PERF_SAMPLE_REGS_USER)
        sample.registers = NULL;
    if (observer)
        observer->sample(observer, &sample);
    if (dropped)
        rewrite(live, record, &sample, dropped);
    else
        live->setup.next->take(live->setup.next, record);
}

static void take_record(struct record_sink *sink, const struct perf_event_header *record)
{
    struct live *live = (struct live *)sink;
    if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(live, record);
        return;
    }
    if (moves_text(live, record))
        return;
    if (perf_is_sideband(record->type)) {
        struct perf_record view = view_of(record);
        uint64_t time = record_time(record);
        perf_sideband_apply(&live->recording->history, NULL, &view, time);
        history_expire(&live->recording->history, time - MIN(time, LATEST_RECORD_NS));
        note_new_objects(live, !(record->misc & PERF_RECORD_MISC_MMAP_DATA));
    }
    if (record->type == PERF_RECORD_LOST)
        live->recording->lost += ((const struct lost_record *)record)->count;
    else if (record->type == PERF_RECORD_LOST_SAMPLES)
        live->recording->lost += *(const uint64_t *)(record + 1);
    live->setup.next->take(live->setup.next, record);
}

static void expect_sample(struct record_sink *sink, uint64_t ip)
{
    struct live *live = (struct live *)sink;
    if (live->leaf_frames)
        leaf_frames_expect(live->leaf_frames, ip);
}

static void describe_machine(struct recording *recording)
{
    struct utsname system = {0};
    uname(&system);
    recording->machine = (struct machine){
        .arch = perf_arch_from_name(system.machine),
        .is_big_endian = HOST_IS_BIG_ENDIAN,
        .host_name = names_add(&recording->history.names, system.nodename),
        .kernel_release = names_add(&recording->history.names, system.release),
        .cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_CONF),
    };
}

struct live *live_new(const struct live_setup *setup)
{
    struct live *live = mem_new(struct live);
    live->sink = (struct record_sink){take_record, expect_sample};
    live->setup = *setup;
    live->keeper = setup->keeps_files ? keeper_new() : NULL;
    struct recording *recording = live->recording = mem_new(struct recording);
    recording->name = "the live recording";
    describe_machine(recording);
    perf_sideband_begin(&recording->history, NULL);

    live->layouts = mem_array(struct perf_layout, setup->opened->count);
    for (uint32_t i = 0; i < setup->opened->count; i++) {
        const struct written_event *opened = &setup->opened->items[i];
        live->layouts[i] = perf_layout_for(&opened->attr, recording->machine.arch);
        vec_each(id, &opened->ids)
            *id_map_at(&live->event_by_id, *id) = i;
        struct event *event = vec_add(&recording->events);
        event->name = names_add(&recording->history.names, opened->name);
        if (opened->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
            recording->stacks = (struct stack_capture){
                .method =
                    setup->events->items[i].replaces_chain ? STACKS_UNWOUND : STACKS_BY_KERNEL,
                .searched_bytes = opened->attr.sample_stack_user};
        if (event_is_clock(&setup->events->items[i])) {
            event->kind = EVENT_CLOCK;
            event->unit = UNIT_NANOSECONDS;
        }
    }
    return live;
}

static void close_files(struct live *live)
{
    leaf_frames_free(live->leaf_frames);
    if (live->unwinder)
        unwinder_free(live->unwinder);
    if (live->symbolizer)
        symbolizer_free(live->symbolizer);
    live->leaf_frames = NULL;
    live->unwinder = NULL;
    live->symbolizer = NULL;
}

void live_forget(struct live *live)
{
    close_files(live);
    struct history *history = &live->recording->history;
    history_drop_unused_objects(history, record_clock_ns() - LATEST_RECORD_NS);
    live->objects_seen = 0;
    note_new_objects(live, true);
}

void live_free(struct live *live)
{
    if (!live)
        return;
    if (live->keeper)
        keeper_finish(live->keeper);
    close_files(live);
    recording_close(live->recording);
    id_map_free(&live->event_by_id);
    perf_scratch_free(&live->scratch);
    out_abandon(&live->rewritten);
    free(live->layouts);
    free(live->stack_copy);
    free(live);
}

struct record_sink *live_sink(struct live *live)
{
    return &live->sink;
}

struct recording *live_recording(struct live *live)
{
    return live->recording;
}

uint64_t live_undecodable(const struct live *live)
{
    return live->undecodable;
}

uint32_t live_event(const struct live *live, uint64_t id)
{
    return id_map_get(&live->event_by_id, id);
}

static struct bytes copy_stack(struct live *live, int memory, uint64_t address)
{
    if (!live->stack_copy)
        live->stack_copy = mem_alloc(MAX_STACK_BYTES, 1);
    ssize_t size = pread(memory, live->stack_copy, MAX_STACK_BYTES, (off_t)address);
    return (struct bytes){live->stack_copy, (size_t)MAX(size, 0)};
}

void live_locate_task(struct live *live, uint64_t mask, const uint64_t *values,
                      struct made_sample *made)
{
    struct registers registers = {0};
    uint64_t stack_pointer;
    struct cursor words =
        cursor_over(values, 8 * (size_t)__builtin_popcountll(mask), HOST_IS_BIG_ENDIAN);
    if (!perf_registers_decode(live->recording->machine.arch, sizeof(long) == 4, mask, words,
                               &registers, &stack_pointer))
        return;
    made->ip = registers.pc;
    if (!made->has_chain)
        return;
    registers.mode = MODE_USER;
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/mem", made->origin.tid);
    int memory = open(path, O_RDONLY | O_CLOEXEC);
    struct sample sample = {
        .fields = HAS_IP | HAS_TASK | HAS_TIME | HAS_CHAIN,
        .pid = made->origin.pid,
        .tid = made->origin.tid,
        .time = made->origin.time,
        .mode = MODE_USER,
        .ip = registers.pc,
        .registers = &registers,
        .stacks = {{stack_pointer, copy_stack(live, memory, stack_pointer), NULL}},
    };
    if (has_unwinder(live))
        unwinder_complete_stopped(live->unwinder, &sample, memory);
    if (memory >= 0)
        close(memory);
    made->chain = sample.chain;
    made->chain_length = sample.chain_length;
}
