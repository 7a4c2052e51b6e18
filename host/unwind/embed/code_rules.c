#include "unwind/embed/code_rules.h"

#include "base/id_map.h"
#include "base/sort.h"
#include "unwind/instruction.h"
#include "unwind/row_finder.h"

enum {
    MAX_CODE_BYTES = 64 << 20,
    MAX_PADDING_INSTRUCTIONS = 2,
};

struct sweep {
    struct binary *binary;
    const struct abi *abi;
    unsigned frame_register;
    struct row_finder finder;
    struct extent function;
    bool has_case_call;   /* the function has called a helper that returns to a case of a switch */
    struct id_map called; /* its keys are where other functions call or jump to */
    struct code_rules *rules;
};

static const struct table_rule unknown = {.kind = BAREPERF_RULE_UNKNOWN};

static bool to_words(const struct abi *abi, int64_t bytes, uint32_t most, uint32_t *words)
{
    if (bytes < 0 || bytes % abi->word_size || bytes / abi->word_size > most)
        return false;
    *words = (uint32_t)(bytes / abi->word_size);
    return true;
}

/* The slot of a register's value for the caller, which is 0 if it is still in `home`. */
static bool to_slot(const struct abi *abi, const struct row *row, struct location location,
                    unsigned home, uint32_t *slot)
{
    *slot = 0;
    if (location.kind == LOCATION_REGISTER)
        return location.source == home && !location.offset;
    if (location.kind != LOCATION_AT_CFA)
        return location.kind == LOCATION_UNCHANGED;
    /* An epilogue's rows go on naming the slots of registers that it has already popped. */
    if (row->cfa.source == abi->sp && location.offset < -row->cfa.offset)
        return true;
    return location.offset < 0 && location.offset > INT32_MIN &&
           to_words(abi, -location.offset, table_max_slot(abi->word_size), slot);
}

static struct table_rule rule_of_row(const struct sweep *sweep, const struct row *row,
                                     bool has_return)
{
    const struct abi *abi = sweep->abi;
    bool is_from_sp = row->cfa.source == abi->sp;
    struct table_rule rule = {.kind = is_from_sp ? BAREPERF_RULE_FROM_SP : BAREPERF_RULE_FROM_FP};
    if (row->cfa.kind != LOCATION_REGISTER ||
        !(is_from_sp || row->cfa.source == sweep->frame_register) ||
        !to_words(abi, row->cfa.offset, table_max_size(abi->word_size), &rule.size))
        return unknown;
    if (!has_return)
        return is_from_sp ? (struct table_rule){.kind = BAREPERF_RULE_NO_RETURN, .size = rule.size}
                          : unknown;
    /*
     * A sample lacks t0, through which RISC-V's __riscv_save_N returns to a function's prologue.
     * The link register is still that function's own, so the walk goes on at its caller.
     */
    bool is_save_helper = abi_is_riscv(abi) && row->return_address.source == RISCV_T0;
    if (!to_slot(abi, row, row->return_address, is_save_helper ? RISCV_T0 : abi->link,
                 &rule.return_slot) ||
        !to_slot(abi, row, row->registers[sweep->frame_register], sweep->frame_register,
                 &rule.fp_slot))
        return unknown;
    if (!row->is_signal_frame)
        return rule;
    rule.kind = BAREPERF_RULE_TRAP;
    return is_from_sp && rule.return_slot &&
                   to_slot(abi, row, row->registers[abi->link], abi->link, &rule.link_slot) &&
                   rule.link_slot <= rule.size
               ? rule
               : unknown;
}

static struct table_rule rule_at(struct sweep *sweep, const struct code_site *site,
                                 enum rule_kind kind, const struct row *row)
{
    struct table_rule rule = unknown;
    if (kind == RULE_STEP || kind == RULE_NO_RETURN)
        rule = rule_of_row(sweep, row, kind == RULE_STEP);
    if (site->is_return_address && rule.kind <= BAREPERF_RULE_FROM_FP && !rule.return_slot)
        rule = unknown;
    /* The target knows no names, and a trap's entry is a root where it has no whole frame. */
    if (kind == RULE_ROOT || (rule.kind == BAREPERF_RULE_UNKNOWN &&
                              (site_may_be_root(site) || sweep->finder.traits.ends_exception)))
        return (struct table_rule){.kind = BAREPERF_RULE_ROOT};
    return rule;
}

static void add_run(struct code_rules *rules, struct rule_run run)
{
    struct rule_run *before = rules->runs.count ? vec_last(&rules->runs) : NULL;
    if (before && run.last - before->first < MAX_RUN_BYTES &&
        table_rules_equal(&before->rule, &run.rule))
        before->last = run.last;
    else
        vec_push(&rules->runs, run);
}

static void add_return(struct code_rules *rules, struct return_site site)
{
    if (!rules->returns.count || vec_last(&rules->returns)->address < site.address)
        vec_push(&rules->returns, site);
}

static void add_site(struct sweep *sweep, uint64_t address, bool is_return_address)
{
    struct code_site site = {sweep->binary, sweep->abi, address, is_return_address};
    struct row row = {0};
    enum rule_kind kind = find_row(&sweep->finder, OBJECT_FIRMWARE, &site, &row);
    if (kind == RULE_PLANTED)
        return;
    struct table_rule rule = rule_at(sweep, &site, kind, &row);
    if (is_return_address)
        add_return(sweep->rules, (struct return_site){address, rule, false});
    else
        add_run(sweep->rules, (struct rule_run){address, address, rule});

    text_list *names =
        is_return_address ? &sweep->rules->unknown_calls : &sweep->rules->unknown_instructions;
    const char *name = sweep->function.name;
    if (rule.kind == BAREPERF_RULE_UNKNOWN && name && !(names->count && *vec_last(names) == name))
        vec_push(names, name);
}

