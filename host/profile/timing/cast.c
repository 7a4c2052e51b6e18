#include "profile/timing/cast.h"

#include "read/board_names.h"
#include "symbol/binary.h"

#include <ctype.h>
#include <inttypes.h>

const char *wait_kind_name(enum wait_kind kind)
{
    static const char *const names[WAIT_KIND_COUNT] = {
        [WAIT_UNKNOWN] = "unknown", [WAIT_MUTEX] = "mutex", [WAIT_SEMAPHORE] = "semaphore",
        [WAIT_QUEUE] = "queue",     [WAIT_EVENT] = "event", [WAIT_NOTIFICATION] = "notification",
        [WAIT_STREAM] = "stream",   [WAIT_DELAY] = "delay", [WAIT_SUSPENSION] = "suspension",
        [WAIT_FUTEX] = "futex",     [WAIT_IO] = "io",       [WAIT_JOIN] = "join",
    };
    return names[kind < WAIT_KIND_COUNT ? kind : WAIT_UNKNOWN];
}

uint32_t cast_add_actor(struct cast *cast, const struct source *source, struct handlers *handlers,
                        struct context context)
{
    context = context_with_names(context, source->recording->machine.arch, handlers, &cast->names);
    struct actor actor = {
        .task = context.task,
        .source = context.source,
        .pid = context.pid,
        .tid = context.tid,
        .kind = context.kind,
        .interrupt = context.interrupt,
        .numbered_name = context.numbered_name,
        .handler = context.handler,
        .name = context.handler ? context.handler : context.task,
    };
    return table_intern(&cast->actors, &actor, offsetof(struct actor, interrupt));
}

bool cast_admits(const struct cast *cast, const struct filter *filter,
                 const struct episode *episode)
{
    const struct actor *actor = &cast->actors.items[episode->actor];
    struct context context = {
        .task = actor->task,
        .numbered_name = actor->numbered_name,
        .handler = actor->handler,
        .pid = actor->pid,
        .tid = actor->tid,
        .cpu = episode->cpu,
        .section = episode->section,
    };
    return filter_admits_context(filter, &context);
}

/* A file's variables lie above its code, in memory that a recording need not list. */
static const struct mapping *file_below(const struct history *history, const struct awaited *object)
{
    const struct mapping *nearest = NULL;
    vec_each(mapping, &history->spaces.mappings) {
        enum object_kind kind = history->objects.items[mapping->object].kind;
        if (mapping->start > object->address || (nearest && mapping->start <= nearest->start) ||
            (kind != OBJECT_FILE && kind != OBJECT_LINKED))
            continue;
        const struct mapping *found =
            history_locate(history, MODE_USER, object->user_pid, mapping->start, object->time);
        if (found && found->start == mapping->start && found->object == mapping->object)
            nearest = found;
    }
    return nearest;
}

/* NULL if it is the file's first, or if the recording lists only code. */
static const struct mapping *mapping_before(const struct history *history,
                                            const struct awaited *object,
                                            const struct mapping *mapping)
{
    const struct mapping *lower =
        history_locate(history, MODE_USER, object->user_pid, mapping->start - 1, object->time);
    return lower && lower->object == mapping->object && lower->start < mapping->start ? lower
                                                                                      : NULL;
}

/*
 * An offset in a mapping that surely lies in the mapping's own segment. Its first page will not do:
 * lld leaves the end of the previous segment there, which is loaded at another distance.
 */
static bool find_anchor(const struct elf_file *file, const struct mapping *mapping, bool is_first,
                        uint64_t *offset)
{
    vec_each(segment, &file->segments) {
        *offset = segment->offset;
        if ((is_first || segment->is_executable) && *offset >= mapping->offset &&
            *offset - mapping->offset < mapping->end - mapping->start)
            return true;
    }
    return false;
}

/* `address` gets the object's, as linked. */
static bool find_variable(const struct source *source, const struct awaited *object,
                          uint64_t *address, struct extent *variable)
{
    uint32_t id;
    struct binary *binary = object->pid == NO_ID ? source_firmware(source, &id) : NULL;
    *address = object->address;
    if (binary && binary_variable(binary, *address, variable))
        return true;
    const struct history *history = &source->recording->history;
    const struct mapping *nearest = object->user_pid == NO_ID ? NULL : file_below(history, object);
    binary = nearest ? symbolizer_binary(source->symbolizer, nearest->object, NULL) : NULL;
    if (!binary)
        return false;
    const struct mapping *mapping = nearest;
    for (const struct mapping *lower; (lower = mapping_before(history, object, mapping));)
        mapping = lower;
    uint64_t anchor = mapping->offset;
    bool is_file = history->objects.items[mapping->object].kind == OBJECT_FILE;
    if ((is_file && !find_anchor(binary_file(binary), mapping, mapping != nearest, &anchor)) ||
        !binary_address(binary, anchor, address))
        return false;
    *address += mapping_offset(mapping, object->address) - anchor;
    return binary_variable(binary, *address, variable);
}

/* Compilers number the statics of functions, as in "lock.3". */
static int length_without_number(const char *name)
{
    const char *dot = strrchr(name, '.');
    return (int)(dot && isdigit((uint8_t)dot[1]) ? (size_t)(dot - name) : strlen(name));
}

static const char *name_of_object(struct names *names, const struct source *source,
                                  const struct awaited *object)
{
    uint64_t address;
    struct extent variable;
    if (!find_variable(source, object, &address, &variable) || !variable.name)
        return names_format(names, "%#" PRIx64, object->address);
    struct out plain = {0};
    const char *name = symbolizer_demangles(source->symbolizer) && demangle(variable.name, &plain)
                           ? out_string(&plain)
                           : variable.name;
    int length = length_without_number(name);
    name = address == variable.start
               ? names_format(names, "%.*s", length, name)
               : names_format(names, "%.*s+%#" PRIx64, length, name, address - variable.start);
    out_abandon(&plain);
    return name;
}

void cast_name_objects(struct cast *cast, const source_list *sources)
{
    vec_each(object, &cast->objects) {
        if (!object->name)
            object->name = name_of_object(&cast->names, &sources->items[object->source], object);
    }
}

void cast_free(struct cast *cast)
{
    table_free(&cast->actors);
    table_free(&cast->objects);
    names_free(&cast->names);
}
