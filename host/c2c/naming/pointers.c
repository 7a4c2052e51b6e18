#include "c2c/naming/pointers.h"

#include "c2c/naming/types.h"

#include <dwarf.h>

enum {
    MAX_NESTING = 64,
    LONGEST_INFERENCE = 6,
};

/* Where a local variable is at one instruction. */
struct local {
    Dwarf_Die entry, type;
    uint64_t base;     /* a register */
    int64_t offset;    /* added to it */
    bool is_in_memory; /* at that address; else that is its value */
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
    bool is_known =
        dwarf_getlocation_addr(dwarf_attr(entry, name, &attribute), address, steps, &count, 1) > 0;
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

static bool locate(struct inference *inference, uint64_t address, struct local *local)
{
    Dwarf_Op *steps;
    size_t count = read_location(&local->entry, DW_AT_location, address, &steps);
    if (count != 1 && (count != 2 || steps[1].atom != DW_OP_stack_value))
        return false;
    local->is_in_memory = count == 1 && (steps->atom < DW_OP_reg0 || steps->atom > DW_OP_reg31);
    if (steps->atom != DW_OP_fbreg)
        return read_register_sum(steps, local);
    local->offset = (int64_t)steps->number;
    return add_frame_base(inference, address, local);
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
            type_of(&entry, &local.type) && locate(inference, address, &local))
            vec_push(locals, local);
        else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                 dwarf_haspc(&entry, address) > 0)
            list_locals(inference, &entry, address, depth + 1, locals);
    }
}

/* Of the pointers in a register, the one to the largest type says the most. */
static bool find_in_register(struct inference *inference, uint64_t address, unsigned number,
                             struct pointee *pointee)
{
    local_list locals = {0};
    list_locals(inference, &inference->function, address, 0, &locals);
    uint64_t largest = 0;
    vec_each(local, &locals) {
        Dwarf_Die target;
        if (!local->is_in_memory && local->base == number && type_target(&local->type, &target) &&
            type_size(&target) > largest) {
            largest = type_size(&target);
            *pointee = (struct pointee){
                .type = target, .pointer = dwarf_diename(&local->entry), .offset = -local->offset};
        }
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
            operand->offset - (uint64_t)local->offset < type_size(&local->type)) {
            *holder = (struct pointee){.type = local->type,
                                       .pointer = dwarf_diename(&local->entry),
                                       .offset = -local->offset,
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
    struct type_part part;
    if (!find_in_memory(inference, load, &holder) &&
        !infer(inference, load->address, load->operand.base, depth + 1, &holder))
        return false;
    uint64_t offset = pointee_offset(&holder, (int64_t)load->operand.offset);
    if (!type_find_part(&holder.type, offset, false, &part, NULL))
        return false;
    *pointee = (struct pointee){.pointer = part.member ? part.member : holder.pointer};
    return type_target(&part.type, &pointee->type);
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
    int64_t size = (int64_t)MAX(MIN(type_size(&pointee->type), INT32_MAX), 1);
    vec_each(setter, setters) {
        if (setter != origin && (int64_t)setter->value.offset % size != 0)
            return false;
    }
    return true;
}

/*
 * What a register points to before an instruction: by DWARF, or else by where its value came from.
 */
static bool infer(struct inference *inference, uint64_t address, unsigned number, int depth,
                  struct pointee *pointee)
{
    if (number >= LOAD_BIAS_REGISTER || depth > LONGEST_INFERENCE)
        return false;
    if (find_in_register(inference, address, number, pointee))
        return true;
    instruction_list setters = {0};
    bool is_found = flow_graph_find_setters(inference->graph, address, number, &setters) &&
                    infer_from_setters(inference, &setters, number, depth, pointee);
    vec_free(&setters);
    return is_found;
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
