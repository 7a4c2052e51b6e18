#include "unwind/embed/table_layout.h"

#include "base/id_map.h"
#include "base/sort.h"

enum {
    MAX_RULES = 256,
    UNKNOWN_RULE = BAREPERF_CALL_PLANTED + 1,

    /* A region ends between two runs, with enough to spare for what one run may add. */
    ENOUGH_RULES = MAX_RULES - 8,
    ENOUGH_ENTRIES = UINT16_MAX - MAX_RUN_BYTES,
    ENOUGH_BYTES = 8 << 20,
    /* A new region repeats its rules, and costs time. An empty page costs four bytes. */
    MAX_GAP = 64 * BAREPERF_TABLE_PAGE,
};

/* A row or a call. Addresses count from the region's start. */
struct entry {
    uint32_t first, last;
    uint32_t rule;
};

typedef VEC(struct entry) entry_list;

struct region {
    uint64_t start;
    uint32_t size;
    uint32_t rank; /* the largest region has the lowest */
    VEC(struct table_rule) rules;
    entry_list rows, calls;
};

static struct region region_at(uint64_t start)
{
    struct region region = {.start = start};
    while (region.rules.count <= UNKNOWN_RULE)
        vec_push(&region.rules, (struct table_rule){.kind = BAREPERF_RULE_UNKNOWN});
    return region;
}

static bool can_take(const struct region *region, const struct rule_run *run)
{
    return run->first - region->start - region->size <= MAX_GAP && region->size < ENOUGH_BYTES &&
           region->rules.count < ENOUGH_RULES && region->rows.count < ENOUGH_ENTRIES &&
           region->calls.count < ENOUGH_ENTRIES;
}

static uint32_t intern_rule(struct region *region, const struct table_rule *rule)
{
    uint32_t number = UNKNOWN_RULE;
    while (number < region->rules.count && !table_rules_equal(&region->rules.items[number], rule))
        number++;
    if (number < region->rules.count)
        return number;
    bool is_trap = rule->kind == BAREPERF_RULE_TRAP;
    if (number + is_trap >= MAX_RULES)
        return UNKNOWN_RULE;
    vec_push(&region->rules, *rule);
    if (is_trap)
        vec_push(&region->rules,
                 (struct table_rule){BAREPERF_RULE_UNKNOWN, .return_slot = rule->link_slot});
    return number;
}

static void add_entry(struct region *region, entry_list *list, uint64_t first, uint64_t last,
                      uint32_t rule)
{
    struct entry entry = {(uint32_t)(first - region->start), (uint32_t)(last - region->start),
                          rule};
    if (list->count && vec_last(list)->rule == rule)
        vec_last(list)->last = entry.last;
    else
        vec_push(list, entry);
    region->size = MAX(region->size, (entry.last | 1) + 1);
}

static void add_return(struct region *region, const struct return_site *site)
{
    add_entry(region, &region->calls, site->address, site->address | 1,
              site->is_planted ? BAREPERF_CALL_PLANTED : intern_rule(region, &site->rule));
}

/* The pair that could stand for a row and the next, as one number; 0 if none could. */
static uint64_t pair_at(const struct region *region, size_t index)
{
    const struct entry *first = &region->rows.items[index];
    const struct entry *second = first + 1;
    if (index + 1 == region->rows.count ||
        region->rules.items[first->rule].kind == BAREPERF_RULE_PAIR ||
        second->first / BAREPERF_TABLE_PAGE != second->last / BAREPERF_TABLE_PAGE)
        return 0;
    return (uint64_t)(second->last - second->first + 1) << 16 | first->rule << 8 | second->rule;
}

