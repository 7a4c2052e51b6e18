/* Finds the room that BAREPERF_TABLE_SIZE reserves in firmware for the unwind table. */
#ifndef BAREPERF_SYMBOL_TABLE_ROOM_H
#define BAREPERF_SYMBOL_TABLE_ROOM_H

#include "bareperf_table.h"
#include "symbol/elf_file.h"

struct table_room {
    struct bareperf_table_header header;
    uint64_t address;
    struct bytes bytes; /* all of the room, in the file's image */
};

/* It needs no symbol. A file of the other byte order has none. */
bool table_room_find(const struct elf_file *file, struct table_room *room);
/* Of all that is loaded but the room, so that it is the same with a table and without one. */
struct build_id table_room_checksum(const struct elf_file *file, const struct table_room *room);
/* For an image with no build note: the id that was embedded, or else the one that would be. */
struct build_id table_room_build_id(const struct elf_file *file, const struct table_room *room);
/* The file's build id or, since few firmware linkers give one, a checksum of all that is loaded. */
struct build_id firmware_build_id(const struct elf_file *file);

#endif
