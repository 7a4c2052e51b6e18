#include "read/history.h"

static void add_version(struct history *history, struct id_map *newest_by_key, uint32_t key,
                        uint64_t time, uint32_t value)
{
    uint32_t *newest = id_map_at(newest_by_key, key);
    if (*newest != NO_ID && history->versions.items[*newest].value == value)
        return;
    vec_push(&history->versions, (struct version){time, value, *newest});
    *newest = (uint32_t)(history->versions.count - 1);
    history->generation++;
}

/* The oldest version also covers the time before it. */
static uint32_t value_at(const struct history *history, const struct id_map *newest_by_key,
                         uint32_t key, uint64_t time, struct time_span *valid)
{
    for (uint32_t id = id_map_get(newest_by_key, key); id != NO_ID;) {
        const struct version *version = &history->versions.items[id];
        if (version->older == NO_ID)
            return version->value;
        if (version->since <= time) {
            valid->first = MAX(valid->first, version->since);
            return version->value;
        }
        valid->last = MIN(valid->last, version->since - 1);
        id = version->older;
    }
    return NO_ID;
}

static uint32_t start_space(struct history *history, uint64_t time, uint32_t pid, uint32_t parent)
{
    uint32_t id = (uint32_t)history->spaces.count;
    vec_push(&history->spaces, (struct address_space){.parent = parent, .fork_time = time});
    add_version(history, &history->space_by_pid, pid, time, id);
    return id;
}

uint32_t history_add_object(struct history *history, const struct object *object)
{
    struct object kept = *object;
    kept.path = names_add(&history->names, object->path);
    if (object->anchor)
        kept.anchor = names_add(&history->names, object->anchor);
    return table_intern(&history->objects, &kept, offsetof(struct object, first_pid));
}

void history_map(struct history *history, uint64_t time, uint32_t pid, struct mapping mapping)
{
    uint32_t space = history_space(history, pid, time, &ALL_TIME);
    if (space == NO_ID)
        space = start_space(history, time, pid, NO_ID);
    history->generation += address_space_map(&history->spaces.items[space], time, mapping);
}

void history_name_task(struct history *history, uint64_t time, uint32_t tid, const char *name)
{
    uint32_t name_id = names_id(&history->names, name, strlen(name));
    add_version(history, &history->name_by_tid, tid, time, name_id);
}

void history_fork(struct history *history, uint64_t time, uint32_t pid, uint32_t tid,
                  uint32_t parent_pid, uint32_t parent_tid)
{
    uint32_t name_id = value_at(history, &history->name_by_tid, parent_tid, time, &ALL_TIME);
    if (name_id != NO_ID)
        add_version(history, &history->name_by_tid, tid, time, name_id);
    if (pid != parent_pid && pid == tid)
        start_space(history, time, pid, history_space(history, parent_pid, time, &ALL_TIME));
}

void history_exec(struct history *history, uint64_t time, uint32_t pid)
{
    start_space(history, time, pid, NO_ID);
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

void history_free(struct history *history)
{
    vec_each(space, &history->spaces)
        address_space_free(space);
    vec_free(&history->spaces);
    vec_free(&history->versions);
    id_map_free(&history->name_by_tid);
    id_map_free(&history->space_by_pid);
    names_free(&history->names);
    table_free(&history->objects);
}

const char *history_task_name(const struct history *history, uint32_t tid, uint64_t time,
                              struct time_span *valid)
{
    uint32_t name_id = value_at(history, &history->name_by_tid, tid, time, valid);
    return name_id == NO_ID ? NULL : history->names.texts.items[name_id];
}

uint32_t history_space(const struct history *history, uint32_t pid, uint64_t time,
                       struct time_span *valid)
{
    return value_at(history, &history->space_by_pid, pid, time, valid);
}

const struct mapping *history_mapping(const struct history *history, uint32_t space,
                                      uint64_t address, uint64_t time, struct time_span *valid)
{
    /* What a parent held at the fork never changes, so it does not narrow the answer's span. */
    struct time_span inherited = ALL_TIME;
    while (space != NO_ID) {
        const struct address_space *maps = &history->spaces.items[space];
        const struct mapping *mapping = address_space_find(maps, address, time, valid);
        if (mapping)
            return mapping;
        space = maps->parent;
        time = maps->fork_time;
        valid = &inherited;
    }
    return NULL;
}

const struct mapping *history_locate(const struct history *history, enum cpu_mode mode,
                                     uint32_t pid, uint64_t address, uint64_t time)
{
    if (mode == MODE_FOREIGN)
        return NULL;
    uint32_t space = history_space(history, mode == MODE_USER ? pid : KERNEL_PID, time, &ALL_TIME);
    return history_mapping(history, space, address, time, &ALL_TIME);
}
