/* Symbol listings, line programs, and all that the unwinder reads in an ELF file. */
#include "targets.h"

#include "symbol/binary.h"
#include "symbol/call_frames.h"
#include "symbol/go_table.h"
#include "symbol/jit_dump.h"
#include "symbol/line_table.h"
#include "symbol/listing.h"
#include "symbol/vector_table.h"
#include "unwind/abi.h"
#include "unwind/unwinder.h"

enum {
    PLACES = 48, /* sampled in each program */
    STACK_WORDS = 24,
    STACK_ADDRESS = 0x20000000,
};

static bool search_listing(const uint8_t *data, size_t size, enum listing_kind kind, enum arch arch)
{
    struct listing *listing =
        listing_parse(memcpy(mem_alloc(size + 1, 1), data, size), size, kind, arch);
    struct out plain = {0};
    vec_each(symbol, &listing->symbols) {
        const struct symbol *found = listing_find(listing, symbol->start + 1);
        FUZZ_REQUIRE(!found || found->start <= symbol->start + 1);
        if (kind == LISTING_KERNEL)
            listing_module_of(symbol);
        if (kind == LISTING_NM && demangle(symbol->name, &plain))
            demangle_signature(symbol->name, &plain);
    }
    bool has_symbols = listing->symbols.count > 0;
    out_abandon(&plain);
    listing_free(listing);
    return has_symbols;
}

bool fuzz_listing(const uint8_t *data, size_t size)
{
    bool is_nm = search_listing(data, size, LISTING_NM, ARCH_CORTEX_M);
    bool is_kallsyms = search_listing(data, size, LISTING_KERNEL, ARCH_X86_64);
    return search_listing(data, size, LISTING_JIT, ARCH_X86_64) || is_nm || is_kallsyms;
}

/* The bytes are one unit of .debug_line. What follows it serves as both sections of strings. */
bool fuzz_line_table(const uint8_t *data, size_t size)
{
    bool is_big_endian = size && !data[0];
    struct cursor rest = cursor_over(data, size, is_big_endian);
    unsigned offset_size;
    dwarf_unit_at(&rest, &offset_size);
    struct bytes strings = {rest.data + rest.offset, cursor_left(&rest)};
    struct line_sections sections = {{data, size}, strings, strings, is_big_endian};
    struct line_table table = {0};
    struct arena paths = {0};
    line_table_read(&table, &sections, 0, size % 2 ? "/src" : NULL);
    bool has_lines = false;
    vec_each(row, &table.rows) {
        const struct line_row *found = line_table_find(&table, row->address);
        has_lines |= found && line_table_path(&table, found->file, &paths);
    }
    arena_free(&paths);
    line_table_free(&table);
    return has_lines;
}

static bool look_up_go(const struct go_table *table, uint64_t address, source_levels *levels)
{
    struct go_function function;
    if (!go_table_find(table, address, &function))
        return false;
    FUZZ_REQUIRE(function.start <= address && address < function.end && *function.name);
    go_table_source(table, &function, address, WANT_LINES | WANT_INLINES, levels);
    FUZZ_REQUIRE(levels->count && !vec_last(levels)->function);
    return go_frame_size(table, &function, address) > 0 && levels->count > 1 && levels->items->file;
}

/* The bytes are a Go program. */
bool fuzz_go_table(const uint8_t *data, size_t size)
{
    struct bytes image = {memcpy(mem_alloc(size + 1, 1), data, size), size};
    struct elf_file *file;
    if (!fuzz_succeeded(elf_file_adopt("program", image, &file)))
        return false;
    struct go_table table;
    go_table_read(&table, file);
    source_levels levels = {0};
    bool has_inlined_call = false;
    for (uint64_t place = 0; place < PLACES; place++)
        has_inlined_call |= look_up_go(&table, table.text + place, &levels);
    vec_free(&levels);
    elf_file_close(file);
    return has_inlined_call;
}

