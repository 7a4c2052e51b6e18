#include "base/names.h"

uint32_t names_id(struct names *names, const char *text, size_t size)
{
    size = size ? strnlen(text, size) : 0;
    /* Different texts with one hash take the keys that follow it. */
    for (uint64_t key = hash_bytes(text, size);; key++) {
        uint32_t *id = id_map_at(&names->by_hash, key);
        if (*id == NO_ID) {
            *id = (uint32_t)names->texts.count;
            vec_push(&names->texts, arena_copy(&names->arena, text, size));
            return *id;
        }
        const char *known = names->texts.items[*id];
        if ((!size || strncmp(known, text, size) == 0) && known[size] == '\0')
            return *id;
    }
}

uint32_t names_find(const struct names *names, const char *text)
{
    for (uint64_t key = hash_bytes(text, strlen(text));; key++) {
        uint32_t id = id_map_get(&names->by_hash, key);
        if (id == NO_ID || strcmp(names->texts.items[id], text) == 0)
            return id;
    }
}

const char *names_add_bytes(struct names *names, const char *text, size_t size)
{
    uint32_t id = names_id(names, text, size);
    return names->texts.items[id];
}

const char *names_add(struct names *names, const char *text)
{
    return names_add_bytes(names, text, strlen(text));
}

const char *names_format(struct names *names, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vformat(format, arguments);
    va_end(arguments);
    const char *name = names_add(names, text);
    free(text);
    return name;
}

void names_free(struct names *names)
{
    arena_free(&names->arena);
    id_map_free(&names->by_hash);
    vec_free(&names->texts);
}
