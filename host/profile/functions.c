#include "profile/functions.h"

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

size_t function_stem_length(const char *name)
{
    static const char *const suffixes[] = {"constprop", "isra", "part",   "cold",
                                           "lto_priv",  "llvm", "__uniq", "localalias"};
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        size_t length = strcspn(dot + 1, ".");
        for (size_t i = 0; dot > name && i < COUNT_OF(suffixes); i++) {
            if (length == strlen(suffixes[i]) && memcmp(dot + 1, suffixes[i], length) == 0)
                return (size_t)(dot - name);
        }
    }
    return strlen(name);
}
