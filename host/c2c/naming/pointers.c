#include "c2c/naming/pointers.h"

#include "base/text.h"
#include "c2c/naming/types.h"

#include <dwarf.h>

enum {
    MAX_NESTING = 64,
    LONGEST_INFERENCE = 10,
    LONGEST_COPYING = 3,
    X86_64_RAX = 0,
    X86_64_RDI = 5,
};

/* Where a local variable, or a piece of one, is at one instruction. */
struct local {
    Dwarf_Die entry, type;
    uint64_t piece, size; /* which bytes of the variable */
    uint64_t base;        /* a register */
    int64_t offset;       /* added to it */
    bool is_in_memory;    /* at that address; else that is its value */
};

typedef VEC(struct local) local_list;

struct inference {
    struct debug_index *index;
    const struct flow_graph *graph;
    Dwarf_Die function;
};

static bool read_register_sum(const Dwarf_Op *step, struct local *local)
{
    if (step->atom >= DW_OP_reg0 && step->atom <= DW_OP_reg31) {
        local->base = step->atom - DW_OP_reg0;
    } else if (step->atom >= DW_OP_breg0 && step->atom <= DW_OP_breg31) {
        local->base = step->atom - DW_OP_breg0;
        local->offset += (int64_t)step->number;
    } else if (step->atom == DW_OP_bregx) {
        local->base = step->number;
        local->offset += (int64_t)step->number2;
    } else {
        return false;
    }
    return true;
}

static size_t read_location(Dwarf_Die *entry, unsigned name, uint64_t address, Dwarf_Op **steps)
{
    Dwarf_Attribute attribute;
    size_t count;
    bool is_known = dwarf_getlocation_addr(location_attribute(entry, name, &attribute), address,
                                           steps, &count, 1) > 0;
    return is_known ? count : 0;
}

static bool add_frame_base(struct inference *inference, uint64_t address, struct local *local)
{
    Dwarf_Op *steps;
    if (read_location(&inference->function, DW_AT_frame_base, address, &steps) != 1)
        return false;
    if (steps->atom != DW_OP_call_frame_cfa)
        return read_register_sum(steps, local);
    Dwarf_CFI *frames = debug_index_call_frames(inference->index);
    Dwarf_Frame *frame = NULL;
    size_t count;
    bool is_known = frames && dwarf_cfi_addrframe(frames, address, &frame) == 0 &&
                    dwarf_frame_cfa(frame, &steps, &count) == 0 && count == 1 &&
                    read_register_sum(steps, local);
    free(frame);
    return is_known;
}

static bool locate(struct inference *inference, uint64_t address, const Dwarf_Op *steps,
                   size_t count, struct local *local)
{
    if (count != 1 && (count != 2 || steps[1].atom != DW_OP_stack_value))
        return false;
    local->is_in_memory = count == 1 && (steps->atom < DW_OP_reg0 || steps->atom > DW_OP_reg31);
    if (steps->atom != DW_OP_fbreg)
        return read_register_sum(steps, local);
    local->offset = (int64_t)steps->number;
    return add_frame_base(inference, address, local);
}

/* A slice may have its pointer in one register and its length in another. */
static void add_pieces(struct inference *inference, uint64_t address, struct local whole,
                       local_list *locals)
{
    Dwarf_Op *steps;
    size_t count = read_location(&whole.entry, DW_AT_location, address, &steps);
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && steps[end].atom != DW_OP_piece)
            end++;
        struct local piece = whole;
        if (locate(inference, address, steps + first, end - first, &piece)) {
            piece.size = end < count ? steps[end].number : type_size(&whole.type);
            vec_push(locals, piece);
        }
        whole.piece += end < count ? steps[end].number : 0;
    }
}

static void list_locals(struct inference *inference, Dwarf_Die *scope, uint64_t address, int depth,
                        local_list *locals)
{
    Dwarf_Die entry;
    for (int end = depth < MAX_NESTING ? dwarf_child(scope, &entry) : 1; !end;
         end = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        struct local local = {.entry = entry};
        if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) &&
            type_of(&entry, &local.type))
            add_pieces(inference, address, local, locals);
        else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                 dwarf_haspc(&entry, address) > 0)
            list_locals(inference, &entry, address, depth + 1, locals);
    }
}

/* NULL for the variables of a library's inlined functions, which mean nothing to the reader. */
static const char *own_name(const char *name, Dwarf_Die *target)
{
    if (!name || text_starts_with(name, "__"))
        return NULL;
    bool is_receiver = text_equals(name, "this") || text_equals(name, "self");
    return is_receiver && !type_has_own_members(target) ? NULL : name;
}

