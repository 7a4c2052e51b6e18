/*
 * Finds a row by following a function's instructions with symbolic values. Compiled code keeps its
 * frame the same on every way to an instruction, so any one way will do: from the place on to a
 * return, or failing that, from the function's start to the place.
 */
#include "unwind/instruction.h"
#include "unwind/row.h"

enum {
    MAX_STEPS = 4096,
    MAX_STORES = 24,
    MAX_WAITING = 64,
    NO_ASSUMPTION = 0xff,
    GENERAL_COUNT = 32,
};

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_SUM,    /* what `base` held at the start of the scan, plus `offset` */
    VALUE_LOADED, /* what memory held at that address */
};

struct value {
    uint8_t kind, base;
    int32_t offset;
};

struct store {
    struct value address, value;
};

struct path {
    uint64_t address;
    bool has_called;
    uint8_t if_then;
    uint8_t assumed;     /* the condition taken to hold in a run of conditional instructions */
    uint8_t just_popped; /* Thumb-1 returns through such a register */
    unsigned store_count;
    struct value registers[GENERAL_COUNT];
    struct store stores[MAX_STORES];
};

struct scan {
    const struct code_site *site;
    const struct abi *abi;
    bool is_thumb;
    bool seeks_site; /* from the function's start; else it seeks a return */
    bool passes_calls;
    bool takes_any_jump; /* as a tail call, though it may be a switch */
    uint64_t end;        /* of the site's FDE, or 0 */
    unsigned steps;
    struct id_map seen;
    VEC(struct path) waiting;
    struct row *row;
};

static const struct value unknown = {VALUE_UNKNOWN, 0, 0};

static bool is_same(struct value one, struct value other)
{
    return one.kind == other.kind && one.base == other.base && one.offset == other.offset;
}

static struct value initial(unsigned number)
{
    return (struct value){VALUE_SUM, (uint8_t)number, 0};
}

static struct value sum(const struct scan *scan, const struct path *path, unsigned base,
                        int64_t offset)
{
    if (base >= GENERAL_COUNT || (scan->abi->arch == ARCH_ARM && base == ARM_PC))
        return unknown;
    struct value value = path->registers[base];
    if (offset && value.kind != VALUE_SUM)
        return unknown;
    value.offset = (int32_t)((uint32_t)value.offset + (uint32_t)offset);
    return value;
}

static bool is_frame_address(const struct abi *abi, struct value value)
{
    return value.kind == VALUE_SUM && value.base != abi->link &&
           (abi->essential & register_bit(value.base));
}

static struct value load(const struct scan *scan, const struct path *path, struct value address)
{
    if (!is_frame_address(scan->abi, address))
        return unknown;
    for (unsigned i = 0; i < path->store_count; i++) {
        if (is_same(path->stores[i].address, address))
            return path->stores[i].value;
    }
    /* With no room left, this may be a slot whose store was not noted. */
    return path->store_count == MAX_STORES
               ? unknown
               : (struct value){VALUE_LOADED, address.base, address.offset};
}

static void store(const struct scan *scan, struct path *path, struct value address,
                  struct value value)
{
    if (!is_frame_address(scan->abi, address))
        return;
    unsigned at = 0;
    while (at < path->store_count && !is_same(path->stores[at].address, address))
        at++;
    if (at < path->store_count || (at < MAX_STORES && value.kind != VALUE_UNKNOWN)) {
        path->stores[at] = (struct store){address, value};
        path->store_count = MAX(path->store_count, at + 1);
    }
}

/* Expresses a value in terms of the frame at the place, whose CFA is `cfa`. */
static bool locate(struct value value, struct value cfa, struct location *location)
{
    if (value.kind == VALUE_SUM && !value.offset)
        *location = register_plus(value.base, 0);
    else if (value.kind == VALUE_LOADED && value.base == cfa.base)
        *location = at_cfa((int64_t)value.offset - cfa.offset);
    else
        *location = (struct location){.kind = LOCATION_UNDEFINED};
    return location->kind != LOCATION_UNDEFINED;
}

