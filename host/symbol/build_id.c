#include "symbol/build_id.h"

#include <elf.h>

enum {
    PERF_ID_SIZE = 20
};

struct build_id build_id_from(struct bytes bytes)
{
    struct build_id id = {0};
    id.size = (uint8_t)MIN(bytes.size, sizeof id.bytes);
    if (id.size)
        memcpy(id.bytes, bytes.data, id.size);
    return id;
}

struct build_id build_id_in_notes(struct cursor notes)
{
    while (cursor_left(&notes)) {
        uint32_t name_size = cursor_u32(&notes);
        uint32_t size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const uint8_t *name = cursor_take(&notes, ((uint64_t)name_size + 3) & ~3ULL);
        const uint8_t *body = cursor_take(&notes, size);
        if (!name || !body)
            break;
        if (type == NT_GNU_BUILD_ID && name_size == 4 && memcmp(name, "GNU", 4) == 0)
            return build_id_from((struct bytes){body, size});
        cursor_take(&notes, -size & 3);
    }
    return (struct build_id){0};
}

bool build_id_matches(const struct build_id *recorded, const struct build_id *actual)
{
    if (!recorded->size || !actual->size)
        return false;
    if (recorded->size != actual->size && recorded->size != PERF_ID_SIZE)
        return false;
    for (size_t i = 0; i < recorded->size; i++) {
        if (recorded->bytes[i] != (i < actual->size ? actual->bytes[i] : 0))
            return false;
    }
    return true;
}

struct build_id_text build_id_text(const struct build_id *id)
{
    if (!id->size)
        return (struct build_id_text){"none"};
    struct build_id_text text = {0};
    for (size_t i = 0; i < MIN(id->size, sizeof id->bytes); i++) {
        text.hex[2 * i] = "0123456789abcdef"[id->bytes[i] >> 4];
        text.hex[2 * i + 1] = "0123456789abcdef"[id->bytes[i] & 15];
    }
    return text;
}
