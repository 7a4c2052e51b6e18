/*
 * Rows for x86-64 code that has neither call-frame information nor frame pointers, as musl has not.
 * It follows what the instructions do to rsp and rbp: from the function's start to the site, or
 * else from the site to a return.
 */
#include "unwind/row.h"

#include <Zydis/Zydis.h>

enum {
    MAX_INSTRUCTIONS = 4096,
    WORD = 8,
    CALL_ALIGNMENT = 16,
    /* rbx and r12 to r15 are not followed. */
    UNFOLLOWED = 1 << 3 | 0xf << 12,
};

/* In terms of what the two registers held where the scan began. */
struct value {
    enum {
        UNKNOWN,
        FROM_SP,
        FROM_FP
    } base;
    int64_t offset;
};

struct path {
    uint64_t address;
    struct value sp, fp;
    struct value fp_saved_at;  /* where the first rbp was pushed */
    struct value fp_loaded_at; /* where another was popped from */
    struct value sp_at_call;
};

typedef VEC(struct path) path_list;

struct scan {
    const struct code_site *site;
    uint64_t start, end; /* of the function; 0 if unknown */
    bool seeks_return;
    ZydisDecoder decoder;
    struct id_map seen;
    /* A call may never return, so what follows one comes last. */
    path_list branches, after_calls;
};

static bool is_same(struct value one, struct value other)
{
    return one.base != UNKNOWN && one.base == other.base && one.offset == other.offset;
}

static bool has_first_fp(const struct path *path)
{
    return is_same(path->fp, (struct value){FROM_FP, 0});
}

static struct value *followed(struct path *path, ZydisRegister name)
{
    name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return name == ZYDIS_REGISTER_RSP ? &path->sp : name == ZYDIS_REGISTER_RBP ? &path->fp : NULL;
}

static struct value *followed_operand(struct path *path, const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? followed(path, operand->reg.value) : NULL;
}

static struct value plus(const struct value *value, int64_t offset)
{
    return value ? (struct value){value->base, value->offset + offset} : (struct value){0};
}

static void pop(struct path *path, struct value *target)
{
    struct value slot = path->sp;
    path->sp.offset += WORD;
    if (target)
        *target = (struct value){0};
    if (target == &path->fp && is_same(slot, path->fp_saved_at))
        path->fp = (struct value){FROM_FP, 0};
    else if (target == &path->fp)
        path->fp_loaded_at = slot;
}

/* What an instruction leaves in its first operand, which holds `old`. */
static struct value result_of(struct path *path, const ZydisDecodedInstruction *instruction,
                              const ZydisDecodedOperand *source, const struct value *old)
{
    ZydisMnemonic mnemonic = instruction->mnemonic;
    if (instruction->operand_width != 8 * WORD)
        return (struct value){0};
    if (mnemonic == ZYDIS_MNEMONIC_MOV)
        return plus(followed_operand(path, source), 0);
    if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.index == ZYDIS_REGISTER_NONE)
        return plus(followed(path, source->mem.base), source->mem.disp.value);
    if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
        source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return plus(old,
                    mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s : -source->imm.value.s);
    return (struct value){0};
}