static bool finish_at_return(const struct scan *scan, const struct path *path, struct value target)
{
    const struct abi *abi = scan->abi;
    struct row *row = scan->row;
    struct value cfa = path->registers[abi->sp];
    *row = (struct row){.cfa = register_plus(cfa.base, cfa.offset),
                        .is_signed = abi->arch == ARCH_AARCH64};
    if (!is_frame_address(abi, cfa) || (cfa.base == abi->sp && cfa.offset < 0) ||
        !locate(target, cfa, &row->return_address) ||
        (target.kind == VALUE_LOADED && target.base == abi->sp && target.offset < 0))
        return false;
    for (unsigned number = 0; number < GENERAL_COUNT; number++) {
        if (number != abi->sp && !is_same(path->registers[number], initial(number)))
            locate(path->registers[number], cfa, &row->registers[number]);
    }
    row->registers[abi->link].kind = LOCATION_UNDEFINED;
    return true;
}

/* Here values are in terms of the function's start, where sp is the CFA. */
static bool finish_at_site(const struct scan *scan, const struct path *path)
{
    const struct abi *abi = scan->abi;
    struct row *row = scan->row;
    *row = (struct row){.is_signed = abi->arch == ARCH_AARCH64};
    const unsigned bases[] = {scan->is_thumb ? ARM_THUMB_FP : abi->fp, abi->sp};
    for (size_t i = 0; i < COUNT_OF(bases); i++) {
        struct value value = path->registers[bases[i]];
        if (value.kind == VALUE_SUM && value.base == abi->sp && value.offset <= 0)
            row->cfa = register_plus(bases[i], -(int64_t)value.offset);
    }
    if (is_same(path->registers[abi->link], initial(abi->link)))
        row->return_address = register_plus(abi->link, 0);
    /* The first store of a register is the one that saves it. */
    for (unsigned i = path->store_count; i--;) {
        const struct store *saved = &path->stores[i];
        unsigned number = saved->value.base;
        if (saved->address.base == abi->sp && number != abi->sp &&
            is_same(saved->value, initial(number)) &&
            !(row->cfa.source == abi->sp && saved->address.offset < -row->cfa.offset))
            *(number == abi->link ? &row->return_address : &row->registers[number]) =
                at_cfa(saved->address.offset);
    }
    row->registers[abi->link].kind = LOCATION_UNDEFINED;
    return row->cfa.kind && row->return_address.kind;
}

enum outcome {
    GOES_ON,
    DEAD_END,
    FOUND,
};

static enum outcome jump(const struct scan *scan, const struct path *path, struct value target,
                         bool is_return)
{
    if (scan->seeks_site || !(is_return || scan->takes_any_jump))
        return DEAD_END;
    return finish_at_return(scan, path, is_return ? target : path->registers[scan->abi->link])
               ? FOUND
               : DEAD_END;
}

static enum outcome assign(const struct scan *scan, struct path *path, unsigned target,
                           struct value value, bool is_return)
{
    if (scan->abi->arch == ARCH_ARM && target == ARM_PC)
        return jump(scan, path, value, is_return);
    if (target < GENERAL_COUNT)
        path->registers[target] = value;
    return GOES_ON;
}

static enum outcome move(const struct scan *scan, struct path *path,
                         const struct instruction *instruction)
{
    unsigned base = instruction->base;
    struct value values[COUNT_OF(instruction->moved)];
    for (unsigned i = 0; i < instruction->moved_count; i++) {
        struct value address =
            sum(scan, path, base, instruction->offset + i * scan->abi->word_size);
        if (instruction->operation == OP_STORE)
            store(scan, path, address, sum(scan, path, instruction->moved[i], 0));
        else
            values[i] = load(scan, path, address);
    }
    if (instruction->writeback && base < GENERAL_COUNT)
        path->registers[base] = sum(scan, path, base, instruction->writeback);

    bool pops = base == scan->abi->sp && instruction->writeback > 0;
    enum outcome outcome = GOES_ON;
    for (unsigned i = 0;
         instruction->operation == OP_LOAD && i < instruction->moved_count && !outcome; i++) {
        outcome = assign(scan, path, instruction->moved[i], values[i],
                         pops || base == ARM_FP || base == ARM_SP);
        if (pops && scan->is_thumb && instruction->size == 2)
            path->just_popped = instruction->moved[i];
    }
    return outcome;
}

