#include "read/history.h"

enum {
    LEAST_SIZE_TO_EXPIRE = 1024
};

/* Adds it if it is new. The result lasts until the next call. */
static struct id_history *entry_for(struct history *history, uint32_t id)
{
    uint32_t *index = id_map_at(&history->index_of_id, id);
    if (*index == NO_ID) {
        *index = (uint32_t)history->ids.count;
        vec_push(&history->ids, (struct id_history){id, NO_ID, NO_ID, NO_ID, UINT64_MAX});
    }
    return &history->ids.items[*index];
}

static const struct id_history *find_entry(const struct history *history, uint32_t id)
{
    static const struct id_history unknown = {.tasks = NO_ID, .spaces = NO_ID};
    uint32_t index = id_map_get(&history->index_of_id, id);
    return index == NO_ID ? &unknown : &history->ids.items[index];
}

/* The first version also covers the time before it. */
static void add_version(struct history *history, version_pool *pool, uint32_t *newest,
                        uint64_t time, uint32_t value)
{
    if (*newest != NO_ID && pool->items[*newest].value == value)
        return;
    *newest = versions_add(pool, *newest, *newest == NO_ID ? 0 : time, value);
    history->generation++;
}

static uint32_t value_of_task(struct names *names, struct task task)
{
    return names_id(names, task.name, strlen(task.name)) * TASK_KIND_COUNT + task.kind;
}

static struct task task_of_value(const struct names *names, uint32_t value)
{
    return (struct task){names->texts.items[value / TASK_KIND_COUNT], value % TASK_KIND_COUNT};
}

static uint32_t start_space(struct history *history, uint64_t time, uint32_t pid, uint32_t parent)
{
    uint32_t space = address_space_add(&history->spaces, parent);
    add_version(history, &history->space_versions, &entry_for(history, pid)->spaces, time, space);
    return space;
}

uint32_t history_add_object(struct history *history, const struct object *object)
{
    struct object kept = *object;
    kept.path = names_add(&history->object_names, object->path);
    if (object->anchor)
        kept.anchor = names_add(&history->object_names, object->anchor);
    return table_intern(&history->objects, &kept, offsetof(struct object, first_pid));
}

void history_map(struct history *history, uint64_t time, uint32_t pid, struct mapping mapping)
{
    uint32_t space = history_space(history, pid, time, &ALL_TIME);
    if (space == NO_ID)
        space = start_space(history, time, pid, NO_ID);
    history->generation += address_space_map(&history->spaces, space, time, mapping);
}

void history_lay_over(struct history *history, uint32_t under, uint64_t time,
                      struct mapping mapping)
{
    uint32_t *space = id_map_at(&history->overlay_of_object, under);
    if (*space == NO_ID)
        *space = address_space_add(&history->spaces, NO_ID);
    address_space_map(&history->spaces, *space, time, mapping);
}

void history_describe_task(struct history *history, uint64_t time, uint32_t tid, struct task task)
{
    add_version(history, &history->task_versions, &entry_for(history, tid)->tasks, time,
                value_of_task(&history->task_names, task));
}

void history_name_task(struct history *history, uint64_t time, uint32_t tid, const char *name)
{
    enum task_kind kind = history_task(history, tid, time, &ALL_TIME).kind;
    history_describe_task(history, time, tid, (struct task){name, kind});
}

void history_fork(struct history *history, uint64_t time, uint32_t pid, uint32_t tid,
                  uint32_t parent_pid, uint32_t parent_tid)
{
    const char *name = history_task_name(history, parent_tid, time, &ALL_TIME);
    if (name && tid != parent_tid)
        history_describe_task(history, time, tid, (struct task){name, TASK_THREAD});
    history_join(history, pid, tid);
    if (pid != parent_pid && pid == tid)
        start_space(history, time, pid, history_space(history, parent_pid, time, &ALL_TIME));
}

void history_join(struct history *history, uint32_t pid, uint32_t tid)
{
    struct id_history *entry = entry_for(history, tid);
    entry->pid = pid;
    entry->ended = UINT64_MAX;
}

void history_exec(struct history *history, uint64_t time, uint32_t pid)
{
    start_space(history, time, pid, NO_ID);
}

void history_exit(struct history *history, uint64_t time, uint32_t tid)
{
    if (tid != KERNEL_PID)
        entry_for(history, tid)->ended = time;
}

uint32_t history_map_firmware(struct history *history, uint64_t time,
                              const struct build_id *build_id)
{
    struct object firmware = {.path = "[firmware]", .kind = OBJECT_FIRMWARE};
    if (build_id)
        firmware.build_id = *build_id;
    uint32_t object = history_add_object(history, &firmware);
    history_map(history, time, KERNEL_PID, (struct mapping){.end = UINT64_MAX, .object = object});
    return object;
}

size_t history_size(const struct history *history)
{
    return history->ids.count + history->task_versions.count + history->space_versions.count +
           history->spaces.pieces.count + history->spaces.layers.count;
}

struct expiry {
    const struct history *history;
    struct names task_names;
    id_list spaces;
};

static uint32_t keep_task(void *context, uint32_t value)
{
    struct expiry *expiry = context;
    return value_of_task(&expiry->task_names, task_of_value(&expiry->history->task_names, value));
}

