#include "c2c/naming/names.h"

#include "access/library.h"
#include "base/text.h"
#include "c2c/naming/pointers.h"
#include "c2c/naming/types.h"

#include <ctype.h>
#include <inttypes.h>

/* The segments of one file, the gaps between them and its .bss. */
enum {
    MOST_MAPPINGS_OF_FILE = 8
};

/* An object that an access has shown to lie across the line. */
struct placed_object {
    const char *variable, *pointer;
    Dwarf_Die type; /* `addr` is NULL if unknown */
    int64_t offset; /* from the start of the line */
    uint64_t size;
    bool has_unknown_index; /* so it is placed rightly for its own access only */
    bool is_element;        /* of the vector or the slice that `variable` or `pointer` names */
    int64_t element_index;  /* negative if unknown */
};

struct indexed_object {
    uint32_t object;
    struct debug_index index;
};

/* What the instruction at a site tells, whichever line it accesses. A call tells of its argument.
 */
struct site_facts {
    bool is_known, has_pointee;
    bool uses_argument; /* its base register is its function's first argument */
    uint64_t function_start;
    struct instruction instruction; /* all zeros if it cannot be decoded */
    struct pointee pointee;
};

struct namer {
    struct c2c_report *report;
    const struct history *history;
    struct code_library *library;
    TABLE(struct indexed_object) indexes;
    struct site_facts *facts;
};

/* It lasts until the next call. Its `binary` and its `dwarf` may be NULL. */
static struct debug_index *index_of(struct namer *namer, uint32_t object)
{
    size_t known = namer->indexes.count;
    struct indexed_object blank = {.object = object};
    uint32_t id = table_intern(&namer->indexes, &blank, sizeof object);
    struct debug_index *index = &namer->indexes.items[id].index;
    if (id == known && object != NO_ID)
        index->binary = symbolizer_binary(namer->report->source->symbolizer, object, NULL);
    if (id == known && index->binary)
        index->dwarf = binary_dwarf(index->binary);
    return index;
}

static struct site_facts *facts_of(struct namer *namer, const struct line_access *access)
{
    struct site_facts *facts = &namer->facts[access->site];
    const struct code_site *site = &namer->report->sites.items[access->site];
    if (facts->is_known || site->object == NO_ID)
        return facts;
    facts->is_known = true;
    uint64_t address;
    const struct flow_graph *graph =
        code_library_function(namer->library, site->object, site->offset, &address);
    uint32_t node = graph ? flow_graph_node(graph, address) : NO_ID;
    if (node == NO_ID)
        return facts;
    facts->instruction = flow_graph_decode(graph, node);
    struct debug_index *index = index_of(namer, site->object);
    facts->has_pointee = facts->instruction.has_operand && index->dwarf &&
                         pointee_of_base(index, graph, &facts->instruction, &facts->pointee);
    facts->uses_argument =
        site->is_runtime && base_is_argument(graph, &facts->instruction, site->language);
    facts->function_start = graph->start;
    return facts;
}

/* The site of a call is its last byte. */
static struct site_facts *facts_of_call(struct namer *namer, uint32_t id)
{
    struct site_facts *facts = &namer->facts[id];
    const struct code_site *site = &namer->report->sites.items[id];
    if (facts->is_known)
        return facts;
    facts->is_known = true;
    uint64_t address;
    const struct flow_graph *graph =
        code_library_function(namer->library, site->object, site->offset, &address);
    uint32_t next = graph ? flow_graph_node(graph, address + 1) : NO_ID;
    if (next == NO_ID || next == 0)
        return facts;
    facts->instruction = flow_graph_decode(graph, next - 1);
    struct debug_index *index = index_of(namer, site->object);
    facts->has_pointee =
        facts->instruction.flow == FLOW_CALL && index->dwarf &&
        pointee_of_argument(index, graph, &facts->instruction, site->language, &facts->pointee);
    return facts;
}

/* Compilers number the statics of functions, as in "count.3", but "main.count" is Go's own name. */
static size_t length_without_suffix(const char *symbol)
{
    size_t length = 0;
    while (symbol[length] && symbol[length] != '@' &&
           !(symbol[length] == '.' && isdigit((unsigned char)symbol[length + 1])) &&
           !text_starts_with(symbol + length, ".llvm.") &&
           !text_starts_with(symbol + length, ".lto_priv."))
        length++;
    return length ? length : strlen(symbol);
}

static void place_entry(struct placed_object *placed, Dwarf_Die *entry)
{
    if (dwarf_diename(entry))
        placed->variable = dwarf_diename(entry);
    if (type_of(entry, &placed->type))
        placed->size = MAX(placed->size, type_size(&placed->type));
}

