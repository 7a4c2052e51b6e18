#include "unwind/function_traits.h"

#include "unwind/instruction.h"

enum {
    MAX_INSTRUCTIONS = 2048,
    /* Thumb-1 loads a task's registers four at a time. */
    CONTEXT_REGISTERS = 4,
};

struct survey {
    struct code_site site;
    struct extent function;
    bool is_thumb;
    struct frame_entry entry; /* empty if the function has none */
    struct id_map seen;
    VEC(uint64_t) waiting;
    bool sets_task_stack, loads_context;
    struct function_traits traits;
};

static bool claims_link(const struct survey *survey, uint64_t address)
{
    struct row row;
    return address >= survey->entry.start && address < survey->entry.end &&
           row_from_call_frames(&survey->entry, address, &row) &&
           row.return_address.kind == LOCATION_REGISTER &&
           row.return_address.source == survey->site.abi->link;
}

/* Returns whether the next instruction follows, if this one is executed. */
static bool note(struct survey *survey, uint64_t address, const struct instruction *instruction)
{
    switch (instruction->operation) {
    case OP_BRANCH:
        vec_push(&survey->waiting, address + (uint64_t)instruction->offset);
        return false;
    case OP_CALL:
        survey->traits.hides_link |= claims_link(survey, address);
        return true;
    case OP_SET_TASK_STACK:
        /* C code with a frame of its own that sets PSP still has callers. */
        survey->sets_task_stack |= !survey->entry.end || claims_link(survey, address);
        return true;
    case OP_RESUME:
        survey->traits.ends_exception = true;
        return false;
    case OP_JUMP:
        return false;
    case OP_LOAD:
        survey->loads_context |= instruction->base != survey->site.abi->sp &&
                                 instruction->moved_count >= CONTEXT_REGISTERS;
        return !instruction_writes_pc(survey->site.abi, instruction);
    default:
        return !instruction_writes_pc(survey->site.abi, instruction);
    }
}

/* Assembly goes on past its labels, but where it enters another function, that is a tail call. */
static bool is_same_code(const struct survey *survey, uint64_t address)
{
    struct extent function;
    return binary_code_kind(survey->site.binary, address) != CODE_DATA &&
           binary_function(survey->site.binary, address, &function) &&
           (function.start == survey->function.start ||
            (function.is_sizeless && survey->function.is_sizeless));
}

static void follow(struct survey *survey, uint64_t address)
{
    for (unsigned if_then_left = 0;
         survey->seen.count < MAX_INSTRUCTIONS && is_same_code(survey, address);) {
        uint32_t *seen = id_map_at(&survey->seen, address);
        struct instruction instruction = decode_at(&survey->site, survey->is_thumb, address);
        if (*seen != NO_ID || !instruction.size)
            return;
        *seen = 0;
        bool is_conditional = instruction.condition != ALWAYS || if_then_left;
        if (instruction.if_then)
            if_then_left = 4 - (unsigned)__builtin_ctz(instruction.if_then);
        else if (if_then_left)
            if_then_left--;
        if (!note(survey, address, &instruction) && !is_conditional)
            return;
        address += instruction.size;
    }
}

struct function_traits function_traits_of(struct binary *binary, const struct abi *abi,
                                          const struct extent *function)
{
    uint64_t start = function->start;
    struct survey survey = {.site = {binary, abi, start, false}, .function = *function};
    if (abi->link == NO_REGISTER)
        return survey.traits;
    survey.is_thumb = site_is_thumb(&survey.site);
    if (!binary_frame_entry(binary, start, &survey.entry))
        survey.entry = (struct frame_entry){0};
    vec_push(&survey.waiting, start);
    while (survey.waiting.count)
        follow(&survey, survey.waiting.items[--survey.waiting.count]);
    id_map_free(&survey.seen);
    vec_free(&survey.waiting);
    survey.traits.switches_tasks = survey.sets_task_stack && survey.loads_context;
    survey.traits.is_exit_stub =
        function->end == start + 2 &&
        follows_thumb_svc(&(struct code_site){binary, abi, function->end, true});
    return survey.traits;
}
