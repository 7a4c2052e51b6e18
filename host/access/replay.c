/*
 * Runs the path backwards, undoing what can be undone, and then forwards. A pointer that is seen
 * going to or from memory is taken to stay there for these few instructions: unoptimised code
 * fetches it again for every use.
 */
#include "access/replay.h"

struct machine_state {
    const struct path *path;
    struct replay *replay;
    struct register_file registers;
    uint32_t has_word; /* bit n: step n moved word[n] between a register and memory */
    uint64_t word[MAX_PATH_LENGTH];
};

static bool is_known(const struct register_file *file, unsigned number)
{
    return number == NO_REGISTER || file->known & register_bit(number);
}

static uint64_t value_of(const struct register_file *file, unsigned number)
{
    return number == NO_REGISTER ? 0 : file->value[number];
}

/* All of a formula but its base and its mask. */
static bool evaluate_addend(const struct formula *formula, const struct register_file *file,
                            uint64_t *addend)
{
    unsigned segment = formula->adds_thread_pointer ? THREAD_POINTER_REGISTER : NO_REGISTER;
    if (!is_known(file, formula->index) || !is_known(file, segment))
        return false;
    uint64_t index = value_of(file, formula->index);
    if (formula->index_width == INDEX_UNSIGNED_32)
        index = (uint32_t)index;
    else if (formula->index_width == INDEX_SIGNED_32)
        index = (uint64_t)(int64_t)(int32_t)index;
    *addend = index * formula->scale + formula->offset + value_of(file, segment);
    return true;
}

static bool evaluate(const struct formula *formula, const struct register_file *file,
                     uint64_t *result)
{
    uint64_t addend;
    if (!is_known(file, formula->base) || !evaluate_addend(formula, file, &addend))
        return false;
    *result = (value_of(file, formula->base) + addend) & formula->mask;
    return true;
}

static void note_word(struct machine_state *state, size_t index)
{
    unsigned moved = state->path->steps[index].moved;
    if (moved != NO_REGISTER && is_known(&state->registers, moved)) {
        state->word[index] = state->registers.value[moved];
        state->has_word |= 1U << index;
    }
}

/* With the registers as they were before the step. */
static void note_access(struct machine_state *state, size_t index)
{
    const struct instruction *step = &state->path->steps[index];
    if (step->has_operand &&
        evaluate(&step->operand, &state->registers, &state->replay->address[index])) {
        state->replay->known |= 1U << index;
        state->replay->base[index] =
            value_of(&state->registers, step->operand.adds_thread_pointer ? THREAD_POINTER_REGISTER
                                                                          : step->operand.base);
    }
    if (step->access == ACCESS_WRITE)
        note_word(state, index);
}

static void undo_step(struct machine_state *state, size_t index)
{
    const struct instruction *step = &state->path->steps[index];
    const struct formula *formula = &step->value;
    struct register_file *file = &state->registers;
    if (step->access == ACCESS_READ)
        note_word(state, index);
    bool has_result = step->assigned != NO_REGISTER && is_known(file, step->assigned);
    uint64_t result = has_result ? file->value[step->assigned] : 0;
    file->known &= ~step->clobbers;

    /* Counting in 32 bits left the upper half zero before, too. A copy of 32 bits need not. */
    bool loses_no_bits = formula->mask == UINT64_MAX ||
                         (formula->mask == UINT32_MAX && formula->base == step->assigned);
    uint64_t addend;
    if (has_result && loses_no_bits && !is_known(file, formula->base) &&
        evaluate_addend(formula, file, &addend))
        register_file_set(file, formula->base, (result - addend) & formula->mask);
    note_access(state, index);
}

/* Looks for the word that step `load` reads among the steps on one side of it. */
static bool recall_word(struct machine_state *state, size_t load, bool looks_back)
{
    const struct replay *replay = state->replay;
    size_t count = looks_back ? load : state->path->count - load - 1;
    for (size_t distance = 1; distance <= count; distance++) {
        size_t other = looks_back ? load - distance : load + distance;
        if (!(replay->known >> other & 1) || replay->address[other] != replay->address[load])
            continue;
        bool writes = state->path->steps[other].access & ACCESS_WRITE;
        if (state->has_word >> other & 1 && (looks_back || !writes)) {
            state->word[load] = state->word[other];
            return true;
        }
        if (writes)
            break;
    }
    return false;
}

static void redo_step(struct machine_state *state, size_t index)
{
    const struct instruction *step = &state->path->steps[index];
    struct register_file *file = &state->registers;
    note_access(state, index);
    uint64_t result;
    bool has_result = step->assigned != NO_REGISTER && evaluate(&step->value, file, &result);
    file->known &= ~step->clobbers;
    if (has_result)
        register_file_set(file, step->assigned, result);
    if (step->access != ACCESS_READ || step->moved == NO_REGISTER)
        return;
    if (state->has_word >> index & 1 ||
        (state->replay->known >> index & 1 &&
         (recall_word(state, index, true) || recall_word(state, index, false))))
        register_file_set(file, step->moved, state->word[index]);
}

void path_replay(const struct path *path, const struct register_file *sampled,
                 struct replay *replay)
{
    struct machine_state state = {.path = path, .replay = replay, .registers = *sampled};
    replay->known = 0;
    for (size_t i = path->next; i-- > 0;)
        undo_step(&state, i);
    for (size_t i = 0; i < path->next; i++)
        redo_step(&state, i);
    state.registers = *sampled;
    for (size_t i = path->next; i < path->count; i++)
        redo_step(&state, i);
}
