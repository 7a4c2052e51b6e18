#include "unwind/rule_cache.h"

#include "symbol/roots.h"

enum {
    /* A loader's entry point has no call-frame information, and often no size. */
    ENTRY_POINT_BYTES = 64
};

void rule_cache_init(struct rule_cache *cache, const struct recording *recording,
                     struct symbolizer *symbolizer)
{
    *cache = (struct rule_cache){.recording = recording, .symbolizer = symbolizer};
    /* Written now, since a page that is first read and then written faults twice. */
    cache->recent = mem_resize(NULL, RECENT_RULES, sizeof *cache->recent);
    memset(cache->recent, 0, RECENT_RULES * sizeof *cache->recent);
}

void rule_cache_free(struct rule_cache *cache)
{
    free(cache->recent);
    vec_each(offsets, &cache->by_object)
        id_map_free(offsets);
    vec_free(&cache->by_object);
    vec_free(&cache->rules);
    arena_free(&cache->arena);
}

static bool is_at_entry_point(const struct code_site *site)
{
    struct extent function;
    uint64_t entry = binary_file(site->binary)->entry;
    if (binary_function(site->binary, site_inside(site), &function))
        return entry && function.start == entry;
    return entry && site->address - entry < ENTRY_POINT_BYTES;
}

static bool has_root_name(const struct code_site *site)
{
    struct extent function;
    return binary_function(site->binary, site_inside(site), &function) && function.name &&
           is_root_name(function.name);
}

bool rule_may_be_root(const struct rule *rule)
{
    return rule->site.binary && (is_at_entry_point(&rule->site) || has_root_name(&rule->site));
}

static bool is_planted(const struct code_site *site)
{
    struct extent function;
    uint64_t callee;
    return site->is_return_address && site->abi->link != NO_REGISTER &&
           binary_function(site->binary, site->address, &function) &&
           function.start == site->address &&
           (!call_before(site, &callee) || (function.name && is_root_name(function.name)));
}

static bool is_same_location(struct location one, struct location other)
{
    return one.kind == other.kind && one.source == other.source && one.offset == other.offset;
}

/*
 * Clang describes a prologue only at its end and an epilogue not at all, nor does GCC those of
 * Thumb-1, and libgcc's assembly is often described wrongly. A way without a call cannot be wrong.
 */
static void correct_by_code(const struct code_site *site, struct row *row)
{
    if (site->is_return_address || row->is_signal_frame ||
        row->return_address.kind == LOCATION_UNDEFINED)
        return;
    struct row scanned;
    bool claims_no_frame = is_same_location(row->cfa, register_plus(site->abi->sp, 0)) &&
                           is_same_location(row->return_address, register_plus(site->abi->link, 0));
    if ((row_from_code(site, SCAN_EPILOGUE, &scanned) ||
         (claims_no_frame && row_from_code(site, SCAN_PROLOGUE, &scanned))) &&
        scanned.cfa.source == site->abi->sp &&
        !(is_same_location(row->cfa, scanned.cfa) &&
          is_same_location(row->return_address, scanned.return_address)))
        *row = scanned;
}

static enum rule_kind find_row(enum object_kind kind, const struct code_site *site, struct row *row)
{
    bool is_firmware = kind == OBJECT_FIRMWARE || kind == OBJECT_LINKED;
    if (site->binary) {
        if (is_firmware && is_planted(site))
            return RULE_PLANTED;
        if (!elf_file_is_code(binary_file(site->binary), site_inside(site)))
            return RULE_NOT_CODE;
        struct frame_entry entry;
        bool is_described = binary_frame_entry(site->binary, site_inside(site), &entry);
        /* Where a vDSO describes its signal frame, it leaves out the registers. */
        if (!is_firmware && (!is_described || entry.is_signal_frame || site->is_return_address) &&
            row_from_signal_return(site, row))
            return RULE_STEP;
        if (is_described && row_from_call_frames(&entry, site_inside(site), row)) {
            correct_by_code(site, row);
            correct_save_helper(site, row);
            return row->return_address.kind == LOCATION_UNDEFINED ? RULE_ROOT : RULE_STEP;
        }
        if (is_at_entry_point(site))
            return RULE_ROOT;
        if ((site->is_return_address && row_from_arm_index(site, row)) ||
            row_from_code(site, SCAN_ANY, row) || row_from_arm_index(site, row))
            return RULE_STEP;
        if (has_root_name(site))
            return RULE_ROOT;
        if (site->abi->link == NO_REGISTER && row_from_x86_edges(site, row))
            return RULE_STEP;
    }
    if (is_firmware)
        return RULE_STUCK;
    row_from_frame_pointer(site->abi, row);
    return RULE_GUESS;
}

