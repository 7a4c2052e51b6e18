#include "record/linux/allocator_probe.h"

#include "base/text.h"
#include "record/linux/kernel_files.h"
#include "record/linux/program.h"
#include "record/linux/snapshot.h"
#include "record/linux/tracefs.h"
#include "symbol/elf_symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define SUBSYSTEM "bareperf"
#define NAME_PREFIX "alloc_"

/* realloc is left out: it makes a new block through malloc. */
static const char *const functions[] = {"malloc", "calloc", "aligned_alloc", "posix_memalign",
                                        "memalign"};

struct placer {
    struct record_sink sink;
    int definitions; /* uprobe_events */
    const char *tracepoint;
    bool wants_libc_only;
    bool has_probe;
    int failure;
};

static int open_definitions(const char *root)
{
    char *path = mem_format("%s/uprobe_events", root);
    int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    free(path);
    return file;
}

struct error *allocator_probe_check(const char *root)
{
    int definitions = open_definitions(root);
    if (definitions < 0)
        return errno == ENOENT ? error_new("this kernel has no uprobes (CONFIG_UPROBE_EVENTS)")
                               : error_errno("a probe on malloc needs root");
    close(definitions);
    return NULL;
}

/* Closes the file, which may be NULL. */
static void probe_file(struct placer *placer, struct elf_file *file)
{
    if (!file)
        return;
    symbol_table symbols = {0};
    elf_symbols_add(&symbols, file, SHT_SYMTAB, SYMBOLS_OF_CODE);
    elf_symbols_add(&symbols, file, SHT_DYNSYM, SYMBOLS_OF_CODE);
    /* A definition cannot hold a path with spaces. */
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    for (size_t i = 0; descriptor >= 0 && i < COUNT_OF(functions); i++) {
        const struct symbol *symbol = symbol_table_named(&symbols, functions[i]);
        uint64_t offset;
        if (!symbol || !elf_file_offset(file, symbol->start, &offset))
            continue;
        /* The kernel refuses a place that it has already, such as an alias's. */
        if (dprintf(placer->definitions, "p:%s /proc/self/fd/%d:0x%" PRIx64 "\n",
                    placer->tracepoint, descriptor, offset + symbol->is_thumb) > 0)
            placer->has_probe = true;
        else
            placer->failure = errno;
    }
    if (descriptor >= 0)
        close(descriptor);
    vec_free(&symbols);
    elf_file_close(file);
}

static void probe_map(struct record_sink *sink, const struct perf_event_header *record)
{
    struct placer *placer = (struct placer *)sink;
    const struct mmap2_record *map = (const struct mmap2_record *)record;
    const char *name = text_base_name(map->path);
    if (!placer->wants_libc_only || text_starts_with(name, "libc.so") ||
        text_starts_with(name, "libc-"))
        probe_file(placer, mapped_file_open(map));
}

/* Removes what killed processes left behind. The kernel refuses if a probe is in use. */
static void remove_orphans(const char *root, int definitions)
{
    struct arena texts = {0};
    text_list names = {0};
    kernel_entries(&names, &texts, "%s/events/" SUBSYSTEM, root);
    vec_each(name, &names) {
        if (text_starts_with(*name, NAME_PREFIX) &&
            kill((pid_t)strtol(*name + strlen(NAME_PREFIX), NULL, 10), 0) != 0 && errno == ESRCH)
            dprintf(definitions, "-:" SUBSYSTEM "/%s\n", *name);
    }
    vec_free(&names);
    arena_free(&texts);
}

struct error *allocator_probe_place(struct linux_event *event, const struct scope *scope)
{
    static unsigned serial;
    if (event->tracepoint)
        return NULL;
    const char *root;
    TRY(tracefs_root(&root));
    struct placer placer = {.sink.take = probe_map, .definitions = open_definitions(root)};
    if (placer.definitions < 0)
        return error_errno("cannot place a probe on malloc");
    remove_orphans(root, placer.definitions);
    char *tracepoint = mem_format(SUBSYSTEM "/" NAME_PREFIX "%d_%u", getpid(), serial++);
    placer.tracepoint = tracepoint;

    char *program = scope->program ? program_find(scope->program) : NULL;
    struct elf_file *file = NULL;
    if (program)
        error_free(elf_file_open(program, &file));
    probe_file(&placer, file);
    free(program);
    for (size_t i = 0; !scope->starts_at_exec && i < scope->pids.count; i++)
        snapshot_maps(scope->pids.items[i], 0, false, &placer.sink);
    /* Programs that have yet to start will most likely use the same C library as this one. */
    placer.wants_libc_only = true;
    snapshot_maps((uint32_t)getpid(), 0, false, &placer.sink);
    close(placer.definitions);

    if (!placer.has_probe) {
        free(tracepoint);
        errno = placer.failure;
        return errno ? error_errno("cannot place a probe on malloc")
                     : error_new("no function named malloc was found");
    }
    event->tracepoint = tracepoint;
    uint64_t id;
    TRY(tracefs_id(root, tracepoint, &id));
    event->attr.config = id;
    return NULL;
}

void allocator_probe_remove(const struct linux_event *event)
{
    if (!event->tracepoint)
        return;
    const char *root;
    error_free(tracefs_root(&root));
    int definitions = root ? open_definitions(root) : -1;
    if (definitions < 0)
        return;
    dprintf(definitions, "-:%s\n", event->tracepoint);
    close(definitions);
}