/* `anchor` is a run-time address of the object, and `offset` is the same place's offset in it. */
static bool place_in_object(struct namer *namer, const struct line_access *access, uint32_t object,
                            uint64_t anchor, uint64_t offset, struct placed_object *placed)
{
    struct debug_index *index = index_of(namer, object);
    uint64_t linked_anchor;
    struct extent symbol;
    if (!index->binary || !binary_address(index->binary, offset, &linked_anchor))
        return false;
    uint64_t address = access->data_address - anchor + linked_anchor;
    if (!binary_variable(index->binary, address, &symbol) || !symbol.name)
        return false;

    struct out plain = {0};
    const char *name = demangle(symbol.name, &plain) ? out_string(&plain) : symbol.name;
    *placed = (struct placed_object){
        .variable = names_add_bytes(&namer->report->names, name, length_without_suffix(name)),
        .offset = access->offset - (int64_t)(address - symbol.start),
        .size = symbol.end - symbol.start};
    out_abandon(&plain);
    struct static_variable variable;
    if (index->dwarf && debug_index_variable(index, address, linked_anchor, &variable))
        place_entry(placed, &variable.entry);
    return true;
}

/* In the file of the code, or else in the file whose mappings lead up to the address. */
static bool place_static(struct namer *namer, const struct line_access *access,
                         struct placed_object *placed)
{
    const struct code_site *site = &namer->report->sites.items[access->site];
    if (place_in_object(namer, access, site->object, access->code_address, site->offset, placed))
        return true;
    uint64_t address = access->data_address;
    for (int i = 0; i < MOST_MAPPINGS_OF_FILE; i++) {
        const struct mapping *mapping =
            history_locate(namer->history, MODE_USER, access->thread.pid, address, access->time);
        if (!mapping || mapping->is_shared)
            return false;
        if (namer->history->objects.items[mapping->object].kind == OBJECT_FILE && !mapping->offset)
            return place_in_object(namer, access, mapping->object, mapping->start, 0, placed);
        address = mapping->start - 1;
    }
    return false;
}

/* On x86-64, the program's own thread-local block ends where the thread pointer points. */
static bool place_thread_local(struct namer *namer, const struct line_access *access,
                               const struct instruction *instruction, struct placed_object *placed)
{
    struct debug_index *index = index_of(namer, namer->report->sites.items[access->site].object);
    const struct formula *operand = &instruction->operand;
    bool is_constant = operand->base == NO_REGISTER && operand->index == NO_REGISTER;
    if (!index->dwarf || !operand->adds_thread_pointer ||
        !(is_constant || access->has_base_distance))
        return false;
    uint64_t offset = debug_index_thread_block_size(index) +
                      (is_constant ? operand->offset : (uint64_t)access->base_distance);
    struct static_variable variable;
    if (!debug_index_thread_local(index, offset, instruction->address, &variable))
        return false;
    *placed = (struct placed_object){.offset = access->offset - (int64_t)(offset - variable.start)};
    place_entry(placed, &variable.entry);
    return true;
}

static bool place_pointee(const struct line_access *access, const struct formula *operand,
                          struct pointee *pointee, struct placed_object *placed)
{
    int64_t distance = access->has_base_distance ? access->base_distance : (int64_t)operand->offset;
    uint64_t offset = pointee_offset(pointee, distance);
    struct type_part part;
    if (!type_find_part(&pointee->type, offset, false, &part, NULL))
        return false;
    bool lacks_index =
        pointee->has_unknown_index || (!access->has_base_distance && operand->index != NO_REGISTER);
    *placed = (struct placed_object){.variable = pointee->is_variable ? pointee->pointer : NULL,
                                     .pointer = pointee->is_variable ? NULL : pointee->pointer,
                                     .type = pointee->type,
                                     .offset = access->offset - (int64_t)offset,
                                     .size = MAX(type_size(&pointee->type), offset + 1),
                                     .has_unknown_index = lacks_index && part.is_in_array};

    /* A plain pointer shows that it leads to an array only by being indexed. */
    int64_t before = (int64_t)((uint64_t)pointee->offset + (uint64_t)distance - offset);
    bool is_indexed =
        !part.is_in_array && !pointee->is_variable && (before > 0 || operand->index != NO_REGISTER);
    placed->is_element = pointee->pointer && (pointee->starts_array || is_indexed);
    placed->element_index =
        lacks_index || pointee->has_advanced
            ? -1
            : before / (int64_t)MAX(MIN(type_size(&pointee->type), INT32_MAX), 1);
    return true;
}

/* A lock's code knows only that it has a lock. Its caller knows which. */
static bool place_argument(struct namer *namer, const struct line_access *access,
                           const struct site_facts *callee, struct placed_object *placed)
{
    if (access->caller.depth != 1 || !callee->uses_argument)
        return false;
    struct site_facts *call = facts_of_call(namer, access->caller.site);
    if (!call->has_pointee)
        return false;
    /* If it called another function, which jumped on, the argument may have been another. */
    struct binary *binary = index_of(namer, access_own_site(namer->report, access)->object)->binary;
    struct extent target;
    if (binary_function(binary, call->instruction.target, &target) && !target.is_stub &&
        target.start != callee->function_start)
        return false;
    return place_pointee(access, &callee->instruction.operand, &call->pointee, placed);
}

