#include "symbol/given_files.h"

#include "base/text.h"
#include "symbol/build_id.h"
#include "symbol/packed_files.h"
#include "symbol/table_room.h"

#define OVERRIDE "--ignore-build-id uses it anyway"

static bool runs_on(enum arch code, enum arch machine, enum object_kind kind)
{
    if (machine == ARCH_UNKNOWN || code == machine ||
        (code == ARCH_ARM && machine == ARCH_CORTEX_M))
        return true;
    return kind == OBJECT_FILE && ((code == ARCH_X86 && machine == ARCH_X86_64) ||
                                   (code == ARCH_ARM && machine == ARCH_AARCH64) ||
                                   (code == ARCH_RISCV32 && machine == ARCH_RISCV64));
}

static bool has_name_of(const struct elf_file *file, const struct object *object)
{
    const char *name = text_base_name(file->path);
    const char *recorded = text_base_name(object->path);
    return text_starts_with(recorded, name) &&
           (!recorded[strlen(name)] || text_equals(recorded + strlen(name), " (deleted)"));
}

static bool has_build_of(const struct elf_file *file, const struct object *object)
{
    bool may_be_checksum = object->kind == OBJECT_FIRMWARE && object->build_id.size;
    struct build_id id = may_be_checksum ? firmware_build_id(file) : file->build_id;
    return build_id_matches(&object->build_id, &id);
}

static bool belongs_to_any_object(const struct given_files *given, const struct elf_file *file)
{
    vec_each(object, &given->recording->history.objects) {
        if (has_build_of(file, object) || has_name_of(file, object))
            return true;
    }
    return false;
}

static const struct elf_file *meant_for(const struct given_files *given,
                                        const struct object *object)
{
    if (object->kind == OBJECT_KERNEL && given->kernel)
        return given->kernel;
    vec_each(file, &given->programs) {
        if (has_build_of(*file, object))
            return *file;
    }
    vec_each(file, &given->programs) {
        if (object->kind == OBJECT_FIRMWARE ? !belongs_to_any_object(given, *file)
                                            : has_name_of(*file, object))
            return *file;
    }
    return NULL;
}

static struct error *check_fit(const struct given_files *given, const struct object *object,
                               const struct elf_file *file)
{
    enum arch machine = given->recording->machine.arch;
    if (given->options->ignores_build_id || has_build_of(file, object))
        return NULL;
    if (!runs_on(file->arch, machine, object->kind))
        return error_new("%s is code for %s, but the recording is from %s; " OVERRIDE, file->path,
                         arch_name(file->arch), arch_name(machine));
    if (object->kind == OBJECT_FIRMWARE && object->build_id.size && !file->build_id.size)
        return error_new("%s is from another build than the firmware that was recorded; " OVERRIDE,
                         file->path);
    if (object->build_id.size)
        return error_new("%s is from another build: its build id is %s, but the recording has "
                         "%s; " OVERRIDE,
                         file->path, build_id_text(&file->build_id).hex,
                         build_id_text(&object->build_id).hex);
    return NULL;
}

static const struct elf_file *packed_for(const struct given_files *given,
                                         const struct object *object)
{
    const struct object *objects = given->recording->history.objects.items;
    for (size_t i = 0; i < given->packed.count; i++) {
        if (given->packed.items[i] && objects[i].path == object->path &&
            objects[i].inode == object->inode && objects[i].digest == object->digest &&
            memcmp(&objects[i].build_id, &object->build_id, sizeof object->build_id) == 0)
            return given->packed.items[i];
    }
    return NULL;
}

struct error *given_files_find(const struct given_files *given, const struct object *object,
                               const struct elf_file **file)
{
    *file = NULL;
    const struct elf_file *meant = meant_for(given, object);
    if (meant)
        TRY(check_fit(given, object, meant));
    *file = meant ? meant : packed_for(given, object);
    return NULL;
}

/*
 * One file that fits is enough. The others may be for other recordings of the same command, and an
 * object that is left without a file says so by itself.
 */
static struct error *check_one_fits(const struct given_files *given)
{
    const struct recording *recording = given->recording;
    struct error *refusal = NULL;
    vec_each(object, &recording->history.objects) {
        const struct elf_file *file = NULL;
        refusal = error_first(refusal, given_files_find(given, object, &file));
        if (file && file != given->kernel) {
            error_free(refusal);
            return NULL;
        }
    }
    if (refusal || !given->programs.count || !recording->history.objects.count ||
        given->options->ignores_build_id)
        return refusal;
    return error_new("%s matches no program in %s, by build id or by name",
                     given->programs.items[0]->path, recording->name);
}

struct error *given_files_open(struct given_files *given, const struct recording *recording,
                               const struct symbol_options *options)
{
    *given = (struct given_files){.recording = recording, .options = options};
    if (options->vmlinux_path)
        TRY(elf_file_open(options->vmlinux_path, &given->kernel));
    vec_each(path, &options->elf_paths) {
        struct elf_file *file = NULL;
        TRY(elf_file_open(*path, &file));
        vec_push(&given->programs, file);
        if (file->is_relocatable && !elf_file_section(file, ".modinfo"))
            return error_new("%s is an object file; name the linked program", *path);
    }
    TRY(check_one_fits(given));
    for (size_t i = 0; options->archive && i < recording->history.objects.count; i++)
        vec_push(&given->packed, packed_elf_file(options->archive, PACKED_GIVEN,
                                                 &recording->history.objects.items[i]));
    return NULL;
}

void given_files_close(struct given_files *given)
{
    vec_each(file, &given->programs)
        elf_file_close(*file);
    vec_free(&given->programs);
    elf_file_close(given->kernel);
    vec_each(file, &given->packed)
        elf_file_close(*file);
    vec_free(&given->packed);
}
