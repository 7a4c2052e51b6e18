#include "symbol/binary.h"

#include "base/input.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "symbol/compressed_section.h"
#include "symbol/elf_symbols.h"
#include "symbol/file_search.h"
#include "symbol/plt.h"

#include <pthread.h>

enum {
    LARGE_DEBUG_INFO = 256 << 10 /* as stored; this much takes milliseconds to unpack */
};

enum part {
    PART_DEBUG_FILE,
    PART_SHARED_FILE,
    PART_FUNCTIONS,
    PART_VARIABLES,
    PART_MAPPING_SYMBOLS,
    PART_EH_FRAME,
    PART_DEBUG_FRAME,
    PART_SOURCES,
    PART_DWARF,
    PART_GO_TABLE,
};

struct binary {
    struct object object;
    const struct symbol_options *options;
    struct elf_file *file;
    uint64_t load_shift; /* its run-time addresses less its linked ones */

    pthread_mutex_t lock; /* recursive, since one part may need another */
    unsigned loaded;      /* bit n: enum part n */
    struct elf_file *debug, *shared, *mini;
    symbol_table functions, variables, mapping_symbols;
    bool is_stripped;
    struct names stub_names;
    struct call_frames eh_frame, debug_frame;
    struct source_index *sources;
    struct dwarf_file *dwarf;
    struct go_table go;
    struct jit_dump jit;

    bool has_opener;
    pthread_t opener; /* of `sources` */
};

static void need(struct binary *binary, enum part part);

/* The file that holds a debug section: the program itself, its debug file, or neither. */
static const struct elf_file *holder_of(struct binary *binary, const char *section)
{
    if (elf_file_section(binary->file, section))
        return binary->file;
    need(binary, PART_DEBUG_FILE);
    return binary->debug && elf_file_section(binary->debug, section) ? binary->debug : NULL;
}

/* Returns whether a full table was found. */
static bool load_symbols(struct binary *binary, symbol_table *table, enum symbol_class wanted)
{
    const struct elf_file *holder = holder_of(binary, ".symtab");
    bool is_full = holder && elf_symbols_add(table, holder, SHT_SYMTAB, wanted);
    if (!is_full) {
        if (!binary->mini)
            binary->mini = open_mini_debug_info(binary->file);
        is_full = binary->mini && elf_symbols_add(table, binary->mini, SHT_SYMTAB, wanted);
    }
    /* A full table repeats the exported symbols, unless it has been pruned. */
    const struct elf_section *exported = elf_file_section_of_type(binary->file, SHT_DYNSYM);
    if (exported &&
        (holder != binary->file || elf_file_section(holder, ".symtab")->size < exported->size))
        elf_symbols_add(table, binary->file, SHT_DYNSYM, wanted);
    vec_sort_by(table, start);
    return is_full;
}

static void load(struct binary *binary, enum part part)
{
    const struct elf_file *holder;
    switch (part) {
    case PART_DEBUG_FILE:
        binary->debug = search_debug_file(binary->options, &binary->object, binary->file);
        break;
    case PART_SHARED_FILE:
        if ((holder = holder_of(binary, ".debug_info")))
            binary->shared = search_shared_debug_file(binary->options, &binary->object, holder);
        break;
    case PART_FUNCTIONS:
        binary->is_stripped = !load_symbols(binary, &binary->functions, SYMBOLS_OF_CODE);
        break;
    case PART_VARIABLES:
        load_symbols(binary, &binary->variables, SYMBOLS_OF_DATA);
        break;
    case PART_MAPPING_SYMBOLS:
        load_symbols(binary, &binary->mapping_symbols, SYMBOLS_OF_MAPPING);
        break;
    case PART_EH_FRAME:
        call_frames_load_eh(&binary->eh_frame, binary->file);
        break;
    case PART_DEBUG_FRAME:
        if ((holder = holder_of(binary, ".debug_frame")))
            call_frames_load_debug(&binary->debug_frame, holder);
        break;
    case PART_SOURCES:
        need(binary, PART_SHARED_FILE);
        binary->sources = source_index_open(holder_of(binary, ".debug_info"), binary->shared);
        break;
    case PART_DWARF:
        need(binary, PART_SHARED_FILE);
        binary->dwarf =
            dwarf_file_open(holder_of(binary, ".debug_info"), binary->shared, DWARF_FOR_ALL);
        break;
    case PART_GO_TABLE:
        go_table_read(&binary->go, binary->file);
        break;
    }
}

static bool has_loaded(const struct binary *binary, enum part part)
{
    return __atomic_load_n(&binary->loaded, __ATOMIC_ACQUIRE) & 1U << part;
}

