/*
 * perf.data, with every stack as a plain call chain. The profile knows places as offsets in
 * objects, so each object gets an address of its own, and each process maps those that it uses.
 */
#include "base/input.h"
#include "base/notice.h"
#include "base/text.h"
#include "export/export.h"
#include "symbol/binary.h"
#include "write/writer.h"

#include <sys/mman.h>

#define FIRST_FILE_ADDRESS 0x100000000000U
#define FILE_SPACING 0x100000000U

/* To perf, id 0 is Linux's idle task, which has no maps; and it cannot do without an id. */
enum {
    ID_FOR_NONE = 0x7e000000,
    ID_FOR_ZERO = 0x7e000001,
};

enum {
    MOST_CHAIN_WORDS = 8000, /* so that a sample fits in a record */
    COPY_BYTES = 1 << 20,    /* at a time, so that the file is never in memory as a whole */
};

/* As uname spells them. */
static const char *const machine_names[] = {
    [ARCH_UNKNOWN] = "unknown", [ARCH_X86] = "i686",        [ARCH_X86_64] = "x86_64",
    [ARCH_ARM] = "arm",         [ARCH_CORTEX_M] = "arm",    [ARCH_AARCH64] = "aarch64",
    [ARCH_RISCV32] = "riscv32", [ARCH_RISCV64] = "riscv64",
};

struct placement {
    uint64_t base;                      /* added to an offset */
    uint64_t lowest_offset, end_offset; /* of its frames */
    const struct elf_file *linked_file; /* if offsets are addresses in this file */
};

struct converter {
    const struct profile *profile;
    struct writer writer;
    struct out record;
    struct placement *placements; /* of each object */
    bool is_from_target;
    struct id_map mapped;        /* (pid, object) */
    struct id_map name_by_tid;   /* to a context */
    struct record_origin origin; /* of the sample at hand */
    VEC(uint64_t) chain;
};

static void place_object(struct converter *self, uint32_t id)
{
    const struct profile_object *object = &self->profile->objects.items[id];
    const struct object *recorded = export_recorded_object(self->profile, object);
    struct placement *placement = &self->placements[id];
    if (!recorded)
        return;
    if (object->kind == OBJECT_FILE || object->kind == OBJECT_VDSO)
        placement->base = FIRST_FILE_ADDRESS + id * FILE_SPACING;
    else if (object->kind == OBJECT_MODULE)
        placement->base = recorded->load_address;
    if (object->kind != OBJECT_FIRMWARE && object->kind != OBJECT_LINKED)
        return;
    self->is_from_target = true;
    struct symbolizer *symbolizer = self->profile->sources->items[object->source].symbolizer;
    const struct binary *binary = symbolizer_binary(symbolizer, object->id, NULL);
    if (binary)
        placement->linked_file = binary_file(binary);
    else
        notice_warning("perf will have no names for %s; pass --elf", object->name);
    /* Several programs may be linked at one address. */
    placement->base = object->kind == OBJECT_LINKED ? FIRST_FILE_ADDRESS + id * FILE_SPACING : 0;
}

static void place_objects(struct converter *self)
{
    const struct profile *profile = self->profile;
    self->placements = mem_array(struct placement, profile->objects.count);
    for (uint32_t id = 0; id < profile->objects.count; id++) {
        self->placements[id].lowest_offset = UINT64_MAX;
        place_object(self, id);
    }
    vec_each(frame, &profile->frames) {
        struct placement *placement = &self->placements[frame->object];
        placement->lowest_offset = MIN(placement->lowest_offset, frame->offset);
        placement->end_offset = MAX(placement->end_offset, frame->offset + 1);
    }
}

