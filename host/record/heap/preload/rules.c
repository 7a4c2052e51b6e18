#include "record/heap/preload/rules.h"

#include "record/heap/preload/module.h"
#include "symbol/call_frames.h"
#include "unwind/row.h"

#include <dwarf.h>
#include <sys/auxv.h>

enum {
    WORD = sizeof(uintptr_t),
#if defined(__x86_64__)
    SP_NUMBER = 7,
    FP_NUMBER = 6,
#else
    SP_NUMBER = 31,
    FP_NUMBER = 29,
#endif
    MOST_CFA_WORDS = (1 << 24) - 1,
};

struct place {
    enum rule_base base;
    int64_t offset;
    bool is_loaded;
};

static bool find_frame_entry(const struct module *module, uintptr_t address,
                             struct frame_entry *entry)
{
    /* The one form of .eh_frame_hdr that linkers write. */
    static const uint8_t form[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                   DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const program_header *index = module_segment(module, PT_GNU_EH_FRAME, 0);
    if (!index)
        return false;
    uintptr_t index_address = module->bias + index->p_vaddr;
    struct cursor header =
        cursor_over((const void *)index_address, index->p_memsz, HOST_IS_BIG_ENDIAN);
    const uint8_t *start = cursor_take(&header, sizeof form);
    uintptr_t section = index_address + sizeof form + (uintptr_t)(int32_t)cursor_u32(&header);
    size_t table_size = 2 * sizeof(int32_t) * cursor_u32(&header);
    const uint8_t *table = cursor_take(&header, table_size);
    const program_header *segment = module_segment(module, PT_LOAD, section);
    if (header.overran || memcmp(start, form, sizeof form) != 0 || !segment)
        return false;
    struct elf_file file = {.is_big_endian = HOST_IS_BIG_ENDIAN,
                            .word_size = WORD,
                            .frame_index_address = index_address};
    struct call_frames frames = {
        .file = &file,
        .bytes = {(const uint8_t *)section,
                  module->bias + segment->p_vaddr + segment->p_memsz - section},
        .address = section,
        .linker_index = {table, table_size},
    };
    return call_frames_find(&frames, address, entry);
}

static enum rule_base base_of_register(unsigned number)
{
    return number == SP_NUMBER ? BASE_SP : number == FP_NUMBER ? BASE_FP : BASE_NONE;
}

/* Signal frames and realigned stacks have expressions: a register plus an offset, perhaps loaded.
 */
static struct place place_of_expression(const struct location *location)
{
    struct cursor code =
        cursor_over(location->expression, location->expression_size, HOST_IS_BIG_ENDIAN);
    struct place place = {.base = base_of_register((unsigned)cursor_u8(&code) - DW_OP_breg0)};
    place.offset = cursor_sleb128(&code);
    place.is_loaded = cursor_left(&code) > 0;
    bool is_plain = !place.is_loaded || (cursor_u8(&code) == DW_OP_deref && !cursor_left(&code));
    return is_plain && !code.overran ? place : (struct place){0};
}

static struct place place_of_saved(const struct location *location)
{
    struct place place = {0};
    if (location->kind == LOCATION_AT_CFA)
        place = (struct place){BASE_CFA, location->offset, false};
    else if (location->kind == LOCATION_AT_EXPRESSION)
        place = place_of_expression(location);
    bool fits = place.offset / WORD >= INT16_MIN && place.offset / WORD <= INT16_MAX;
    return fits && place.offset % WORD == 0 && !place.is_loaded ? place : (struct place){0};
}

static struct walk_rule rule_of_row(const struct row *row)
{
    struct walk_rule rule = {.is_signal_frame = row->is_signal_frame};
    if (row->return_address.kind == LOCATION_UNDEFINED) {
        rule.cfa_words = ROOT_MARK;
        return rule;
    }
    struct place cfa =
        row->cfa.kind == LOCATION_EXPRESSION
            ? place_of_expression(&row->cfa)
            : (struct place){base_of_register(row->cfa.source), row->cfa.offset, false};
    struct place link = place_of_saved(&row->return_address);
    struct place fp = place_of_saved(&row->registers[FP_NUMBER]);
    uint64_t cfa_words = (uint64_t)(cfa.offset / WORD + CFA_BIAS);
    if (!cfa.base || cfa.offset % WORD || cfa_words > MOST_CFA_WORDS || !link.base ||
        (!fp.base && row->registers[FP_NUMBER].kind != LOCATION_UNCHANGED))
        return rule;
    rule.cfa_is_by_fp = cfa.base == BASE_FP;
    rule.cfa_is_loaded = cfa.is_loaded;
    rule.cfa_words = cfa_words & MOST_CFA_WORDS;
    rule.return_base = link.base & 3;
    rule.return_words = (int16_t)(link.offset / WORD);
    rule.fp_base = fp.base & 3;
    rule.fp_words = (int16_t)(fp.offset / WORD);
    return rule;
}

static __attribute__((noinline)) struct walk_rule rule_in(const struct module *module,
                                                          uintptr_t address)
{
    struct frame_entry entry;
    struct row row;
    if (find_frame_entry(module, address, &entry) && row_from_call_frames(&entry, address, &row))
        return rule_of_row(&row);
    /* The loader's entry, from which libraries' constructors are called, has no information. */
    bool is_root = module->bias && module->bias == getauxval(AT_BASE);
    return (struct walk_rule){.cfa_words = is_root ? ROOT_MARK : 0};
}

struct walk_rule rule_learn(struct code_cache *cache, uintptr_t address, struct heap_code *code,
                            uint32_t heap)
{
    struct module module;
    const program_header *segment =
        module_at(address - 1, &module) ? module_segment(&module, PT_LOAD, address - 1) : NULL;
    if (!segment || !(segment->p_flags & PF_X))
        return (struct walk_rule){0};
    const void *_Atomic *announced =
        &cache->announced[hash_word((uintptr_t)segment) % CACHED_MODULES];
    bool is_shown = !module_segment(&module, PT_LOAD, (uintptr_t)rule_learn);
    if (is_shown && *announced != segment) {
        module_announce(&module, segment, code, heap);
        *announced = segment;
    }
    union rule_word learnt = {rule_in(&module, address - 1)};
    learnt.rule.is_shown = is_shown;
    struct cached_rule *entry = cached_rule_of(cache, address);
    atomic_store_explicit(&entry->check, address ^ learnt.word, memory_order_relaxed);
    atomic_store_explicit(&entry->rule, learnt.word, memory_order_release);
    return learnt.rule;
}

void code_cache_clear(struct code_cache *cache)
{
    for (size_t i = 0; i < CACHED_MODULES; i++)
        atomic_store_explicit(&cache->announced[i], NULL, memory_order_relaxed);
    for (size_t i = 0; i < CACHED_RULES; i++)
        atomic_store_explicit(&cache->rules[i].check, 0, memory_order_relaxed);
}