static void apply(struct path *path, const ZydisDecodedInstruction *instruction,
                  const ZydisDecodedOperand *operands)
{
    ZydisInstructionCategory category = instruction->meta.category;
    if (category == ZYDIS_CATEGORY_PUSH) {
        path->sp.offset -= WORD;
        if (followed_operand(path, operands) == &path->fp && has_first_fp(path))
            path->fp_saved_at = path->sp;
    } else if (category == ZYDIS_CATEGORY_POP) {
        pop(path, instruction->operand_count_visible ? followed_operand(path, operands) : NULL);
    } else if (instruction->mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        path->sp = path->fp;
        pop(path, &path->fp);
    } else {
        for (unsigned i = 0; i < instruction->operand_count; i++) {
            struct value *target = followed_operand(path, &operands[i]);
            if (target && (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
                *target =
                    i ? (struct value){0} : result_of(path, instruction, operands + 1, target);
        }
    }
}

static bool row_at_site(const struct abi *abi, const struct path *path, struct row *row)
{
    if (is_same(path->fp, path->fp_saved_at) && path->fp.base == FROM_SP)
        row->cfa = register_plus(abi->fp, WORD - path->fp.offset);
    else if (path->sp.base == FROM_SP && path->sp.offset <= 0)
        row->cfa = register_plus(abi->sp, WORD - path->sp.offset);
    else
        return false;
    if (!has_first_fp(path))
        row->registers[abi->fp] = path->fp_saved_at.base == FROM_SP
                                      ? at_cfa(path->fp_saved_at.offset - WORD)
                                      : (struct location){.kind = LOCATION_UNDEFINED};
    return true;
}

static bool row_at_return(const struct abi *abi, const struct path *path, struct row *row)
{
    struct value cfa = plus(&path->sp, WORD);
    /* The path has run on from a call that never returns, into another function. */
    bool is_misaligned = path->sp_at_call.base == cfa.base &&
                         (cfa.offset - path->sp_at_call.offset) % CALL_ALIGNMENT;
    if (cfa.base == UNKNOWN || cfa.offset < WORD || is_misaligned)
        return false;
    row->cfa = register_plus(cfa.base == FROM_SP ? abi->sp : abi->fp, cfa.offset);
    if (!has_first_fp(path))
        row->registers[abi->fp] = path->fp_loaded_at.base == cfa.base
                                      ? at_cfa(path->fp_loaded_at.offset - cfa.offset)
                                      : (struct location){.kind = LOCATION_UNDEFINED};
    return true;
}

static bool is_inside(const struct scan *scan, uint64_t address)
{
    return !scan->end || (address >= scan->start && address < scan->end);
}

static bool is_dead_end(ZydisMnemonic mnemonic)
{
    return mnemonic == ZYDIS_MNEMONIC_JMP || mnemonic == ZYDIS_MNEMONIC_HLT ||
           mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_INT3;
}

/* Follows one straight run of instructions. Returns whether it has filled in the row. */
static bool follow(struct scan *scan, struct path path, struct row *row)
{
    const struct code_site *site = scan->site;
    while (scan->seen.count < MAX_INSTRUCTIONS) {
        if (!scan->seeks_return && path.address == site->address)
            return row_at_site(site->abi, &path, row);
        uint32_t *seen = id_map_at(&scan->seen, path.address);
        struct bytes code = elf_file_loaded(binary_file(site->binary), path.address);
        ZydisDecodedInstruction instruction;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {0};
        if (*seen != NO_ID || (!scan->seeks_return && !is_inside(scan, path.address)) ||
            ZYAN_FAILED(ZydisDecoderDecodeFull(&scan->decoder, code.data, code.size, &instruction,
                                               operands)))
            return false;
        *seen = 0;
        path.address += instruction.length;
        if (instruction.meta.category == ZYDIS_CATEGORY_RET)
            return scan->seeks_return && row_at_return(site->abi, &path, row);
        if (instruction.meta.category == ZYDIS_CATEGORY_CALL) {
            path.sp_at_call = path.sp_at_call.base == UNKNOWN ? path.sp : path.sp_at_call;
            if (path.address != scan->end || !scan->seeks_return)
                vec_push(&scan->after_calls, path);
            return false;
        }
        if (instruction.raw.imm[0].is_relative) {
            vec_push(&scan->branches, path);
            vec_last(&scan->branches)->address += (uint64_t)instruction.raw.imm[0].value.s;
        }
        if (is_dead_end(instruction.mnemonic))
            return false;
        apply(&path, &instruction, operands);
    }
    return false;
}

static bool search(const struct code_site *site, const struct extent *function, bool seeks_return,
                   struct row *row)
{
    struct scan scan = {site, function->start, function->end, .seeks_return = seeks_return};
    ZydisDecoderInit(&scan.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    struct path first = {seeks_return ? site->address : scan.start, .sp = {FROM_SP, 0},
                         .fp = {FROM_FP, 0}};
    if (seeks_return && site->is_return_address)
        first.sp_at_call = first.sp;
    bool is_found = (!seeks_return || is_inside(&scan, site->address)) && follow(&scan, first, row);
    for (size_t calls = 0; !is_found && (scan.branches.count || calls < scan.after_calls.count);) {
        struct path next = scan.branches.count ? scan.branches.items[--scan.branches.count]
                                               : scan.after_calls.items[calls++];
        is_found = follow(&scan, next, row);
    }
    id_map_free(&scan.seen);
    vec_free(&scan.branches);
    vec_free(&scan.after_calls);
    return is_found;
}

bool row_from_x86_code(const struct code_site *site, struct row *row)
{
    struct extent function;
    if (!binary_function(site->binary, site_inside(site), &function))
        function = (struct extent){0};
    /* The cold part of a function is entered with the frame already made. */
    bool has_start = function.name && !function.is_sizeless && !strstr(function.name, ".cold");
    *row = (struct row){.return_address = at_cfa(-WORD)};
    for (unsigned number = 0; number < (unsigned)REGISTER_COUNT; number++) {
        if (UNFOLLOWED & register_bit(number))
            row->registers[number].kind = LOCATION_UNDEFINED;
    }
    return (has_start && search(site, &function, false, row)) || search(site, &function, true, row);
}
