#include "profile/functions.h"

#include "base/text.h"
#include "profile/namesakes.h"

#include <ctype.h>

#define IN_OBJECT " in "

static const char *path_of(const struct profile *profile, uint32_t object)
{
    return profile->objects.items[object].path;
}

static void label_within_objects(struct profile *profile)
{
    namesake_list namesakes = {0};
    vec_each(origin, &profile->origins)
        vec_push(&namesakes, (struct namesake){origin->name, path_of(profile, origin->object),
                                               profile, .origin = (uint32_t)namesakes.count});
    namesakes_tell_apart(&namesakes, &profile->names);
    const char **labels = mem_array(const char *, namesakes.count);
    vec_each(namesake, &namesakes)
        labels[namesake->origin] = namesake_label(namesake, &profile->names);
    vec_each(frame, &profile->frames)
        frame->function = frame->origin == NO_ID ? frame->name : labels[frame->origin];
    free(labels);
    vec_free(&namesakes);
}

static void label_across_objects(struct profile *profile)
{
    const uint32_t several = NO_ID - 1;
    struct id_map object_of_label = {0};
    vec_each(frame, &profile->frames) {
        if (frame->origin == NO_ID)
            continue;
        uint32_t *object = id_map_at(&object_of_label, (uintptr_t)frame->function);
        if (*object == NO_ID)
            *object = frame->object;
        else if (*object != several && path_of(profile, *object) != path_of(profile, frame->object))
            *object = several;
    }
    vec_each(frame, &profile->frames) {
        bool is_shared = frame->origin != NO_ID &&
                         id_map_get(&object_of_label, (uintptr_t)frame->function) == several;
        frame->function_in_object =
            is_shared ? names_format(&profile->names, "%s" IN_OBJECT "%s", frame->function,
                                     profile->objects.items[frame->object].name)
                      : NULL;
    }
    id_map_free(&object_of_label);
}

/* Where several origins are one function, stacks use one frame for it. */
static void join_frames(struct profile *profile)
{
    TABLE(struct frame) distinct = {0};
    uint32_t *firsts = mem_array(uint32_t, profile->frames.count);
    uint32_t *joined = mem_array(uint32_t, profile->frames.count);
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        struct frame key = profile->frames.items[i];
        key.name = key.function;
        key.origin = 0;
        firsts[distinct.count] = i; /* stays only if the key is new */
        joined[i] = firsts[table_intern(&distinct, &key, FRAME_KEY_SIZE)];
    }
    vec_each(stack, &profile->stacks)
        stack->frame = joined[stack->frame];
    free(joined);
    free(firsts);
    table_free(&distinct);
}

void functions_label(struct profile *profile)
{
    label_within_objects(profile);
    label_across_objects(profile);
    join_frames(profile);
}

bool function_answers_to(const struct profile *profile, const struct frame *frame, const char *text)
{
    if (text_equals(text, frame->name) || text_equals(text, frame->function))
        return true;
    if (frame->origin == NO_ID || !text_starts_with(text, frame->name))
        return false;
    const char *rest = namesake_skip_label(
        (struct namesake){frame->name, .profile = profile, .origin = frame->origin}, text);
    return rest && (!*rest || (text_starts_with(rest, IN_OBJECT) &&
                               text_equals(rest + strlen(IN_OBJECT),
                                           profile->objects.items[frame->object].name)));
}

static const char *stem_of(const char *name, struct names *names)
{
    return names_add_bytes(names, name, function_stem_length(name));
}

void functions_match(const struct profile *const profiles[2], struct names *names,
                     const char **labels[2])
{
    namesake_list namesakes = {0};
    const char **of_origin[2];
    for (uint32_t side = 0; side < 2; side++) {
        const struct profile *profile = profiles[side];
        of_origin[side] = mem_array(const char *, profile->origins.count);
        for (uint32_t id = 0; id < profile->origins.count; id++)
            vec_push(&namesakes, (struct namesake){stem_of(profile->origins.items[id].name, names),
                                                   NULL, profile, id, .side = side});
    }
    namesakes_tell_apart(&namesakes, names);
    vec_each(namesake, &namesakes)
        of_origin[namesake->side][namesake->origin] = namesake_label(namesake, names);
    for (uint32_t side = 0; side < 2; side++) {
        labels[side] = mem_array(const char *, profiles[side]->frames.count);
        for (size_t i = 0; i < profiles[side]->frames.count; i++) {
            const struct frame *frame = &profiles[side]->frames.items[i];
            labels[side][i] = frame->origin == NO_ID ? stem_of(frame->name, names)
                                                     : of_origin[side][frame->origin];
        }
        free(of_origin[side]);
    }
    vec_free(&namesakes);
}

struct function_index function_index_build(const struct profile *profile)
{
    struct function_key {
        const char *name, *object;
    };
    TABLE(struct function_key) keys = {0};
    struct function_index index = {.of_frame = mem_array(uint32_t, profile->frames.count)};
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        const struct frame *frame = &profile->frames.items[i];
        struct function_key key = {frame->function, profile->objects.items[frame->object].path};
        index.of_frame[i] = table_intern(&keys, &key, sizeof key);
        if (keys.count > index.first_frame.count)
            vec_push(&index.first_frame, i);
    }
    table_free(&keys);
    return index;
}

void function_index_free(struct function_index *index)
{
    free(index->of_frame);
    vec_free(&index->first_frame);
}

/* The length of the name's first `end` bytes without one suffix; `end` if they have none. */
static size_t without_suffix(const char *name, size_t end)
{
    static const struct {
        const char *text;
        bool needs_number;
    } suffixes[] = {{".constprop", true}, {".isra", true},       {".part", true},
                    {".lto_priv", true},  {".llvm", true},       {".__uniq", true},
                    {".cold", false},     {".localalias", false}};
    size_t digits = end;
    while (digits && isdigit((uint8_t)name[digits - 1]))
        digits--;
    bool has_number = digits && digits < end && name[digits - 1] == '.';
    size_t word_end = has_number ? digits - 1 : end;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t length = strlen(suffixes[i].text);
        if ((has_number || !suffixes[i].needs_number) && length < word_end &&
            memcmp(name + word_end - length, suffixes[i].text, length) == 0)
            return word_end - length;
    }
    return end;
}

/* Only the end is looked at, since Java, Go and Python have dots and such words within names. */
size_t function_stem_length(const char *name)
{
    size_t length = strlen(name);
    for (size_t shorter; (shorter = without_suffix(name, length)) < length;)
        length = shorter;
    return length;
}
