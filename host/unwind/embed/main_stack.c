#include "unwind/embed/main_stack.h"

#include "symbol/elf_symbols.h"

enum {
    /* Variables further below the stack than this are taken to be in another memory. */
    MAX_DISTANCE = 16 << 20,
    VECTOR_TABLE_ALIGNMENT = 128,
};

/* What the vendors' and the C libraries' linker scripts call the ends of the stack. */
static const char *const top_names[] = {
    "_estack",       "__StackTop",  "__stack",       "__stack_top", "_stack_top",
    "__stack_end__", "__stack_end", "_stack_end",    "_vStackTop",  "__initial_sp",
    "_eusrstack",    "_sp",         "__stack_top__", "stack_top",
};
static const char *const bottom_names[] = {
    "_sstack",        "__StackLimit",  "__stack_limit",
    "__stack_bottom", "_stack_bottom", "__stack_start__",
};

/* The start of the nearest writable section below `top`, or 0. */
static uint64_t variables_below(const struct elf_file *file, uint64_t top)
{
    uint64_t start = 0;
    uint64_t end = 0;
    vec_each(section, &file->sections) {
        if ((section->flags & SHF_ALLOC) && (section->flags & SHF_WRITE) &&
            section->address < top && section->address >= start && section->size) {
            start = section->address;
            end = start + section->size;
        }
    }
    return end + MAX_DISTANCE >= top ? start : 0;
}

/* A stack may outgrow its section, and a task's may be a variable, so all of that RAM counts. */
static uint64_t bottom_under(const struct elf_file *file, uint64_t top)
{
    uint64_t bottom = top;
    for (uint64_t below; (below = variables_below(file, bottom));)
        bottom = below;
    for (size_t i = 0; i < COUNT_OF(bottom_names); i++) {
        uint64_t limit;
        if (elf_symbols_value(file, bottom_names[i], &limit) && top - limit <= MAX_DISTANCE)
            bottom = MIN(bottom, limit);
    }
    return bottom;
}

/* A Cortex-M's vector table starts with the stack pointer and the address of the reset handler. */
static bool top_in_vector_table(const struct elf_file *file, uint64_t *top)
{
    vec_each(section, &file->sections) {
        struct cursor words = elf_file_cursor(file, section->bytes);
        *top = cursor_u32(&words);
        uint32_t reset = cursor_u32(&words);
        if (file->arch == ARCH_ARM && (section->flags & SHF_ALLOC) && *top && *top % 4 == 0 &&
            section->address % VECTOR_TABLE_ALIGNMENT == 0 && reset % 2 &&
            (file->starts_in_thumb ? reset == file->entry + 1 : elf_file_is_code(file, reset)))
            return true;
    }
    return false;
}

struct main_stack main_stack_find(const struct elf_file *file)
{
    struct main_stack stack = {.source = "__bareperf_stack_end"};
    if (elf_symbols_value(file, "__bareperf_stack_start", &stack.start) &&
        elf_symbols_value(file, stack.source, &stack.end) && stack.start < stack.end)
        return stack;

    stack.source = top_in_vector_table(file, &stack.end) ? "the vector table" : NULL;
    for (size_t i = 0; i < COUNT_OF(top_names) && !stack.source; i++) {
        if (elf_symbols_value(file, top_names[i], &stack.end))
            stack.source = top_names[i];
    }
    if (stack.source)
        stack.start = bottom_under(file, stack.end);
    return stack.source && stack.start < stack.end ? stack : (struct main_stack){0};
}