static void enter_function(struct sweep *sweep, const struct extent *function)
{
    struct frame_entry entry;
    sweep->function = *function;
    sweep->has_case_call = false;
    sweep->rules->function_count++;
    sweep->rules->scanned_count += !binary_frame_entry(sweep->binary, function->start, &entry);
    add_return(sweep->rules, (struct return_site){function->start, .is_planted = true});
}

/* A function that is called is taken for planted only if it has the name of a root. */
static bool is_return_site(const struct sweep *sweep, const struct return_site *candidate)
{
    struct code_site site = {sweep->binary, sweep->abi, candidate->address, false};
    return !candidate->is_planted || !site.address ||
           id_map_get(&sweep->called, site.address) == NO_ID || site_may_be_root(&site);
}

/* Compilers align a literal pool with instructions that never run. */
static bool is_padding(struct code_site site, bool is_thumb)
{
    for (unsigned i = 0; i < MAX_PADDING_INSTRUCTIONS; i++) {
        struct instruction instruction = decode_at(&site, is_thumb, site.address);
        site.address += instruction.size;
        if (instruction.operation != OP_OTHER)
            return false;
        if (binary_code_kind(site.binary, site.address) == CODE_DATA)
            return true;
    }
    return false;
}

/* Returns the size of the instruction at the address, or 0 if there is none. */
static unsigned add_instruction(struct sweep *sweep, uint64_t address)
{
    struct extent function;
    struct code_site site = {sweep->binary, sweep->abi, address, false};
    struct instruction instruction = instruction_at(&site, &function);
    if (!instruction.size)
        return 0;
    bool is_thumb = site_is_thumb(&site);
    if (is_thumb && function.start != address && is_padding(site, is_thumb))
        return instruction.size;
    uint64_t target = address + (uint64_t)instruction.offset;
    if ((instruction.operation == OP_CALL || instruction.operation == OP_BRANCH) &&
        (target < function.start || target >= function.end))
        *id_map_at(&sweep->called, target) = 0;
    if (function.start == address)
        enter_function(sweep, &function);
    add_site(sweep, address, false);
    if (sweep->has_case_call)
        add_return(sweep->rules,
                   (struct return_site){address, vec_last(&sweep->rules->returns)->rule, false});
    if (instruction.operation == OP_CALL) {
        add_site(sweep, address + instruction.size, true);
        sweep->has_case_call |=
            is_thumb && binary_code_kind(sweep->binary, address + instruction.size) == CODE_DATA &&
            sweep->rules->returns.count && !vec_last(&sweep->rules->returns)->is_planted;
    }
    /* A symbol amid an instruction shows that data has been taken for code. */
    return (unsigned)MIN(instruction.size, MAX(2, function.end - address) & ~1ULL);
}

/* Where nothing counts from fp, rules that differ only in its slot are the same. */
static void drop_needless_slots(struct code_rules *rules)
{
    vec_each(run, &rules->runs) {
        if (run->rule.kind == BAREPERF_RULE_FROM_FP)
            return;
    }
    vec_each(site, &rules->returns) {
        if (site->rule.kind == BAREPERF_RULE_FROM_FP)
            return;
    }
    vec_each(site, &rules->returns)
        site->rule.fp_slot = 0;
    struct code_rules merged = {0};
    vec_each(run, &rules->runs) {
        run->rule.fp_slot = 0;
        add_run(&merged, *run);
    }
    vec_free(&rules->runs);
    rules->runs = merged.runs;
}

struct error *code_rules_find(struct binary *binary, unsigned frame_register,
                              struct code_rules *rules)
{
    const struct elf_file *file = binary_file(binary);
    struct sweep sweep = {binary, abi_of(file->arch), frame_register, .rules = rules};
    VEC(struct elf_section) sections = {0};
    uint64_t total = 0;
    vec_each(section, &file->sections) {
        if ((section->flags & SHF_ALLOC) && !(section->flags & SHF_TLS) && section->bytes.size) {
            vec_push(&sections, *section);
            total += section->bytes.size;
        }
    }
    vec_sort_by(&sections, address);

    struct error *error = NULL;
    if (total > MAX_CODE_BYTES)
        error = error_new("%s: the image is larger than %d MB", file->path, MAX_CODE_BYTES >> 20);
    vec_each(section, &sections) {
        uint64_t taken_end = rules->runs.count ? vec_last(&rules->runs)->last + 1 : 0;
        for (uint64_t at = section->address % 2; at < section->bytes.size && !error;) {
            uint64_t address = section->address + at;
            unsigned size = add_instruction(&sweep, address);
            if (size && address < taken_end)
                error = error_new("%s: the code of section %s shares its addresses with other "
                                  "code, and a table cannot describe overlays",
                                  file->path, section->name);
            rules->code_bytes += size;
            at += MAX(size, 2);
        }
    }
    vec_free(&sections);
    vec_keep(site, &rules->returns, is_return_site(&sweep, site));
    id_map_free(&sweep.called);
    drop_needless_slots(rules);
    return error;
}

void code_rules_free(struct code_rules *rules)
{
    vec_free(&rules->runs);
    vec_free(&rules->returns);
    vec_free(&rules->unknown_calls);
    vec_free(&rules->unknown_instructions);
}
