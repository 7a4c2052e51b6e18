#include "symbol/jit_dump.h"

#include "base/id_map.h"
#include "base/sort.h"
#include "symbol/symbol_table.h"

#define MAGIC 0x4A695444U
/* V8 puts this in the header's padding, and counts its lines from an ELF header before the code. */
#define V8_MARK 0xDEADBEEFU

enum {
    CODE_LOAD,
    CODE_MOVE,
    DEBUG_INFO,
};

enum {
    RECORD_HEADER_BYTES = 16,
    OWN_CLOCK = 1,
    V8_LINE_SHIFT = 64,
    V8_SPOILED_BYTES = 16,
    ADDRESS_BITS = 48,
    MOST_USES = 1 << 15, /* of one address */
};

struct parser {
    struct jit_dump *dump;
    struct bytes file;
    bool is_v8;
    struct id_map code_of_index;
    struct cursor lines; /* they come before the code that they describe */
};

static uint64_t line_start(const struct parser *parser, struct cursor *entry,
                           const struct jit_code *code)
{
    return cursor_u64(entry) - (parser->is_v8 ? V8_LINE_SHIFT : 0) - code->address;
}

/* The script in "JS:*name PATH:LINE:COLUMN", if a spoiled name can have been that; else NULL. */
static const char *own_script(struct jit_dump *dump, const char *function, struct bytes spoiled)
{
    const char *column = strrchr(function, ':');
    const char *line = column ? memrchr(function, ':', (size_t)(column - function)) : NULL;
    if (!line || (size_t)(line - function) <= spoiled.size)
        return NULL;
    const char *path = line - spoiled.size;
    size_t lost = MIN(spoiled.size, V8_SPOILED_BYTES);
    if (path[-1] != ' ' || memcmp(path + lost, spoiled.data + lost, spoiled.size - lost) != 0)
        return NULL;
    return names_add_bytes(&dump->scripts, path, spoiled.size);
}

/*
 * The V8 of Node.js 20 frees a script's name before it writes it, which spoils its first bytes and
 * puts NULs among them. So the name ends only where an entry that lies in the code follows.
 */
static const char *take_v8_file(struct parser *parser, struct cursor *entries,
                                const struct jit_code *code)
{
    struct bytes name = {entries->data + entries->offset, 0};
    for (size_t size = 0; cursor_left(entries); size++) {
        if (cursor_u8(entries)) {
            name.size = size + 1;
            continue;
        }
        struct cursor next = *entries;
        if (line_start(parser, &next, code) <= code->size && !next.overran)
            break;
    }
    if (entries->data + entries->offset == name.data + name.size || !name.size)
        return NULL;
    return memchr(name.data, '\0', name.size) ? own_script(parser->dump, code->name, name)
                                              : (const char *)name.data;
}

static void read_lines(struct parser *parser, struct jit_code *code)
{
    struct jit_dump *dump = parser->dump;
    struct cursor entries = parser->lines;
    parser->lines = cursor_over(NULL, 0, false);
    if (cursor_u64(&entries) != code->address)
        return;
    code->first_line = (uint32_t)dump->lines.count;
    const char *file = NULL;
    for (uint64_t left = cursor_u64(&entries); left; left--) {
        uint64_t start = line_start(parser, &entries, code);
        uint32_t line = cursor_u32(&entries);
        cursor_u32(&entries); /* the column */
        const char *name =
            parser->is_v8 ? take_v8_file(parser, &entries, code) : cursor_string(&entries);
        if (entries.overran)
            break;
        if (!name || strcmp(name, "\xff") != 0) /* the same file again */
            file = name && *name ? name : NULL;
        vec_push(&dump->lines, (struct jit_line){start, {file, line}});
        code->line_count++;
    }
    if (code->line_count)
        sort_by_number(dump->lines.items + code->first_line, code->line_count,
                       sizeof *dump->lines.items, 0, sizeof(uint64_t));
}

static void add_code(struct parser *parser, uint64_t index, struct jit_code code)
{
    if (!code.size || code.size > UINT32_MAX || code.address >> ADDRESS_BITS ||
        (code.address + code.size) >> ADDRESS_BITS)
        return;
    *id_map_at(&parser->code_of_index, index) = (uint32_t)parser->dump->codes.count;
    vec_push(&parser->dump->codes, code);
}

static bool read_load(struct parser *parser, struct cursor body, uint64_t time)
{
    cursor_take(&body, 16); /* the pid, the tid, and the address again */
    struct jit_code code = {.address = cursor_u64(&body), .time = time};
    code.size = cursor_u64(&body);
    uint64_t index = cursor_u64(&body);
    code.name = cursor_string(&body);
    const uint8_t *bytes = cursor_take(&body, code.size);
    if (body.overran)
        return false;
    code.file_offset = (uint64_t)(bytes - parser->file.data);
    read_lines(parser, &code);
    add_code(parser, index, code);
    return true;
}