/* A pointer to a larger type says more; then one to an array, and one to no library's wrapper. */
static uint64_t worth_of(struct held_pointer *held, bool has_name)
{
    return held->own_size << 3 | (held->starts_array ? 4U : 0) |
           (held->own_size == type_size(&held->target) ? 2U : 0) | has_name;
}

/* Among equals, the variable of the innermost function is taken. */
static bool find_in_register(struct inference *inference, uint64_t address, unsigned number,
                             struct pointee *pointee)
{
    local_list locals = {0};
    list_locals(inference, &inference->function, address, 0, &locals);
    uint64_t largest = 0;
    vec_each(local, &locals) {
        struct held_pointer held;
        if (local->is_in_memory || local->base != number ||
            !type_find_pointer(&local->type, local->piece, &held))
            continue;
        const char *name =
            held.member ? held.member : own_name(dwarf_diename(&local->entry), &held.target);
        if (worth_of(&held, name) < largest)
            continue;
        largest = worth_of(&held, name);
        *pointee = (struct pointee){.type = held.target,
                                    .pointer = name,
                                    .offset = -local->offset,
                                    .starts_array = held.starts_array};
    }
    vec_free(&locals);
    return largest > 0;
}

/* The local or static variable that an operand names. */
static bool find_in_memory(struct inference *inference, const struct instruction *step,
                           struct pointee *holder)
{
    struct static_variable variable;
    const struct formula *operand = &step->operand;
    if (operand->base == LOAD_BIAS_REGISTER || operand->base == NO_REGISTER) {
        if (!debug_index_variable(inference->index, operand->offset, step->address, &variable))
            return false;
        *holder = (struct pointee){.pointer = dwarf_diename(&variable.entry),
                                   .offset = (int64_t)-variable.start,
                                   .is_variable = true};
        return type_of(&variable.entry, &holder->type);
    }
    local_list locals = {0};
    list_locals(inference, &inference->function, step->address, 0, &locals);
    bool is_found = false;
    vec_each(local, &locals) {
        if (local->is_in_memory && local->base == operand->base &&
            operand->offset - (uint64_t)local->offset < local->size) {
            *holder = (struct pointee){.type = local->type,
                                       .pointer = dwarf_diename(&local->entry),
                                       .offset = (int64_t)local->piece - local->offset,
                                       .is_variable = true};
            is_found = true;
        }
    }
    vec_free(&locals);
    return is_found;
}

static bool infer(struct inference *inference, uint64_t address, unsigned number, int depth,
                  struct pointee *pointee);

static bool infer_loaded(struct inference *inference, const struct instruction *load, int depth,
                         struct pointee *pointee)
{
    struct pointee holder;
    struct held_pointer held;
    if (!find_in_memory(inference, load, &holder) &&
        !infer(inference, load->address, load->operand.base, depth + 1, &holder))
        return false;
    uint64_t offset = pointee_offset(&holder, (int64_t)load->operand.offset);
    if (!type_find_pointer(&holder.type, offset, &held))
        return false;
    *pointee = (struct pointee){
        .type = held.target,
        .pointer = held.member ? held.member : own_name(holder.pointer, &held.target),
        .is_variable = held.starts_array && holder.is_variable && !held.member,
        .starts_array = held.starts_array};
    return true;
}

static bool infer_set(struct inference *inference, const struct instruction *setter,
                      unsigned number, int depth, struct pointee *pointee)
{
    if (setter->assigned != number)
        return setter->access == ACCESS_READ && setter->moved == number &&
               infer_loaded(inference, setter, depth, pointee);
    const struct formula *sum = &setter->value;
    if (sum->mask != UINT64_MAX ||
        !(infer(inference, setter->address, sum->base, depth + 1, pointee) ||
          (sum->scale == 1 && infer(inference, setter->address, sum->index, depth + 1, pointee))))
        return false;
    pointee->offset = (int64_t)((uint64_t)pointee->offset + sum->offset);
    pointee->has_unknown_index |= sum->index != NO_REGISTER;
    return true;
}

static bool only_advances(const struct instruction *setter, unsigned number)
{
    return setter->assigned == number && setter->value.base == number &&
           setter->value.index == NO_REGISTER;
}