static bool place_object(struct namer *namer, struct line_access *access,
                         struct placed_object *placed)
{
    struct site_facts *facts = facts_of(namer, access);
    if (!access->size)
        access->size = facts->instruction.size;
    return place_static(namer, access, placed) ||
           place_thread_local(namer, access, &facts->instruction, placed) ||
           place_argument(namer, access, facts, placed) ||
           (facts->has_pointee &&
            place_pointee(access, &facts->instruction.operand, &facts->pointee, placed));
}

static const char *keep_text(struct names *names, struct out *text)
{
    const char *kept = text->size ? names_add(names, out_string(text)) : NULL;
    out_abandon(text);
    return kept;
}

static struct data_name name_within(struct names *names, struct placed_object *placed,
                                    uint32_t offset)
{
    struct data_name name = {.variable =
                                 placed->variable ? names_add(names, placed->variable) : NULL,
                             .pointer = placed->pointer ? names_add(names, placed->pointer) : NULL,
                             .object_offset = placed->offset,
                             .object_size = placed->size};
    if (!placed->type.addr)
        return name;
    struct out type = {0}, path = {0};
    struct type_part part;
    type_write_name(&placed->type, &type);
    name.is_element = placed->is_element;
    if (placed->is_element) {
        out_format(&path, "%s[", placed->pointer ? placed->pointer : "");
        if (placed->element_index >= 0)
            out_format(&path, "%" PRId64, placed->element_index);
        out_char(&path, ']');
    }
    if (type_find_part(&placed->type, (uint64_t)(offset - placed->offset),
                       !placed->has_unknown_index, &part, &path)) {
        name.field_offset = placed->offset + (int64_t)part.offset;
        name.field_size = part.size;
    }
    name.type = keep_text(names, &type);
    name.field = keep_text(names, &path);
    return name;
}

/* A variable's name is better than a pointer's, and a whole struct's better than one member's. */
static bool says_more(const struct placed_object *placed, const struct placed_object *other)
{
    if (!placed->variable != !other->variable)
        return placed->variable != NULL;
    if (placed->size != other->size)
        return placed->size > other->size;
    return placed->is_element + (placed->pointer != NULL) >
           other->is_element + (other->pointer != NULL);
}

/* "*counts" is counts[0], once another access has shown that it leads to an array. */
static void find_first_elements(struct placed_object *placed, size_t count)
{
    const struct placed_object *element = placed;
    while (element < placed + count && !(element->is_element && element->pointer))
        element++;
    for (size_t i = 0; i < count && element < placed + count; i++) {
        int64_t start = element->offset - element->element_index * (int64_t)element->size;
        placed[i].is_element |= placed[i].pointer && placed[i].size == element->size &&
                                text_equals(placed[i].pointer, element->pointer) &&
                                element->element_index > 0 && placed[i].offset == start;
    }
}

static void name_line(struct namer *namer, struct c2c_line *line)
{
    struct placed_object *own = mem_array(struct placed_object, line->accesses.count);
    VEC(struct placed_object *) distinct = {0};
    for (size_t i = 0; i < line->accesses.count; i++) {
        bool is_new =
            place_object(namer, &line->accesses.items[i], &own[i]) && !own[i].has_unknown_index;
        vec_each(other, &distinct)
            is_new &= (*other)->offset != own[i].offset || (*other)->size != own[i].size ||
                      says_more(&own[i], *other);
        if (is_new)
            vec_push(&distinct, &own[i]);
    }
    find_first_elements(own, line->accesses.count);
    /* What one instruction reveals also names the accesses of others, such as a library's. */
    for (size_t i = 0; i < line->accesses.count; i++) {
        struct line_access *access = &line->accesses.items[i];
        struct placed_object *best = &own[i];
        vec_each(other, &distinct) {
            if ((uint64_t)(access->offset - (*other)->offset) < (*other)->size &&
                says_more(*other, best))
                best = *other;
        }
        access->name = name_within(&namer->report->names, best, access->offset);
    }
    vec_free(&distinct);
    free(own);
}

void name_accesses(struct c2c_report *report)
{
    const struct source *source = report->source;
    struct namer namer = {.report = report,
                          .history = &source->recording->history,
                          .library = code_library_new(source->recording, source->symbolizer),
                          .facts = mem_array(struct site_facts, report->sites.count)};
    vec_each(line, &report->lines)
        name_line(&namer, line);
    vec_each(indexed, &namer.indexes)
        debug_index_free(&indexed->index);
    table_free(&namer.indexes);
    code_library_free(namer.library);
    free(namer.facts);
}
