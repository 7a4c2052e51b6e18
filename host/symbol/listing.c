#include "symbol/listing.h"

#include "base/decompress.h"
#include "base/sort.h"
#include "base/text.h"
#include "read/text/lines.h"

#include <ctype.h>
#include <elf.h>

enum {
    /* What a symbol with no size may cover at most, and what the last one does. */
    SIZELESS_REACH = 1 << 20,
    LAST_REACH = 4096,
    MAX_JIT_OVERLAPS = 4096,
};

static bool ends_word(char character)
{
    return character == ' ' || character == '\t' || character == '\0';
}

/* If the next word is a hex number, moves past it and the blanks after it. */
static bool take_hex(char **at, uint64_t *value)
{
    char *digits = *at + ((*at)[0] == '0' && ((*at)[1] | 0x20) == 'x' ? 2 : 0);
    char *next = digits;
    uint64_t sum = 0;
    /* With no branch on the kind of digit, which would be mispredicted in most addresses. */
    for (unsigned digit; isxdigit((int)(digit = (unsigned char)*next)); next++)
        sum = sum << 4 | ((digit & 15) + 9 * (digit >> 6));
    if (next == digits || next - digits > 16 || !ends_word(*next))
        return false;
    *value = sum;
    *at = skip_blanks(next);
    return true;
}

static bool is_type_word(const char *at)
{
    return isalpha((unsigned char)at[0]) && (at[1] == ' ' || at[1] == '\t');
}

struct entry {
    uint64_t start, size;
    char type;
    char *name;
};

/* "ADDRESS [SIZE] TYPE NAME", where a demangled name may hold spaces. */
static bool parse_usual(char *at, struct entry *entry)
{
    if (!take_hex(&at, &entry->start))
        return false;
    entry->size = 0;
    if (!is_type_word(at) && !(take_hex(&at, &entry->size) && is_type_word(at)))
        return false;
    entry->type = *at;
    entry->name = skip_blanks(at + 1);
    /* A tab starts the place that `nm -l` adds, or a kernel symbol's module. */
    *strchrnul(entry->name, '\t') = '\0';
    return true;
}

/* "NAME TYPE ADDRESS [SIZE]", from `nm -P`. */
static bool parse_posix(char *line, struct entry *entry)
{
    char *name_end = line + strcspn(line, " \t");
    char *at = skip_blanks(name_end);
    if (!is_type_word(at))
        return false;
    *entry = (struct entry){.type = *at, .name = line};
    at = skip_blanks(at + 1);
    if (!take_hex(&at, &entry->start) || (*at && !take_hex(&at, &entry->size)))
        return false;
    *name_end = '\0';
    return true;
}

static bool parse_nm(char *line, struct entry *entry)
{
    if (parse_usual(line, entry) || parse_posix(line, entry))
        return true;
    /* `nm -A` puts the file's name first, and a terminal may add the time. */
    for (char *at = strpbrk(line, ":]"); at; at = strpbrk(at + 1, ":]")) {
        if (parse_usual(skip_blanks(at + 1), entry))
            return true;
    }
    return false;
}

static void add_nm_line(struct listing *listing, char *line, enum arch arch)
{
    struct entry entry;
    if (!parse_nm(line, &entry) || !entry.name[0] || strchr("AaNnUu", entry.type) ||
        entry.name[0] == '$' || text_starts_with(entry.name, ".L"))
        return;
    bool is_weak = (entry.type | 0x20) == 'w';
    bool is_code = is_weak || (entry.type | 0x20) == 't' || entry.type == 'i';
    bool may_be_thumb = is_code && (arch == ARCH_ARM || arch == ARCH_CORTEX_M);
    struct symbol symbol = {
        .start = may_be_thumb ? entry.start & ~1ULL : entry.start,
        .name = entry.name,
        .binding = is_weak             ? BINDING_WEAK
                   : entry.type == 'T' ? BINDING_GLOBAL
                                       : BINDING_LOCAL,
        .is_sizeless = !is_code || !entry.size,
    };
    /* Data covers nothing, but ends the code before it. */
    if (is_code)
        symbol.size = entry.size ? (uint32_t)MIN(entry.size, UINT32_MAX) : SIZELESS_REACH;
    symbol.is_label = symbol.is_sizeless;
    vec_push(&listing->symbols, symbol);
}

