#include "read/perf/sideband.h"

#include "base/text.h"
#include "read/perf/simpleperf.h"

#include <inttypes.h>
#include <sys/mman.h>

#define DIGEST_MARK "[digest] "

enum {
    LONGEST_BUILD_ID = 20
};

static struct build_id build_id_from(const uint8_t *bytes, size_t size)
{
    struct build_id id = {.size = bytes ? (uint8_t)MIN(size, LONGEST_BUILD_ID) : 0};
    if (id.size)
        memcpy(id.bytes, bytes, id.size);
    return id;
}

static struct build_id *build_id_for(struct perf_build_ids *ids, const char *path)
{
    uint32_t path_id = names_id(&ids->paths, path, strlen(path));
    if (path_id == ids->by_path_id.count)
        vec_push(&ids->by_path_id, (struct build_id){0});
    return &ids->by_path_id.items[path_id];
}

char *perf_digest_key(const struct object *object)
{
    return mem_format(DIGEST_MARK "%" PRIu64 " %s", object->inode, object->path);
}

static uint64_t digest_for(struct perf_build_ids *ids, const struct object *object)
{
    char *key = perf_digest_key(object);
    const struct build_id *id = build_id_for(ids, key);
    free(key);
    struct cursor bytes = cursor_over(id->bytes, id->size, false);
    return cursor_u64(&bytes);
}

static bool is_of_guest(const struct perf_record *record)
{
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

void perf_build_ids_add(struct perf_build_ids *ids, const struct perf_record *entry)
{
    struct cursor body = entry->body;
    cursor_u32(&body); /* pid */
    const uint8_t *field = cursor_take(&body, PERF_BUILD_ID_FIELD_SIZE);
    const char *path = cursor_string(&body);
    if (body.overran || !field || is_of_guest(entry))
        return;
    ids->has_digests |= text_starts_with(path, DIGEST_MARK);
    bool has_size = entry->misc & PERF_MISC_BUILD_ID_SIZE;
    /* perf names the kernel by its vmlinux, if it found one. */
    bool is_kernel = (entry->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
                     text_starts_with(text_base_name(path), "vmlinux");
    *build_id_for(ids, is_kernel ? PERF_KERNEL_NAME : path) =
        build_id_from(field, has_size ? field[LONGEST_BUILD_ID] : LONGEST_BUILD_ID);
}

void perf_build_ids_free(struct perf_build_ids *ids)
{
    names_free(&ids->paths);
    vec_free(&ids->by_path_id);
}

static void add_mapping(struct history *history, struct perf_build_ids *ids, uint64_t time,
                        uint32_t pid, struct object *object, struct mapping mapping)
{
    if (ids && !object->build_id.size)
        object->build_id = *build_id_for(ids, object->path);
    if (ids && ids->has_digests && !object->build_id.size && object->kind == OBJECT_FILE)
        object->digest = digest_for(ids, object);
    object->first_pid = pid;
    object->first_time = time;
    object->first_offset = mapping.offset;
    mapping.object = history_add_object(history, object);
    history_map(history, time, pid, mapping);
}

void perf_sideband_begin(struct history *history, struct perf_build_ids *ids)
{
    history_describe_task(history, 0, PERF_IDLE_TID, (struct task){"swapper", TASK_IDLE});
    add_mapping(history, ids, 0, KERNEL_PID,
                &(struct object){.path = PERF_KERNEL_NAME, .kind = OBJECT_KERNEL},
                (struct mapping){.end = UINT64_MAX});
}

static void describe_kernel_object(struct object *object, struct mapping *mapping)
{
    if (text_starts_with(object->path, PERF_KERNEL_NAME)) {
        /* The name goes on with a symbol, and the offset is that symbol's address. */
        const char *anchor = object->path + strlen(PERF_KERNEL_NAME);
        object->anchor = *anchor && mapping->offset ? anchor : NULL;
        object->load_address = object->anchor ? mapping->offset : 0;
        object->path = PERF_KERNEL_NAME;
        object->kind = OBJECT_KERNEL;
        mapping->offset = mapping->start;
    } else {
        object->load_address = mapping->start;
        object->kind = OBJECT_MODULE;
        mapping->offset = 0;
    }
}

static bool has_no_file(const char *path)
{
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                           "[heap]", "[stack",    "[anon"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(path, prefixes[i]))
            return true;
    }
    return !*path;
}

static bool is_library(const char *path)
{
    const char *name = text_base_name(path);
    return strstr(name, ".so") || text_ends_with(name, ".node") || text_starts_with(name, "memfd:");
}

/* A loader maps code privately. A JIT compiler shares it with a view that it writes through. */
static bool is_generated(const struct object *object, const struct mapping *mapping)
{
    return has_no_file(object->path) || (mapping->is_shared && !object->build_id.size);
}

/*
 * Loaders for huge pages replace a program's code by a copy. Since unmapping leaves no record, a
 * library's place may have been given to other code, but a program is never unloaded.
 */
static uint64_t end_of_moved_text(struct history *history, uint32_t pid, uint64_t time,
                                  uint64_t address)
{
    struct time_span valid = ALL_TIME;
    uint32_t space = history_space(history, pid, time, &ALL_TIME);
    const struct mapping *old = history_mapping(history, space, address, time, &valid);
    /* The copy is writable at first, which some recordings note. */
    if (old && valid.first && history->objects.items[old->object].kind == OBJECT_DATA)
        old = history_mapping(history, space, address, valid.first - 1, &ALL_TIME);
    if (!old || !old->is_program)
        return address;
    struct mapping kept = *old;
    kept.offset = mapping_offset(old, address);
    kept.start = address;
    history_map(history, time, pid, kept);
    return kept.end;
}

