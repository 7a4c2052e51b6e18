#include "record/run/code_names.h"

#include "symbol/symbolizer.h"

const char *code_name(struct code_names *names, enum cpu_mode mode,
                      const struct record_origin *task, uint64_t address)
{
    const struct history *history = &live_recording(names->live)->history;
    const struct mapping *mapping = history_locate(history, mode, task->pid, address, task->time);
    struct symbolizer *symbolizer = live_symbolizer(names->live);
    /* The names of JIT code are not all written yet. */
    if (!mapping || !symbolizer || history->objects.items[mapping->object].kind == OBJECT_JIT)
        return "";
    struct named_code key = {mapping->object, mapping_offset(mapping, address), NULL};
    uint32_t index = table_intern(&names->known, &key, offsetof(struct named_code, name));
    struct named_code *code = &names->known.items[index];
    if (!code->name) {
        struct code_place place = {.offset = key.offset};
        symbolizer_resolve(symbolizer, mapping->object, 0, &place, 1);
        code->name = !place.frame          ? ""
                     : place.frame->symbol ? place.frame->symbol
                                           : place.frame->function;
    }
    return code->name;
}

void code_names_prepare_kernel(struct code_names *names)
{
    code_name(names, MODE_KERNEL, &(struct record_origin){0}, 0);
}

void code_names_free(struct code_names *names)
{
    table_free(&names->known);
}