static void send_map(struct converter *self, const struct profile_object *object, const char *path,
                     struct mapping mapping)
{
    struct mmap2_record map = {
        .pid = object_kind_is_kernel(object->kind) ? NO_ID : self->origin.pid,
        .tid = object_kind_is_kernel(object->kind) ? 0 : self->origin.tid,
        .start = mapping.start,
        .size = mapping.end - mapping.start,
        .offset = mapping.offset,
        .protection = PROT_READ | PROT_EXEC,
        .flags = MAP_PRIVATE,
    };
    uint16_t misc =
        object_kind_is_kernel(object->kind) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    const struct build_id *id = &export_recorded_object(self->profile, object)->build_id;
    if (id->size && id->size <= sizeof map.build_id) {
        misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
        map.build_id_size = id->size;
        memcpy(map.build_id, id->bytes, id->size);
    }
    record_begin(&self->record, PERF_RECORD_MMAP2, misc);
    out_bytes(&self->record, &map.pid, sizeof map - sizeof map.header);
    out_bytes(&self->record, path, strlen(path) + 1);
    record_send(&self->record, &self->origin, &self->writer.sink);
}

static void map_segments(struct converter *self, const struct profile_object *object,
                         const struct placement *placement)
{
    char *path = realpath(placement->linked_file->path, NULL);
    vec_each(segment, &placement->linked_file->segments) {
        uint64_t start = placement->base + segment->address;
        if (segment->is_executable)
            send_map(
                self, object, path ? path : placement->linked_file->path,
                (struct mapping){start, start + segment->file_size, .offset = segment->offset});
    }
    free(path);
}

static void map_object(struct converter *self, uint32_t id)
{
    const struct profile_object *object = &self->profile->objects.items[id];
    const struct object *recorded = export_recorded_object(self->profile, object);
    const struct placement *placement = &self->placements[id];
    uint32_t *seen = id_map_at(
        &self->mapped, id_pair(object_kind_is_kernel(object->kind) ? 0 : self->origin.pid, id));
    if (*seen != NO_ID || !recorded)
        return;
    *seen = id;
    uint64_t first = placement->base ? 0 : placement->lowest_offset;
    struct mapping mapping = {placement->base + first, placement->base + placement->end_offset,
                              .offset = first};
    if (placement->linked_file) {
        map_segments(self, object, placement);
    } else if (object->kind == OBJECT_KERNEL && recorded->anchor) {
        char *path = mem_format("%s%s", object->path, recorded->anchor);
        mapping.start = MIN(mapping.start, recorded->load_address);
        mapping.offset = recorded->load_address;
        send_map(self, object, path, mapping);
        free(path);
    } else {
        send_map(self, object, object->path, mapping);
    }
}

static uint32_t perf_id(const struct converter *self, uint32_t id)
{
    if (id == NO_ID)
        return ID_FOR_NONE;
    return id == 0 && self->is_from_target ? ID_FOR_ZERO : id;
}

static void name_task(struct converter *self, uint32_t context)
{
    const struct context *contexts = self->profile->contexts.items;
    uint32_t *named = id_map_at(&self->name_by_tid, self->origin.tid);
    if (*named != NO_ID && contexts[*named].task == contexts[context].task)
        return;
    *named = context;
    record_begin(&self->record, PERF_RECORD_COMM, 0);
    out_u32(&self->record, self->origin.pid);
    out_u32(&self->record, self->origin.tid);
    out_inert(&self->record, contexts[context].task);
    out_char(&self->record, '\0');
    record_send(&self->record, &self->origin, &self->writer.sink);
}