static void describe_user_object(struct history *history, uint32_t pid, bool is_code,
                                 struct object *object, struct mapping *mapping)
{
    if (object->kind == OBJECT_JIT) {
        object->owner = pid;
        mapping->offset = mapping->start;
    } else if (text_equals(object->path, "[vdso]")) {
        object->kind = OBJECT_VDSO;
        mapping->offset = 0;
    } else if (is_code && is_generated(object, mapping)) {
        *object =
            (struct object){.path = names_format(&history->object_names, "/tmp/perf-%u.map", pid),
                            .kind = OBJECT_JIT,
                            .owner = pid};
        mapping->offset = mapping->start;
    } else if (object->path[0] == '[' || (has_no_file(object->path) && !mapping->is_shared)) {
        *object = (struct object){.path = object->path, .kind = OBJECT_DATA};
        mapping->offset = mapping->start;
    }
}

static bool apply_map(struct history *history, struct perf_build_ids *ids,
                      const struct perf_record *record, uint64_t time)
{
    struct cursor body = record->body;
    uint32_t pid = cursor_u32(&body);
    cursor_u32(&body); /* tid */
    struct mapping mapping = {.start = cursor_u64(&body)};
    if (__builtin_add_overflow(mapping.start, cursor_u64(&body), &mapping.end))
        mapping.end = UINT64_MAX;
    mapping.offset = cursor_u64(&body);

    struct object object = {.kind = OBJECT_FILE};
    if (record->type == PERF_RECORD_MMAP2) {
        if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
            const uint8_t *field = cursor_take(&body, PERF_BUILD_ID_FIELD_SIZE);
            object.build_id = build_id_from(field ? field + 4 : NULL, field ? field[0] : 0);
        } else {
            uint32_t major = cursor_u32(&body);
            object.device = id_pair(major, cursor_u32(&body));
            object.inode = cursor_u64(&body);
            cursor_u64(&body); /* the inode's generation */
        }
        if (cursor_u32(&body) & SIMPLEPERF_JIT_PROTECTION)
            object.kind = OBJECT_JIT;
        mapping.is_shared = cursor_u32(&body) & MAP_SHARED;
    }
    object.path = cursor_string(&body);
    if (body.overran || is_of_guest(record))
        return !body.overran;

    if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        pid = KERNEL_PID;
    bool is_code = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    if (ids && !object.build_id.size && mapping.is_shared)
        object.build_id = *build_id_for(ids, object.path);
    if (pid == KERNEL_PID)
        describe_kernel_object(&object, &mapping);
    else
        describe_user_object(history, pid, is_code, &object, &mapping);
    mapping.is_program = is_code && object.kind == OBJECT_FILE && !is_library(object.path);
    if (object.kind == OBJECT_JIT)
        mapping.offset = mapping.start = end_of_moved_text(history, pid, time, mapping.start);
    if (object.kind != OBJECT_JIT || mapping.start < mapping.end)
        add_mapping(history, ids, time, pid, &object, mapping);
    return true;
}

static bool apply_name(struct history *history, const struct perf_record *record, uint64_t time)
{
    struct cursor body = record->body;
    uint32_t pid = cursor_u32(&body);
    uint32_t tid = cursor_u32(&body);
    const char *name = cursor_string(&body);
    if (body.overran)
        return false;
    if ((record->misc & PERF_RECORD_MISC_COMM_EXEC) && pid != KERNEL_PID)
        history_exec(history, time, pid);
    history_name_task(history, time, tid, name);
    history_join(history, pid, tid);
    return true;
}

static bool apply_fork(struct history *history, const struct perf_record *record, uint64_t time)
{
    struct cursor body = record->body;
    uint32_t pid = cursor_u32(&body);
    uint32_t parent_pid = cursor_u32(&body);
    uint32_t tid = cursor_u32(&body);
    uint32_t parent_tid = cursor_u32(&body);
    /* A fork that the recorder made up for a running process brings no maps of the parent's. */
    bool is_made_up = record->misc & PERF_RECORD_MISC_FORK_EXEC;
    if (!body.overran && pid != KERNEL_PID)
        history_fork(history, time, pid, tid, is_made_up ? pid : parent_pid, parent_tid);
    return !body.overran;
}

static bool apply_exit(struct history *history, const struct perf_record *record, uint64_t time)
{
    struct cursor body = record->body;
    cursor_u64(&body); /* its pid and its parent's */
    uint32_t tid = cursor_u32(&body);
    if (!body.overran)
        history_exit(history, time, tid);
    return !body.overran;
}

bool perf_sideband_apply(struct history *history, struct perf_build_ids *ids,
                         const struct perf_record *record, uint64_t time)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return apply_map(history, ids, record, time);
    case PERF_RECORD_COMM:
        return apply_name(history, record, time);
    case PERF_RECORD_FORK:
        return apply_fork(history, record, time);
    case PERF_RECORD_EXIT:
        return apply_exit(history, record, time);
    default:
        return true;
    }
}