static void add_jit_line(struct listing *listing, char *line)
{
    uint64_t start;
    uint64_t size;
    if (!take_hex(&line, &start) || !take_hex(&line, &size) || !*line || size > UINT32_MAX)
        return;
    vec_push(&listing->symbols, (struct symbol){start, line, .size = (uint32_t)size});
    listing->largest_size = MAX(listing->largest_size, (uint32_t)size);
}

static void bound_last_symbols(symbol_table *symbols)
{
    for (size_t i = symbols->count; i-- && symbols->items[i].start == vec_last(symbols)->start;) {
        if (symbols->items[i].is_sizeless)
            symbols->items[i].size = MIN(symbols->items[i].size, LAST_REACH);
    }
}

struct listing *listing_parse(char *text, size_t size, enum listing_kind kind, enum arch arch)
{
    /* listing_module_of() looks one byte past a name's end. */
    text = mem_resize(text, size + 2, 1);
    text[size] = text[size + 1] = '\0';

    struct listing *listing = mem_new(struct listing);
    listing->kind = kind;
    listing->text = text;
    for (char *line = text; line < text + size;) {
        char *end = strchrnul(line, '\n');
        char *next = end + 1;
        while (end > line && (end[-1] == ' ' || end[-1] == '\r'))
            end--;
        *end = '\0';
        if (kind == LISTING_JIT)
            add_jit_line(listing, line);
        else
            add_nm_line(listing, skip_blanks(line), arch);
        line = next;
    }
    vec_sort_by(&listing->symbols, start);
    bound_last_symbols(&listing->symbols);
    return listing;
}

static bool lists_code(const struct listing *listing)
{
    vec_each(symbol, &listing->symbols) {
        if (symbol->size)
            return true;
    }
    return false;
}

struct error *listing_read(const char *path, enum listing_kind kind, enum arch arch,
                           struct listing **listing)
{
    struct bytes input = {0};
    TRY(input_open(path, &input));
    return listing_from_input(path, input, kind, arch, listing);
}

struct error *listing_from_input(const char *path, struct bytes input, enum listing_kind kind,
                                 enum arch arch, struct listing **listing)
{
    struct error *error = decompress_input(path, &input);
    if (!error && input.size >= SELFMAG && memcmp(input.data, ELFMAG, SELFMAG) == 0)
        error = error_new("%s: an ELF file, not a listing of symbols; give it with --elf", path);
    if (!error)
        error = error_within(text_input_to_utf8(&input), "%s", path);
    struct out text = {0};
    struct lines lines = lines_over(input);
    for (const char *line; !error && (line = lines_next(&lines));) {
        out_text(&text, line);
        out_char(&text, '\n');
    }
    lines_free(&lines);
    input_close(&input);
    TRY(error);

    struct listing *parsed = listing_parse(text.data, text.size, kind, arch);
    if (!lists_code(parsed)) {
        listing_free(parsed);
        return error_new("%s: no functions listed; expected lines such as \"08000130 T main\", "
                         "as `nm -S` prints them",
                         path);
    }
    *listing = parsed;
    return NULL;
}

void listing_free(struct listing *listing)
{
    if (!listing)
        return;
    free(listing->text);
    vec_free(&listing->symbols);
    free(listing);
}

static const struct symbol *find_newest(const struct listing *listing, uint64_t address)
{
    const struct symbol *newest = NULL;
    size_t rank = vec_rank(&listing->symbols, address);
    for (size_t back = 1; back <= MIN(rank, MAX_JIT_OVERLAPS); back++) {
        const struct symbol *symbol = &listing->symbols.items[rank - back];
        if (address - symbol->start >= listing->largest_size)
            break;
        if (address - symbol->start < symbol->size && (!newest || symbol->name > newest->name))
            newest = symbol;
    }
    return newest;
}

const struct symbol *listing_find(const struct listing *listing, uint64_t address)
{
    if (listing->kind == LISTING_JIT)
        return find_newest(listing, address);
    if (listing->kind == LISTING_KERNEL) {
        /* Of a kernel's aliases, perf shows the one listed last. */
        size_t rank = vec_rank(&listing->symbols, address);
        const struct symbol *last = rank ? &listing->symbols.items[rank - 1] : NULL;
        if (last && address - last->start < last->size)
            return last;
    }
    return symbol_table_find(&listing->symbols, address);
}

const char *listing_module_of(const struct symbol *symbol)
{
    const char *after = symbol->name + strlen(symbol->name) + 1;
    return *after == '[' ? after : NULL;
}