/* Puts the commonest pair of rows into a rule, if that saves room. */
static bool add_pair(struct region *region, unsigned word_size)
{
    struct id_map counts = {0};
    uint64_t best = 0;
    uint32_t best_count = 0;
    for (size_t i = 0; i < region->rows.count; i++) {
        uint64_t pair = pair_at(region, i);
        uint32_t *count = id_map_at(&counts, pair);
        *count = *count == NO_ID ? 1 : *count + 1;
        if (pair && *count > best_count) {
            best = pair;
            best_count = *count;
        }
    }
    id_map_free(&counts);
    if (best_count * sizeof(struct bareperf_table_row) <= word_size ||
        region->rules.count == MAX_RULES)
        return false;
    struct table_rule rule = {BAREPERF_RULE_PAIR, (uint32_t)(best >> 16), (uint8_t)(best >> 8),
                              (uint8_t)best, 0};
    uint32_t number = intern_rule(region, &rule);

    size_t kept = 0;
    for (size_t i = 0; i < region->rows.count; i++) {
        struct entry row = region->rows.items[i];
        if (pair_at(region, i) == best)
            row = (struct entry){row.first, region->rows.items[++i].last, number};
        region->rows.items[kept++] = row;
    }
    region->rows.count = kept;
    return true;
}

static void finish_region(struct region *region, unsigned word_size)
{
    uint32_t last = region->size - 1;
    vec_last(&region->rows)->last = last;
    vec_push(&region->calls, (struct entry){last, last, UNKNOWN_RULE});
    while (add_pair(region, word_size))
        continue;
    region->rank = UINT32_MAX - region->size;
}

static void put_number(struct out *table, uint32_t value, unsigned size)
{
    if (size == 1)
        out_char(table, (char)value);
    else if (size == 2)
        out_bytes(table, &(uint16_t){(uint16_t)value}, size);
    else
        out_bytes(table, &value, size);
}

static uint16_t first_ending_from(const entry_list *list, uint16_t index, uint32_t address)
{
    while (index < list->count && list->items[index].last < address)
        index++;
    return index;
}

static struct bareperf_table_region write_region(const struct region *region, uint64_t address,
                                                 unsigned word_size, struct out *table)
{
    struct bareperf_table_region written = {.start = region->start, .size = region->size};
    out_repeat(table, 0, -table->size % word_size);
    written.rules = address + table->size;
    vec_each(rule, &region->rules) {
        put_number(table, rule->size << BAREPERF_RULE_KIND_BITS | rule->kind, word_size / 2);
        put_number(table, rule->return_slot, word_size / 4);
        put_number(table, rule->fp_slot, word_size / 4);
    }

    written.calls = address + table->size;
    vec_each(call, &region->calls)
        put_number(table, call->last << BAREPERF_CALL_RULE_BITS | call->rule, 4);

    written.pages = address + table->size;
    struct bareperf_table_page page = {0};
    for (uint32_t at = 0; at < region->size + BAREPERF_TABLE_PAGE; at += BAREPERF_TABLE_PAGE) {
        page.call = first_ending_from(&region->calls, page.call, at);
        page.row = first_ending_from(&region->rows, page.row, at);
        out_bytes(table, &page, sizeof page);
    }

    written.rows = address + table->size;
    vec_each(row, &region->rows) {
        struct bareperf_table_row packed = {(uint8_t)row->last, (uint8_t)row->rule};
        out_bytes(table, &packed, sizeof packed);
    }
    return written;
}

uint32_t table_layout_write(const struct code_rules *rules, uint64_t address, unsigned word_size,
                            struct out *table)
{
    VEC(struct region) regions = {0};
    size_t site = 0;
    vec_each(run, &rules->runs) {
        if (!regions.count || !can_take(vec_last(&regions), run))
            vec_push(&regions, region_at(run->first));
        struct region *region = vec_last(&regions);
        add_entry(region, &region->rows, run->first, run->last, intern_rule(region, &run->rule));
        uint64_t end = run == vec_last(&rules->runs) ? UINT64_MAX : run[1].first;
        for (; site < rules->returns.count && rules->returns.items[site].address < end; site++)
            add_return(region, &rules->returns.items[site]);
    }
    vec_each(region, &regions)
        finish_region(region, word_size);
    vec_sort_by(&regions, rank);

    size_t list = table->size;
    out_repeat(table, 0, regions.count * sizeof(struct bareperf_table_region));
    vec_each(region, &regions) {
        struct bareperf_table_region written = write_region(region, address, word_size, table);
        memcpy(table->data + list, &written, sizeof written);
        list += sizeof written;
        vec_free(&region->rules);
        vec_free(&region->rows);
        vec_free(&region->calls);
    }
    uint32_t count = (uint32_t)regions.count;
    vec_free(&regions);
    return count;
}