static void convert_sample(struct converter *self, const struct kept_sample *sample)
{
    const struct profile *profile = self->profile;
    const struct context *context = &profile->contexts.items[sample->context];
    self->origin = (struct record_origin){
        .pid = perf_id(self, context->pid == NO_ID ? context->tid : context->pid),
        .tid = perf_id(self, context->tid),
        .time = sample->time,
        .cpu = context->cpu == NO_ID ? 0 : context->cpu,
        .id = context->event + 1,
    };
    /* A target's task may show up under several process ids, and perf allows it only one. */
    if (self->is_from_target)
        self->origin.pid = self->origin.tid;
    name_task(self, sample->context);

    self->chain.count = 0;
    uint64_t mode = 0;
    for (uint32_t stack = sample->stack; stack != NO_ID && self->chain.count < MOST_CHAIN_WORDS;
         stack = profile->stacks.items[stack].parent) {
        const struct frame *frame = profile_leaf(profile, stack);
        if (frame->is_inlined || (mode && text_equals(frame->function, CUT_NAME)))
            continue;
        uint64_t marker = frame->is_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
        if (marker != mode)
            vec_push(&self->chain, marker);
        mode = marker;
        map_object(self, frame->object);
        /* perf looks a return address up as it is, which after a last call is the next function. */
        vec_push(&self->chain,
                 self->placements[frame->object].base + frame->offset - frame->is_return_address);
    }
    if (self->chain.count)
        record_send_sample(&self->record,
                           &(struct made_sample){self->origin, self->chain.items[1], sample->period,
                                                 true, self->chain.items, self->chain.count},
                           &self->writer.sink);
}

static written_event_list describe_events(const struct profile *profile)
{
    written_event_list events = {0};
    vec_each(event, &profile->events) {
        struct written_event *written = vec_add(&events);
        bool is_time = event->about.unit == UNIT_NANOSECONDS;
        written->name = event->about.name;
        written->attr = (struct perf_event_attr){
            .type = is_time ? PERF_TYPE_SOFTWARE : PERF_TYPE_RAW,
            .size = sizeof written->attr,
            .config = is_time ? PERF_COUNT_SW_CPU_CLOCK : events.count,
            .sample_period = MAX(event->total.period / MAX(event->total.samples, 1), 1),
            .sample_type = MADE_SAMPLE_FIELDS | PERF_SAMPLE_CALLCHAIN,
            .sample_id_all = true,
        };
        vec_push(&written->ids, events.count);
    }
    return events;
}

static void send_losses(struct converter *self)
{
    if (!self->profile->lost)
        return;
    record_begin(&self->record, PERF_RECORD_LOST_SAMPLES, 0);
    out_u64(&self->record, self->profile->lost);
    self->origin.id = 1;
    record_send(&self->record, &self->origin, &self->writer.sink);
}

/* As folded stacks have. */
static bool has_names_only(const struct profile *profile)
{
    vec_each(frame, &profile->frames) {
        if (frame->offset)
            return false;
    }
    return profile->frames.count != 0;
}

/* The header holds sizes that are known last, and `out` may be a pipe: hence the spool. */
struct error *export_perf_data(const struct export_job *job, struct out *out)
{
    const struct profile *profile = job->profile;
    if (has_names_only(profile))
        return error_new("perf.data needs the addresses of samples, and these have only names");
    struct out spool;
    TRY(spool_open(&spool));
    written_event_list events = describe_events(profile);
    struct converter self = {.profile = profile};
    const char *arch = machine_names[profile->sources->items[0].recording->machine.arch];
    writer_begin(&self.writer, &(struct writer_setup){
                                   .events = &events, .file = spool.file, .foreign_arch = arch});
    place_objects(&self);
    vec_each(sample, &profile->samples)
        convert_sample(&self, sample);
    send_losses(&self);
    writer_finish(&self.writer);
    spool.failure = self.writer.failure;

    writer_free(&self.writer);
    written_events_free(&events);
    out_abandon(&self.record);
    free(self.placements);
    id_map_free(&self.mapped);
    id_map_free(&self.name_by_tid);
    vec_free(&self.chain);

    struct bytes file;
    TRY(spool_to_input(&spool, &file));
    for (size_t offset = 0; offset < file.size; offset += COPY_BYTES) {
        size_t size = MIN(file.size - offset, COPY_BYTES);
        out_bytes(out, file.data + offset, size);
        input_release(file, offset, size);
    }
    input_close(&file);
    return NULL;
}
