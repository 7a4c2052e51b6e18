#include "symbol/packed_files.h"

#include "symbol/build_id.h"

#include <inttypes.h>

char *packed_name(enum packed_role role, const struct object *object)
{
    static const char *const roles[] = {
        [PACKED_PROGRAM] = "program", [PACKED_GIVEN] = "given",     [PACKED_DEBUG] = "debug",
        [PACKED_SHARED] = "shared",   [PACKED_JIT_MAP] = "jit-map",
    };
    if (object->build_id.size)
        return mem_format("%s %s", roles[role], build_id_text(&object->build_id).hex);
    return mem_format("%s %" PRIx64 " %" PRIu64 " %s", roles[role], object->digest, object->inode,
                      object->path);
}

struct unpacked_file packed_file(struct archive *archive, enum packed_role role,
                                 const struct object *object)
{
    char *name = packed_name(role, object);
    struct unpacked_file file = archive_unpack(archive, name);
    free(name);
    return file;
}

struct elf_file *packed_elf_file(struct archive *archive, enum packed_role role,
                                 const struct object *object)
{
    struct unpacked_file unpacked = packed_file(archive, role, object);
    struct elf_file *file = NULL;
    if (unpacked.descriptor >= 0)
        error_free(elf_file_open_nameless(unpacked.origin, unpacked.descriptor, &file));
    return file;
}