/* After a call or a system call that never returns come data, or the next function. */
static bool falls_off_end(const struct scan *scan, const struct path *path)
{
    struct binary *binary = scan->site->binary;
    struct extent function;
    if (scan->seeks_site && path->address == scan->site->address)
        return false;
    return path->address == scan->end ||
           (path->has_called && (binary_code_kind(binary, path->address) == CODE_DATA ||
                                 (binary_function(binary, path->address, &function) &&
                                  function.start == path->address)));
}

/* path->address is already that of the next instruction. */
static enum outcome execute(const struct scan *scan, struct path *path,
                            const struct instruction *instruction)
{
    unsigned link = scan->abi->link;
    unsigned base = instruction->base;
    unsigned just_popped = path->just_popped;
    if (instruction->operation != OP_ADD || instruction->target != scan->abi->sp)
        path->just_popped = NO_REGISTER;

    switch (instruction->operation) {
    case OP_CLOBBER:
        return assign(scan, path, instruction->target, unknown, false);
    case OP_ADD:
        return assign(scan, path, instruction->target, sum(scan, path, base, instruction->offset),
                      base == link);
    case OP_LOAD:
    case OP_STORE:
        return move(scan, path, instruction);
    case OP_BRANCH:
        path->address += (uint64_t)instruction->offset - instruction->size;
        return GOES_ON;
    case OP_CALL:
        path->registers[link] = unknown;
        path->has_called = true;
        return scan->passes_calls ? GOES_ON : DEAD_END;
    case OP_JUMP:
        return jump(scan, path, sum(scan, path, base, 0),
                    base == link || (base == just_popped && base != NO_REGISTER));
    case OP_STOP:
    case OP_RESUME:
    case OP_SET_TASK_STACK:
        return DEAD_END;
    default:
        return GOES_ON;
    }
}

struct instruction decode_at(const struct code_site *site, bool is_thumb, uint64_t address)
{
    struct bytes bytes = elf_file_loaded(binary_file(site->binary), address);
    struct cursor code = cursor_over(bytes.data, bytes.size, false);
    if (site->abi->arch == ARCH_ARM)
        return is_thumb ? decode_thumb(&code) : decode_arm(&code);
    if (site->abi->arch == ARCH_AARCH64)
        return decode_aarch64(&code);
    return decode_riscv(&code, site->abi->word_size);
}

/* Gives the instruction the condition of its IT block, and moves on in the block. */
static void apply_if_then(struct path *path, struct instruction *instruction)
{
    unsigned state = path->if_then;
    if (state)
        instruction->condition = (uint8_t)MIN(state >> 4, ALWAYS);
    path->if_then =
        state & 7 ? (uint8_t)((state & 0xe0) | (state << 1 & 0x1f)) : instruction->if_then;
}

/* Whether the path executes the instruction. If it might or might not, it does, and a copy does
 * not. */
static bool decide(struct scan *scan, struct path *path, const struct instruction *instruction)
{
    unsigned condition = instruction->condition;
    if (condition == ALWAYS) {
        path->assumed = NO_ASSUMPTION;
        return true;
    }
    if (condition != SOMETIMES && path->assumed >> 1 == condition >> 1)
        return path->assumed == condition;
    if (instruction->operation == OP_OTHER)
        return false;
    if (scan->waiting.count < MAX_WAITING && path->address != scan->end) {
        vec_push(&scan->waiting, *path);
        vec_last(&scan->waiting)->assumed =
            condition == SOMETIMES ? NO_ASSUMPTION : (uint8_t)(condition ^ 1);
    }
    path->assumed = instruction->operation == OP_BRANCH ? NO_ASSUMPTION : (uint8_t)condition;
    return true;
}