static const struct rule *compile(struct rule_cache *cache, const struct code_site *site,
                                  enum object_kind object_kind)
{
    struct row row = {0};
    enum rule_kind kind = find_row(object_kind, site, &row);

    struct location saved[REGISTER_COUNT];
    uint8_t count = 0;
    uint8_t essential_count = 0;
    uint64_t lost = 0;
    for (uint8_t number = 0; number < (uint8_t)REGISTER_COUNT; number++) {
        struct location *location = &row.registers[number];
        if (location->kind == LOCATION_UNDEFINED)
            lost |= register_bit(number);
        if (location->kind == LOCATION_UNDEFINED || location->kind == LOCATION_UNCHANGED)
            continue;
        location->target = number;
        saved[count++] = *location;
        if (site->abi->essential & register_bit(number)) {
            saved[count - 1] = saved[essential_count];
            saved[essential_count++] = *location;
        }
    }

    struct rule *rule = arena_alloc(&cache->arena, sizeof *rule + count * sizeof *saved);
    *rule = (struct rule){
        .site = *site,
        .kind = (uint8_t)kind,
        .is_signal_frame = row.is_signal_frame,
        .is_signed = row.is_signed,
        .essential_count = essential_count,
        .saved_count = count,
        .lost = lost,
        .cfa = row.cfa,
        .return_address = row.return_address,
    };
    memcpy(rule->saved, saved, count * sizeof *saved);
    return rule;
}

void rule_cache_fill(struct rule_cache *cache, const struct rule_scope *scope,
                     bool is_return_address, struct cached_rule *slot)
{
    static const struct rule not_code = {.kind = RULE_NOT_CODE};
    const struct history *history = &cache->recording->history;
    const struct mapping *mapping = history_mapping(
        history, scope->space, slot->address - is_return_address, scope->time, &slot->valid);
    slot->rule = &not_code;
    enum object_kind kind = mapping ? history->objects.items[mapping->object].kind : OBJECT_DATA;
    if (kind == OBJECT_DATA)
        return;

    while (cache->by_object.count <= mapping->object)
        vec_add(&cache->by_object);
    /* All JIT code has one rule. */
    uint64_t offset = kind == OBJECT_JIT ? 0 : mapping_offset(mapping, slot->address);
    uint32_t *id =
        id_map_at(&cache->by_object.items[mapping->object], offset << 1 | is_return_address);
    if (*id == NO_ID) {
        struct code_site site = {symbolizer_binary(cache->symbolizer, mapping->object, NULL),
                                 scope->abi, 0, is_return_address};
        if (site.binary && binary_file(site.binary)->arch != scope->abi->arch)
            site.binary = NULL;
        bool is_placed =
            !site.binary || binary_address(site.binary, offset - is_return_address, &site.address);
        site.address += is_return_address;
        *id = (uint32_t)cache->rules.count;
        vec_push(&cache->rules, is_placed ? compile(cache, &site, kind) : &not_code);
    }
    const struct rule *rule = slot->rule = cache->rules.items[*id];
    slot->may_lack_frame = scope->abi->link != NO_REGISTER ||
                           (rule->kind == RULE_STEP && !(rule->cfa.kind == LOCATION_REGISTER &&
                                                         rule->cfa.source == scope->abi->fp));
}