/* One instruction must give the pointer its value. Others may step it through an array. */
static bool infer_from_setters(struct inference *inference, const instruction_list *setters,
                               unsigned number, int depth, struct pointee *pointee)
{
    const struct instruction *origin = NULL;
    vec_each(setter, setters) {
        if (setters->count > 1 && only_advances(setter, number))
            continue;
        if (origin)
            return false;
        origin = setter;
    }
    if (!origin || !infer_set(inference, origin, number, depth, pointee))
        return false;
    pointee->has_advanced |= setters->count > 1;
    int64_t size = (int64_t)MAX(MIN(type_size(&pointee->type), INT32_MAX), 1);
    vec_each(setter, setters) {
        if (setter != origin && (int64_t)setter->value.offset % size != 0)
            return false;
    }
    return true;
}

/* "slots[1]" says more than "*this", and "queue->lock" more than "*mutex". */
static bool says_more(struct pointee *traced, struct pointee *declared)
{
    if (declared->starts_array || !traced->pointer ||
        type_size(&traced->type) < type_size(&declared->type))
        return false;
    return traced->starts_array || !declared->pointer ||
           (!type_has_own_members(&declared->type) && type_has_own_members(&traced->type));
}

/* What a register points to before an instruction: by DWARF, or by where its value came from. */
static bool infer(struct inference *inference, uint64_t address, unsigned number, int depth,
                  struct pointee *pointee)
{
    if (number >= LOAD_BIAS_REGISTER || depth > LONGEST_INFERENCE)
        return false;
    bool is_declared = find_in_register(inference, address, number, pointee);
    instruction_list setters = {0};
    struct pointee traced;
    bool is_traced = flow_graph_find_setters(inference->graph, address, number, &setters) &&
                     infer_from_setters(inference, &setters, number, depth, &traced);
    vec_free(&setters);
    if (is_traced && (!is_declared || says_more(&traced, pointee)))
        *pointee = traced;
    return is_declared || is_traced;
}

bool pointee_of_base(struct debug_index *index, const struct flow_graph *graph,
                     const struct instruction *access, struct pointee *pointee)
{
    struct inference inference = {.index = index, .graph = graph};
    const struct formula *operand = &access->operand;
    if (operand->adds_thread_pointer ||
        !debug_index_function(index, access->address, &inference.function))
        return false;
    return (operand->base < LOAD_BIAS_REGISTER && find_in_memory(&inference, access, pointee)) ||
           infer(&inference, access->address, operand->base, 0, pointee);
}

static unsigned first_argument(const struct flow_graph *graph, enum language language)
{
    return graph->arch != ARCH_X86_64 ? 0 : language == LANGUAGE_GO ? X86_64_RAX : X86_64_RDI;
}

bool pointee_of_argument(struct debug_index *index, const struct flow_graph *graph,
                         const struct instruction *call, enum language language,
                         struct pointee *pointee)
{
    struct inference inference = {.index = index, .graph = graph};
    return debug_index_function(index, call->address, &inference.function) &&
           infer(&inference, call->address, first_argument(graph, language), 0, pointee);
}

static bool is_copy_of(const struct flow_graph *graph, uint64_t address, unsigned number,
                       unsigned argument, int depth)
{
    instruction_list setters = {0};
    flow_graph_find_setters(graph, address, number, &setters);
    bool is_copy = setters.count ? depth < LONGEST_COPYING : number == argument;
    vec_each(setter, &setters) {
        const struct formula *value = &setter->value;
        is_copy = is_copy && setter->assigned == number && value->index == NO_REGISTER &&
                  !value->offset && value->mask == UINT64_MAX &&
                  is_copy_of(graph, setter->address, value->base, argument, depth + 1);
    }
    vec_free(&setters);
    return is_copy;
}

bool base_is_argument(const struct flow_graph *graph, const struct instruction *access,
                      enum language language)
{
    return access->has_operand && access->operand.index == NO_REGISTER &&
           is_copy_of(graph, access->address, access->operand.base, first_argument(graph, language),
                      0);
}

uint64_t pointee_offset(struct pointee *pointee, int64_t distance)
{
    int64_t offset = (int64_t)((uint64_t)pointee->offset + (uint64_t)distance);
    int64_t size = (int64_t)MIN(type_size(&pointee->type), INT32_MAX);
    struct type_part part;
    if (!size ||
        (offset >= 0 && type_find_part(&pointee->type, (uint64_t)offset, false, &part, NULL)))
        return (uint64_t)offset;
    return (uint64_t)((offset % size + size) % size);
}