static void need(struct binary *binary, enum part part)
{
    if (has_loaded(binary, part))
        return;
    pthread_mutex_lock(&binary->lock);
    if (!(binary->loaded & 1U << part)) {
        load(binary, part);
        __atomic_fetch_or(&binary->loaded, 1U << part, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&binary->lock);
}

/*
 * LiteOS-A counts from the lowest mapping that adjoins the code. A program with fixed addresses is
 * mapped segment by segment, so there may be a gap below its code.
 */
static uint64_t counting_base(const struct elf_file *file, const struct object *object)
{
    const uint64_t page_mask = ~(uint64_t)0xfff;
    const struct elf_segment *segments = file->segments.items;
    uint64_t start = segments->address - segments->offset;
    uint64_t base = start;
    for (size_t i = 1; start && !object->load_address && i < file->segments.count &&
                       !segments[i - 1].is_executable;
         i++) {
        uint64_t end =
            (segments[i - 1].address + segments[i - 1].memory_size + ~page_mask) & page_mask;
        if ((segments[i].address & page_mask) > end)
            base = segments[i].address & page_mask;
    }
    return base;
}

struct binary *binary_new(struct elf_file *file, const struct object *object,
                          const struct symbol_options *options)
{
    struct binary *binary = mem_new(struct binary);
    *binary = (struct binary){.object = *object, .options = options, .file = file};
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&binary->lock, &recursive);
    pthread_mutexattr_destroy(&recursive);

    uint64_t anchor;
    if (object->kind == OBJECT_KERNEL && object->anchor && object->load_address &&
        binary_function_named(binary, object->anchor, &anchor))
        binary->load_shift = object->load_address - anchor;
    if (object->kind == OBJECT_LINKED && file->segments.count)
        binary->load_shift = object->load_address - counting_base(file, object);
    return binary;
}

struct binary *binary_of_jit_dump(struct elf_file *file, struct jit_dump dump,
                                  const struct object *object, const struct symbol_options *options)
{
    struct binary *binary = binary_new(file, object, options);
    binary->jit = dump;
    binary->loaded = ~0U;
    vec_each(code, &dump.codes)
        vec_push(&binary->functions,
                 (struct symbol){code->place, code->name, .size = (uint32_t)code->size});
    return binary;
}

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    if (binary->has_opener)
        pthread_join(binary->opener, NULL);
    jit_dump_free(&binary->jit);
    dwarf_file_close(binary->dwarf);
    source_index_close(binary->sources);
    call_frames_free(&binary->eh_frame);
    call_frames_free(&binary->debug_frame);
    names_free(&binary->stub_names);
    vec_free(&binary->functions);
    vec_free(&binary->variables);
    vec_free(&binary->mapping_symbols);
    elf_file_close(binary->mini);
    elf_file_close(binary->shared);
    elf_file_close(binary->debug);
    elf_file_close(binary->file);
    pthread_mutex_destroy(&binary->lock);
    free(binary);
}

void binary_release_pages(struct binary *binary)
{
    const struct elf_file *files[] = {binary->file, binary->debug};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i] && files[i]->is_mapped)
            input_release(files[i]->image, 0, files[i]->image.size);
    }
}

const struct elf_file *binary_file(const struct binary *binary)
{
    return binary->file;
}

static bool counts_in_file(const struct binary *binary)
{
    return binary->object.kind == OBJECT_FILE || binary->object.kind == OBJECT_VDSO;
}

bool binary_address(const struct binary *binary, uint64_t offset, uint64_t *address)
{
    if (counts_in_file(binary))
        return elf_file_address(binary->file, offset, address);
    *address = offset - binary->load_shift;
    return true;
}

bool binary_offset(const struct binary *binary, uint64_t address, uint64_t *offset)
{
    if (counts_in_file(binary))
        return elf_file_offset(binary->file, address, offset);
    *offset = address + binary->load_shift;
    return true;
}

static const struct symbol *find_extent(const symbol_table *table, uint64_t address,
                                        struct extent *extent)
{
    const struct symbol *symbol = symbol_table_find(table, address);
    if (symbol)
        *extent = (struct extent){symbol->start, symbol_table_end_of(table, symbol),
                                  .name = symbol->name, .is_sizeless = symbol->is_sizeless};
    return symbol;
}

static bool find_stub(struct binary *binary, uint64_t address, struct extent *function)
{
    struct plt_stub stub;
    if (!plt_find(binary->file, address, &stub))
        return false;
    struct extent resolver;
    if (!stub.target && stub.resolver &&
        find_extent(&binary->functions, stub.resolver, &resolver) &&
        resolver.start == stub.resolver)
        stub.target = resolver.name;
    *function = (struct extent){stub.start, stub.start + stub.size, ".plt", .is_stub = true};
    if (stub.target) {
        pthread_mutex_lock(&binary->lock);
        function->name = names_format(&binary->stub_names, "%.*s@plt",
                                      (int)strcspn(stub.target, "@"), stub.target);
        pthread_mutex_unlock(&binary->lock);
    }
    return true;
}

const struct go_table *binary_go_table(struct binary *binary)
{
    need(binary, PART_GO_TABLE);
    return &binary->go;
}