static bool read_move(struct parser *parser, struct cursor body, uint64_t time)
{
    cursor_take(&body, 24); /* the pid, the tid, the new address and the old */
    uint64_t address = cursor_u64(&body);
    cursor_u64(&body); /* the size */
    uint64_t index = cursor_u64(&body);
    uint32_t moved = id_map_get(&parser->code_of_index, index);
    if (!body.overran && moved != NO_ID) {
        struct jit_code code = parser->dump->codes.items[moved];
        code.address = address;
        code.time = time;
        add_code(parser, index, code);
    }
    return !body.overran;
}

static bool read_record(struct parser *parser, uint32_t kind, struct cursor body, uint64_t time)
{
    if (kind == CODE_LOAD)
        return read_load(parser, body, time);
    if (kind == CODE_MOVE)
        return read_move(parser, body, time);
    if (kind == DEBUG_INFO)
        parser->lines = body;
    return true;
}

/* A running compiler has not written all of its last record, so that is no damage. */
static void read_records(struct parser *parser, struct cursor *records)
{
    while (cursor_left(records) >= RECORD_HEADER_BYTES) {
        size_t start = records->offset;
        uint32_t kind = cursor_u32(records);
        uint32_t size = cursor_u32(records);
        uint64_t time = cursor_u64(records);
        struct cursor body = cursor_part(records, size - MIN(size, RECORD_HEADER_BYTES));
        if (records->overran)
            return;
        if (size < RECORD_HEADER_BYTES || !read_record(parser, kind, body, time)) {
            parser->dump->damaged_at = start;
            return;
        }
    }
}

/* In order of address, a piece takes the number after its neighbour's if the two overlap. */
static void assign_places(struct jit_dump *dump)
{
    vec_sort_by(&dump->codes, address);
    uint64_t *end_of_use = mem_array(uint64_t, MOST_USES);
    uint64_t furthest_end = 0;
    uint64_t use = 0;
    vec_each(code, &dump->codes) {
        use = code->address >= furthest_end ? 0 : (use + 1) % MOST_USES;
        if (code->address < end_of_use[use]) {
            code->size = 0;
            continue;
        }
        code->place = use << ADDRESS_BITS | code->address;
        end_of_use[use] = code->address + code->size;
        furthest_end = MAX(furthest_end, end_of_use[use]);
    }
    free(end_of_use);
    vec_keep(code, &dump->codes, code->size);
    vec_sort_by(&dump->codes, place);
}

struct error *jit_dump_parse(struct jit_dump *dump, struct bytes file)
{
    *dump = (struct jit_dump){0};
    struct cursor cursor = cursor_over(file.data, file.size, false);
    uint32_t magic = cursor_u32(&cursor);
    cursor.swaps ^= magic == __builtin_bswap32(MAGIC);
    if (magic != MAGIC && magic != __builtin_bswap32(MAGIC))
        return error_new("not a jitdump file");
    cursor_u32(&cursor); /* the version: 1 and 2 are laid out alike */
    uint32_t header_size = cursor_u32(&cursor);
    dump->arch = elf_arch_of(cursor_u32(&cursor), ELFCLASS64);
    struct parser parser = {dump, file, .is_v8 = cursor_u32(&cursor) == V8_MARK,
                            .lines = cursor_over(NULL, 0, false)};
    cursor_take(&cursor, 12); /* the pid and a time */
    dump->has_own_clock = cursor_u64(&cursor) & OWN_CLOCK;
    cursor_seek(&cursor, MAX(header_size, cursor.offset));
    if (cursor.overran)
        return error_new("its header is cut short");
    read_records(&parser, &cursor);
    id_map_free(&parser.code_of_index);
    assign_places(dump);
    return NULL;
}

struct source_point jit_dump_line(const struct jit_dump *dump, uint64_t place)
{
    size_t rank = vec_rank(&dump->codes, place);
    const struct jit_code *code = rank ? &dump->codes.items[rank - 1] : NULL;
    if (!code || place - code->place >= code->size || !code->line_count)
        return (struct source_point){0};
    const struct jit_line *lines = dump->lines.items + code->first_line;
    rank = address_rank(lines, code->line_count, sizeof *lines, place - code->place);
    return rank ? lines[rank - 1].point : (struct source_point){0};
}

void jit_dump_free(struct jit_dump *dump)
{
    vec_free(&dump->codes);
    vec_free(&dump->lines);
    names_free(&dump->scripts);
}
