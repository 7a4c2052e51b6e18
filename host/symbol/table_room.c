#include "symbol/table_room.h"

#include "symbol/build_id.h"

#include <lzma.h>

static bool is_room(const struct elf_file *file, const struct elf_section *section,
                    const uint8_t *start, struct table_room *room)
{
    size_t offset = (size_t)(start - section->bytes.data);
    struct bytes rest = {start, section->bytes.size - offset};
    if (rest.size < BAREPERF_TABLE_REGIONS_AT)
        return false;
    memcpy(&room->header, start, sizeof room->header);
    room->bytes = (struct bytes){start, room->header.room};
    room->address = section->address + offset;
    struct cursor address = elf_file_cursor(file, rest);
    cursor_seek(&address, sizeof room->header);
    return cursor_word(&address, file->word_size) == room->address &&
           room->bytes.size >= BAREPERF_TABLE_REGIONS_AT && room->bytes.size <= rest.size;
}

bool table_room_find(const struct elf_file *file, struct table_room *room)
{
    static const uint8_t magic[] = BAREPERF_TABLE_MAGIC;
    if (file->is_relocatable || file->is_big_endian != HOST_IS_BIG_ENDIAN ||
        file->arch == ARCH_X86 || file->arch == ARCH_X86_64)
        return false;
    vec_each(section, &file->sections) {
        if (!(section->flags & SHF_ALLOC) || !section->bytes.size)
            continue;
        const uint8_t *end = section->bytes.data + section->bytes.size;
        for (const uint8_t *at = section->bytes.data;
             (at = memmem(at, (size_t)(end - at), magic, sizeof magic)); at++) {
            if (is_room(file, section, at, room))
                return true;
        }
    }
    return false;
}

struct build_id table_room_checksum(const struct elf_file *file, const struct table_room *room)
{
    uint64_t sum = 0;
    vec_each(section, &file->sections) {
        if (!(section->flags & SHF_ALLOC) || !section->bytes.size)
            continue;
        const uint8_t *start = section->bytes.data;
        const uint8_t *end = start + section->bytes.size;
        sum = lzma_crc64((const uint8_t *)&section->address, sizeof section->address, sum);
        if (room->bytes.size && room->bytes.data >= start &&
            room->bytes.data + room->bytes.size <= end) {
            sum = lzma_crc64(start, (size_t)(room->bytes.data - start), sum);
            start = room->bytes.data + room->bytes.size;
        }
        sum = lzma_crc64(start, (size_t)(end - start), sum);
    }
    return build_id_from((struct bytes){(const uint8_t *)&sum, sizeof sum});
}

struct build_id table_room_build_id(const struct elf_file *file, const struct table_room *room)
{
    const struct bareperf_table_header *header = &room->header;
    if (!header->id_size)
        return table_room_checksum(file, room);
    return build_id_from((struct bytes){header->id, MIN(header->id_size, sizeof header->id)});
}

struct build_id firmware_build_id(const struct elf_file *file)
{
    return file->build_id.size ? file->build_id
                               : table_room_checksum(file, &(struct table_room){.address = 0});
}