/* Registers and stack words point into the code and up the stack, so that walks go on. */
static uint32_t unwind_from(struct unwinder *unwinder, const struct elf_file *file,
                            const struct elf_segment *code, uint64_t place)
{
    uint64_t stride = code->file_size / PLACES / 2 * 2 + 2;
    enum arch arch = file->arch == ARCH_ARM && file->starts_in_thumb ? ARCH_CORTEX_M : file->arch;
    const struct abi *abi = abi_of(file->arch);
    struct registers registers = {
        .arch = arch, .pc = code->address + place * stride, .known = (1ULL << REGISTER_COUNT) - 1};
    uint8_t stack[STACK_WORDS * sizeof(uint64_t)];
    for (uint64_t i = 0; i < REGISTER_COUNT; i++) {
        uint64_t in_code =
            code->address + (place + i) * 2 % code->file_size + file->starts_in_thumb;
        uint64_t in_stack = STACK_ADDRESS + (i % STACK_WORDS + 2) * abi->word_size;
        uint64_t word = htole64((place + i) % 3 ? in_code : in_stack);
        registers.value[i] = i == abi->sp ? STACK_ADDRESS : i == abi->link ? in_code : in_stack;
        memcpy(stack + i % STACK_WORDS * abi->word_size, &word, abi->word_size);
    }
    struct sample sample = {
        .fields = HAS_IP | HAS_CHAIN,
        .ip = registers.pc,
        .registers = &registers,
        .stacks = {{STACK_ADDRESS, {stack, (size_t)STACK_WORDS * abi->word_size}, NULL}},
    };
    unwinder_complete(unwinder, &sample);
    FUZZ_REQUIRE(sample.chain_length <= MAX_CHAIN_LENGTH);
    return sample.chain_length;
}

static bool unwind_everywhere(const struct recording *recording, struct symbolizer *symbolizer,
                              const struct elf_file *file)
{
    struct unwinder *unwinder = unwinder_new(recording, symbolizer);
    bool found_caller = false;
    vec_each(segment, &file->segments) {
        if (!segment->is_executable || !segment->file_size)
            continue;
        for (uint64_t place = 0; place < PLACES; place++)
            found_caller |= unwind_from(unwinder, file, segment, place) > 1;
        break;
    }
    unwinder_free(unwinder);
    return found_caller;
}

static void read_vectors(struct binary *binary)
{
    vector_table vectors = vector_table_read(binary);
    struct extent function;
    vec_each(handler, &vectors)
        FUZZ_REQUIRE(!*handler || binary_function(binary, *handler, &function));
    vec_free(&vectors);
}

static void read_symbols(struct binary *binary)
{
    vec_each(section, &binary_file(binary)->sections) {
        struct extent function;
        if (binary_function(binary, section->address, &function))
            binary_unit(binary, function.start);
    }
}

/* The bytes are a firmware image. */
bool fuzz_call_frames(const uint8_t *data, size_t size)
{
    struct symbol_options options = {0};
    vec_push(&options.elf_paths, fuzz_file(data, size));
    struct recording *recording = mem_new(struct recording);
    recording->name = "recording";
    uint32_t object = history_map_firmware(&recording->history, 0, NULL);
    struct symbolizer *symbolizer;
    bool found_caller = false;
    if (fuzz_succeeded(symbolizer_new(recording, &options, &symbolizer))) {
        struct binary *binary = symbolizer_binary(symbolizer, object, NULL);
        if (binary) {
            read_vectors(binary);
            read_symbols(binary);
        }
        if (binary && abi_of(binary_file(binary)->arch))
            found_caller = unwind_everywhere(recording, symbolizer, binary_file(binary));
        symbolizer_free(symbolizer);
    }
    recording_close(recording);
    vec_free(&options.elf_paths);
    return found_caller;
}

bool fuzz_jit_dump(const uint8_t *data, size_t size)
{
    struct jit_dump dump;
    bool has_code =
        fuzz_succeeded(jit_dump_parse(&dump, (struct bytes){data, size})) && dump.codes.count;
    uint64_t end = 0;
    vec_each(code, &dump.codes) {
        FUZZ_REQUIRE(code->place >= end && code->file_offset + code->size <= size);
        end = code->place + code->size;
        struct source_point point = jit_dump_line(&dump, end - 1);
        FUZZ_REQUIRE(strlen(code->name) < size && (!point.file || strlen(point.file) < size));
    }
    jit_dump_free(&dump);
    return has_code;
}