static uint32_t keep_space(void *context, uint32_t space)
{
    struct expiry *expiry = context;
    vec_push(&expiry->spaces, space);
    return (uint32_t)expiry->spaces.count - 1;
}

/* A process outlives its first task if others go on. */
static void drop_ended(struct history *history, uint64_t time)
{
    struct id_map processes = {0};
    vec_each(entry, &history->ids) {
        if (entry->ended >= time)
            *id_map_at(&processes, entry->pid) = entry->id;
    }
    vec_keep(entry, &history->ids,
             entry->ended >= time || id_map_get(&processes, entry->id) != NO_ID);
    id_map_free(&processes);
    id_map_free(&history->index_of_id);
    for (uint32_t index = 0; index < history->ids.count; index++)
        *id_map_at(&history->index_of_id, history->ids.items[index].id) = index;
}

static void expire(struct history *history, uint64_t time)
{
    drop_ended(history, time);

    struct expiry expiry = {.history = history};
    version_pool old_tasks = history->task_versions;
    version_pool old_spaces = history->space_versions;
    history->task_versions = history->space_versions = (version_pool){0};
    struct version_copier tasks = {&old_tasks, &history->task_versions, time, keep_task,
                                   .context = &expiry};
    struct version_copier spaces = {&old_spaces, &history->space_versions, time, keep_space,
                                    .context = &expiry};
    vec_each(entry, &history->ids) {
        entry->tasks = versions_copy(&tasks, entry->tasks);
        entry->spaces = versions_copy(&spaces, entry->spaces);
    }
    address_spaces_keep(&history->spaces, &expiry.spaces, time);
    names_free(&history->task_names);
    history->task_names = expiry.task_names;
    history->size_after_expiry = history_size(history);
    history->generation++;

    id_map_free(&tasks.copies);
    id_map_free(&spaces.copies);
    vec_free(&old_tasks);
    vec_free(&old_spaces);
    vec_free(&expiry.spaces);
}

bool history_expire(struct history *history, uint64_t time)
{
    if (history_size(history) < MAX(2 * history->size_after_expiry, LEAST_SIZE_TO_EXPIRE))
        return false;
    expire(history, time);
    return true;
}

static void adopt_objects(struct history *history, uint32_t pid)
{
    uint32_t space = history_space(history, pid, UINT64_MAX, &ALL_TIME);
    const struct mapping *mapping;
    if (space == NO_ID || !history->objects.count)
        return;
    for (uint64_t address = 0; (mapping = address_space_next(&history->spaces, space, &address));)
        history->objects.items[mapping->object].first_pid = pid;
}

void history_drop_unused_objects(struct history *history, uint64_t time)
{
    expire(history, time);
    struct history old = {.objects = history->objects, .object_names = history->object_names};
    history->objects = (__typeof__(history->objects)){0};
    history->object_names = (struct names){0};
    vec_each(mapping, &history->spaces.mappings)
        mapping->object = history_add_object(history, &old.objects.items[mapping->object]);
    history_free(&old);
    vec_each(entry, &history->ids) {
        if (entry->ended == UINT64_MAX && entry->id != KERNEL_PID)
            adopt_objects(history, entry->id);
    }
}

void history_free(struct history *history)
{
    address_spaces_free(&history->spaces);
    id_map_free(&history->overlay_of_object);
    vec_free(&history->ids);
    id_map_free(&history->index_of_id);
    vec_free(&history->task_versions);
    vec_free(&history->space_versions);
    names_free(&history->task_names);
    names_free(&history->names);
    names_free(&history->object_names);
    table_free(&history->objects);
}

struct task history_task(const struct history *history, uint32_t tid, uint64_t time,
                         struct time_span *valid)
{
    uint32_t value =
        versions_find(&history->task_versions, find_entry(history, tid)->tasks, time, valid);
    return value == NO_ID ? (struct task){NULL, TASK_THREAD}
                          : task_of_value(&history->task_names, value);
}

uint32_t history_space(const struct history *history, uint32_t pid, uint64_t time,
                       struct time_span *valid)
{
    return versions_find(&history->space_versions, find_entry(history, pid)->spaces, time, valid);
}

const struct mapping *history_mapping(const struct history *history, uint32_t space,
                                      uint64_t address, uint64_t time, struct time_span *valid)
{
    const struct mapping *mapping =
        space == NO_ID ? NULL : address_space_find(&history->spaces, space, address, time, valid);
    uint32_t overlay = mapping ? id_map_get(&history->overlay_of_object, mapping->object) : NO_ID;
    const struct mapping *over =
        overlay == NO_ID ? NULL
                         : address_space_find(&history->spaces, overlay, address, time, valid);
    return over ? over : mapping;
}

const struct mapping *history_locate(const struct history *history, enum cpu_mode mode,
                                     uint32_t pid, uint64_t address, uint64_t time)
{
    if (mode == MODE_FOREIGN)
        return NULL;
    uint32_t space = history_space(history, mode == MODE_USER ? pid : KERNEL_PID, time, &ALL_TIME);
    return history_mapping(history, space, address, time, &ALL_TIME);
}
