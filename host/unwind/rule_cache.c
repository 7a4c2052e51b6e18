#include "unwind/rule_cache.h"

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

static const struct rule *compile(struct rule_cache *cache, const struct code_site *site,
                                  enum object_kind object_kind)
{
    struct row row = {0};
    enum rule_kind kind = find_row(&cache->finder, object_kind, site, &row);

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
        .keeps_record = row.keeps_record ||
                        (row.cfa.kind == LOCATION_REGISTER && row.cfa.source == site->abi->fp),
        .leaves_stack = row.leaves_stack,
        .is_go = row.is_go,
        .is_scheduler = row.is_scheduler,
        .is_usual_root = kind == RULE_ROOT && (row.is_go || site_is_usual_root(site)),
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
        if (site.binary &&
            (kind == OBJECT_JIT || binary_file(site.binary)->arch != scope->abi->arch))
            site.binary = NULL;
        bool is_placed =
            !site.binary || binary_address(site.binary, offset - is_return_address, &site.address);
        site.address += is_return_address;
        *id = (uint32_t)cache->rules.count;
        vec_push(&cache->rules, is_placed ? compile(cache, &site, kind) : &not_code);
    }
    const struct rule *rule = slot->rule = cache->rules.items[*id];
    slot->may_lack_frame = scope->abi->link != NO_REGISTER
                               ? !(rule->is_go && rule->keeps_record)
                               : rule->kind == RULE_STEP && !rule->keeps_record;
}
