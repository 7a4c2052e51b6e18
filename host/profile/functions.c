#include "profile/functions.h"

#include <ctype.h>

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
