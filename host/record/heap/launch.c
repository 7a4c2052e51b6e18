#include "record/heap/launch.h"

#include "base/text.h"
#include "record/heap/channel.h"
#include "record/linux/program.h"
#include "symbol/elf_file.h"

#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

#if defined(__aarch64__)
#define OWN_ARCH ARCH_AARCH64
#else
#define OWN_ARCH ARCH_X86_64
#endif

static char *library_in(const char *folder, const char *subfolder)
{
    char *path = mem_format("%s/%s/" HEAP_LIBRARY_NAME, folder, subfolder);
    char *real = realpath(path, NULL);
    free(path);
    return real;
}

/* The loader would split the path, so the programs reach the folder through this process. */
static char *path_without_separators(char *path)
{
    int folder = open(dirname(path), O_PATH | O_CLOEXEC);
    free(path);
    return mem_format("/proc/%d/fd/%d/" HEAP_LIBRARY_NAME, getpid(), folder);
}

struct error *heap_preload_setting(char **setting)
{
    char command[PATH_MAX] = "";
    if (readlink("/proc/self/exe", command, sizeof command - 1) < 0)
        return error_errno("cannot read /proc/self/exe, to find " HEAP_LIBRARY_NAME);
    const char *folder = dirname(command);
    char *path = library_in(folder, ".");
    path = path ? path : library_in(folder, HEAP_LIBRARY_FOLDER);
    if (!path)
        return error_new(
            "--heap needs " HEAP_LIBRARY_NAME " in %s or %s/" HEAP_LIBRARY_FOLDER
            "; it is built with bareperf, on x86-64 and AArch64 with glibc 2.36 or later",
            folder, folder);
    if (strpbrk(path, " :$"))
        path = path_without_separators(path);
    /* Ours comes first, and passes each call on to an allocator that the user preloads. */
    const char *others = getenv("LD_PRELOAD");
    *setting = mem_format("LD_PRELOAD=%s%s%s", path, others ? ":" : "", others ? others : "");
    free(path);
    return NULL;
}

static bool defines_one_of(const struct elf_file *file, uint32_t type, const char *const *names)
{
    const struct elf_section *table = elf_file_section_of_type(file, type);
    if (!table || table->link >= file->sections.count)
        return false;
    struct bytes texts = file->sections.items[table->link].bytes;
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= table->bytes.size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        memcpy(&symbol, table->bytes.data + at, sizeof symbol);
        if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        struct cursor text = elf_file_cursor(file, texts);
        cursor_seek(&text, symbol.st_name);
        const char *name = cursor_string(&text);
        for (const char *const *wanted = names; *wanted; wanted++) {
            if (*name == **wanted && text_equals(name, *wanted))
                return true;
        }
    }
    return false;
}

static bool has_own_allocator(const struct elf_file *file)
{
    static const char *const entries[] = {
        "malloc", "je_malloc", "_rjem_malloc", "mi_malloc", "mi_malloc_aligned", "tc_malloc", NULL};
    return defines_one_of(
        file, elf_file_section_of_type(file, SHT_SYMTAB) ? SHT_SYMTAB : SHT_DYNSYM, entries);
}

static bool is_for_musl(const struct elf_file *file)
{
    const struct elf_section *loader = elf_file_section(file, ".interp");
    return loader && memmem(loader->bytes.data, loader->bytes.size, "ld-musl", strlen("ld-musl"));
}

static struct heap_obstacle obstacle_in(const struct elf_file *file)
{
    /* The loader itself needs no library, and can be given a program to run. */
    bool is_static = file->sections.count && !elf_file_needs_libraries(file) &&
                     !text_starts_with(text_base_name(file->path), "ld-linux");
    if (elf_file_section(file, ".go.buildinfo"))
        return (struct heap_obstacle){"is a Go program, whose runtime has a heap of its own; Go's "
                                      "runtime/pprof profiles that",
                                      is_static};
    if (is_static)
        return (struct heap_obstacle){
            "is linked statically, so it loads no library; link it without -static", true};
    if (file->arch != OWN_ARCH || file->word_size != sizeof(void *))
        return (struct heap_obstacle){"is built for another architecture than bareperf", true};
    if (is_for_musl(file))
        return (struct heap_obstacle){"uses the C library musl, and only glibc is followed", true};
    if (has_own_allocator(file))
        return (struct heap_obstacle){
            "has an allocator linked into it, whose calls cannot be seen; "
            "link that as a shared library, or use the C library's",
            false};
    return (struct heap_obstacle){0};
}

struct heap_obstacle heap_obstacle_of(const char *path)
{
    if (program_privilege(path))
        return (struct heap_obstacle){"is set-user-ID or otherwise privileged, so the loader "
                                      "preloads nothing into it; record a plain copy of the file",
                                      true};
    struct elf_file *file = NULL;
    error_free(elf_file_open(path, &file));
    struct heap_obstacle obstacle = file ? obstacle_in(file) : (struct heap_obstacle){0};
    elf_file_close(file);
    return obstacle;
}