bool binary_function(struct binary *binary, uint64_t address, struct extent *function)
{
    need(binary, PART_FUNCTIONS);
    if (find_stub(binary, address, function))
        return true;
    const struct symbol *symbol = find_extent(&binary->functions, address, function);
    /* An export without a size would reach over the stripped functions that follow it. */
    if (symbol && !(symbol->is_sizeless && binary->is_stripped)) {
        function->same_until =
            MIN(function->end, symbol_table_next_start(&binary->functions, address));
        return true;
    }
    struct go_function go;
    if (go_table_find(binary_go_table(binary), address, &go)) {
        *function = (struct extent){go.start, go.end, .name = go.name, .is_go = true};
        return true;
    }
    struct frame_entry entry;
    if (!binary_frame_entry(binary, address, &entry) || (symbol && entry.start <= symbol->start))
        return symbol;
    *function = (struct extent){entry.start, entry.end, .name = NULL};
    return true;
}

bool binary_variable(struct binary *binary, uint64_t address, struct extent *variable)
{
    need(binary, PART_VARIABLES);
    return find_extent(&binary->variables, address, variable);
}

bool binary_function_named(struct binary *binary, const char *name, uint64_t *address)
{
    need(binary, PART_FUNCTIONS);
    const struct symbol *symbol = symbol_table_named(&binary->functions, name);
    if (symbol)
        *address = symbol->start;
    return symbol;
}

enum code_kind binary_code_kind(struct binary *binary, uint64_t address)
{
    if (binary->file->arch == ARCH_X86 || binary->file->arch == ARCH_X86_64)
        return CODE_NATIVE;
    need(binary, PART_MAPPING_SYMBOLS);
    size_t rank = vec_rank(&binary->mapping_symbols, address);
    const struct symbol *mark = rank ? &binary->mapping_symbols.items[rank - 1] : NULL;
    if (mark && address - mark->start < mark->size)
        return mark->name[1] == 'd' ? CODE_DATA : mark->name[1] == 't' ? CODE_THUMB : CODE_NATIVE;

    need(binary, PART_FUNCTIONS);
    struct plt_stub stub;
    const struct symbol *function = symbol_table_find(&binary->functions, address);
    if (function || plt_find(binary->file, address, &stub))
        return function && function->is_thumb ? CODE_THUMB : CODE_NATIVE;
    return binary->file->starts_in_thumb ? CODE_THUMB : CODE_NATIVE;
}

const struct dwarf_file *binary_dwarf(struct binary *binary)
{
    need(binary, PART_DWARF);
    return binary->dwarf;
}

bool binary_frame_entry(struct binary *binary, uint64_t address, struct frame_entry *entry)
{
    need(binary, PART_EH_FRAME);
    if (call_frames_find(&binary->eh_frame, address, entry))
        return true;
    need(binary, PART_DEBUG_FRAME);
    return call_frames_find(&binary->debug_frame, address, entry);
}

static void *open_sources(void *argument)
{
    struct binary *binary = argument;
    pthread_mutex_lock(&binary->lock);
    need(binary, PART_SOURCES);
    if (binary->sources)
        source_index_open_lines(binary->sources);
    pthread_mutex_unlock(&binary->lock);
    return NULL;
}

void binary_open_sources_early(struct binary *binary)
{
    if (binary->has_opener || has_loaded(binary, PART_SOURCES))
        return;
    /* A search for files may give warnings, so none is left to the other thread. */
    need(binary, PART_SHARED_FILE);
    const struct elf_file *holder = holder_of(binary, ".debug_info");
    if (holder && elf_file_section(holder, ".debug_info")->size >= LARGE_DEBUG_INFO &&
        parallel_worker_count() > 1)
        binary->has_opener = pthread_create(&binary->opener, NULL, open_sources, binary) == 0;
}

void binary_source(struct binary *binary, uint64_t address, unsigned detail, source_levels *levels)
{
    if (detail)
        need(binary, PART_SOURCES);
    struct go_function go;
    if (detail && !binary->sources && go_table_find(binary_go_table(binary), address, &go)) {
        go_table_source(&binary->go, &go, address, detail, levels);
        return;
    }
    if (!detail || !binary->sources) {
        struct source_point point =
            detail & WANT_LINES ? jit_dump_line(&binary->jit, address) : (struct source_point){0};
        levels->count = 0;
        vec_push(levels, (struct source_level){.file = point.file, .line = point.line});
        return;
    }
    pthread_mutex_lock(&binary->lock);
    source_index_find(binary->sources, address, detail, levels);
    pthread_mutex_unlock(&binary->lock);
}

struct source_point binary_definition(struct binary *binary,
                                      const struct source_definition *inlined, uint64_t address)
{
    need(binary, PART_SOURCES);
    if (!binary->sources)
        return (struct source_point){0};
    pthread_mutex_lock(&binary->lock);
    struct source_point point = source_index_definition(binary->sources, inlined, address);
    pthread_mutex_unlock(&binary->lock);
    return point;
}

const char *binary_unit(struct binary *binary, uint64_t start)
{
    const struct elf_file *holder = holder_of(binary, ".symtab");
    return holder ? elf_symbols_unit(holder, start) : NULL;
}

bool binary_is_stripped(struct binary *binary)
{
    need(binary, PART_FUNCTIONS);
    return binary->is_stripped;
}

struct debug_files binary_debug_files(struct binary *binary)
{
    need(binary, PART_FUNCTIONS);
    need(binary, PART_SHARED_FILE);
    return (struct debug_files){binary->debug, binary->shared};
}