static bool follow(struct scan *scan, struct path *path)
{
    for (enum outcome outcome = GOES_ON; outcome != FOUND;) {
        if (outcome == DEAD_END || ++scan->steps > MAX_STEPS)
            return false;
        if (scan->seeks_site && path->address == scan->site->address)
            return finish_at_site(scan, path);
        struct instruction instruction = decode_at(scan->site, scan->is_thumb, path->address);
        apply_if_then(path, &instruction);
        uint64_t key = path->address << 8 | (instruction.condition == ALWAYS ? 0 : path->assumed);
        uint32_t *seen = id_map_at(&scan->seen, key);
        if (!instruction.size || *seen != NO_ID)
            return false;
        *seen = 0;
        path->address += instruction.size;
        bool is_executed = decide(scan, path, &instruction);
        if (is_executed)
            outcome = execute(scan, path, &instruction);
        if (outcome == GOES_ON && !(is_executed && instruction.operation == OP_BRANCH) &&
            falls_off_end(scan, path))
            return false;
    }
    return true;
}

static bool search(struct scan scan, uint64_t start)
{
    struct path path = {start, .assumed = NO_ASSUMPTION, .just_popped = NO_REGISTER};
    for (unsigned number = 0; number < GENERAL_COUNT; number++)
        path.registers[number] = initial(number);
    if (scan.site->is_return_address && !scan.seeks_site) {
        path.registers[scan.abi->link] = unknown;
        path.has_called = true;
        if (falls_off_end(&scan, &path))
            return false;
    }
    bool is_found;
    while (!(is_found = follow(&scan, &path)) && scan.waiting.count)
        path = scan.waiting.items[--scan.waiting.count];
    id_map_free(&scan.seen);
    vec_free(&scan.waiting);
    return is_found;
}

bool site_is_thumb(const struct code_site *site)
{
    return site->abi->arch == ARCH_ARM &&
           binary_code_kind(site->binary, site_inside(site)) != CODE_NATIVE;
}

struct instruction instruction_at(const struct code_site *site, struct extent *function)
{
    struct extent variable;
    if (!binary_function(site->binary, site->address, function) ||
        binary_code_kind(site->binary, site->address) == CODE_DATA ||
        binary_variable(site->binary, site->address, &variable))
        return (struct instruction){0};
    return decode_at(site, site_is_thumb(site), site->address);
}

bool row_from_code(const struct code_site *site, enum scan_effort effort, struct row *row)
{
    if (site->abi->link == NO_REGISTER)
        return false;
    struct scan scan = {site, site->abi, site_is_thumb(site), .row = row};
    struct frame_entry entry;
    if (binary_frame_entry(site->binary, site_inside(site), &entry))
        scan.end = entry.end;
    if (effort != SCAN_PROLOGUE && search(scan, site->address))
        return true;
    if (effort == SCAN_EPILOGUE)
        return false;

    scan.passes_calls = effort == SCAN_ANY;
    struct extent function;
    struct scan from_start = scan;
    from_start.seeks_site = true;
    if (binary_function(site->binary, site_inside(site), &function) &&
        search(from_start, function.start))
        return true;
    if (effort == SCAN_PROLOGUE)
        return false;
    if (search(scan, site->address))
        return true;
    scan.takes_any_jump = true;
    return search(scan, site->address);
}

bool call_before(const struct code_site *site, uint64_t *callee)
{
    bool is_thumb = site_is_thumb(site);
    bool has_short_calls = is_thumb || abi_is_riscv(site->abi);
    for (unsigned size = 4; size >= (has_short_calls ? 2 : 4); size -= 2) {
        struct instruction call = decode_at(site, is_thumb, site->address - size);
        if (call.operation == OP_CALL && call.size == size) {
            *callee = call.offset ? site->address - size + (uint64_t)call.offset : 0;
            return true;
        }
    }
    return false;
}
