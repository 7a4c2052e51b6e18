#include "unwind/embed/table_layout.h"

#include "base/id_map.h"
#include "base/sort.h"

enum {
    MAX_RULES = 256,
    MAX_ROWS = UINT16_MAX,
    /* A new region repeats its rules, and costs time. An empty page costs two bytes. */
    MAX_GAP = 64 * BAREPERF_TABLE_PAGE,
    MAX_REGION_KEYS = 1 << 30,
};

struct draft_row {
    uint32_t first_key, last_key; /* from the region's first */
    uint32_t rule;
};

struct region {
    uint64_t first_key;
    uint32_t key_count;
    uint32_t rank; /* the largest region has the lowest */
    VEC(struct table_rule) rules;
    VEC(struct draft_row) rows;
};

/* Returns the rule's number, or NO_ID if the region has no room for it. */
static uint32_t intern_rule(struct region *region, const struct table_rule *rule)
{
    for (uint32_t i = 0; i < region->rules.count; i++) {
        if (memcmp(&region->rules.items[i], rule, sizeof *rule) == 0)
            return i;
    }
    uint32_t number = (uint32_t)region->rules.count;
    bool is_trap = rule->kind == BAREPERF_RULE_TRAP;
    if (number + is_trap >= MAX_RULES)
        return NO_ID;
    vec_push(&region->rules, *rule);
    if (is_trap)
        vec_push(&region->rules,
                 (struct table_rule){BAREPERF_RULE_UNKNOWN, .return_slot = rule->link_slot});
    return number;
}

static bool add_run(struct region *region, const struct rule_run *run)
{
    if (run->first_key - region->first_key - region->key_count > MAX_GAP ||
        run->last_key - region->first_key >= MAX_REGION_KEYS || region->rows.count == MAX_ROWS)
        return false;
    uint32_t rule = intern_rule(region, &run->rule);
    if (rule == NO_ID)
        return false;
    struct draft_row row = {(uint32_t)(run->first_key - region->first_key),
                            (uint32_t)(run->last_key - region->first_key), rule};
    vec_push(&region->rows, row);
    region->key_count = row.last_key + 1;
    return true;
}

/* The pair that could stand for a row and the next, as one number; 0 if none could. */
static uint64_t pair_at(const struct region *region, size_t index)
{
    const struct draft_row *first = &region->rows.items[index];
    const struct draft_row *second = first + 1;
    if (index + 1 == region->rows.count ||
        region->rules.items[first->rule].kind == BAREPERF_RULE_PAIR ||
        second->first_key / BAREPERF_TABLE_PAGE != second->last_key / BAREPERF_TABLE_PAGE)
        return 0;
    return (uint64_t)(second->last_key - second->first_key + 1) << 16 | first->rule << 8 |
           second->rule;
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
    struct table_rule rule = {BAREPERF_RULE_PAIR, (uint32_t)(best >> 16), (uint8_t)(best >> 8),
                              (uint8_t)best, 0};
    if (best_count * sizeof(struct bareperf_table_row) <= word_size ||
        region->rules.count == MAX_RULES)
        return false;
    uint32_t number = intern_rule(region, &rule);

    size_t kept = 0;
    for (size_t i = 0; i < region->rows.count; i++) {
        struct draft_row row = region->rows.items[i];
        if (pair_at(region, i) == best)
            row = (struct draft_row){row.first_key, region->rows.items[++i].last_key, number};
        region->rows.items[kept++] = row;
    }
    region->rows.count = kept;
    return true;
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

static struct bareperf_table_region write_region(const struct region *region, unsigned word_size,
                                                 struct out *table)
{
    struct bareperf_table_region written = {.first_key = region->first_key,
                                            .key_count = region->key_count};
    out_repeat(table, 0, -table->size % word_size);
    written.rules = (uint32_t)table->size;
    vec_each(rule, &region->rules) {
        put_number(table, rule->size << BAREPERF_RULE_KIND_BITS | rule->kind, word_size / 2);
        put_number(table, rule->return_slot, word_size / 4);
        put_number(table, rule->fp_slot, word_size / 4);
    }

    written.pages = (uint32_t)table->size;
    uint32_t index = 0;
    for (uint32_t key = 0; key < region->key_count + BAREPERF_TABLE_PAGE;
         key += BAREPERF_TABLE_PAGE) {
        while (index < region->rows.count && region->rows.items[index].last_key < key)
            index++;
        put_number(table, index, 2);
    }

    written.rows = (uint32_t)table->size;
    vec_each(row, &region->rows) {
        struct bareperf_table_row packed = {(uint8_t)row->last_key, (uint8_t)row->rule};
        out_bytes(table, &packed, sizeof packed);
    }
    return written;
}

uint32_t table_layout_write(const struct code_rules *rules, unsigned word_size, struct out *table)
{
    VEC(struct region) regions = {0};
    vec_each(run, &rules->runs) {
        if (!regions.count || !add_run(vec_last(&regions), run)) {
            vec_push(&regions, (struct region){.first_key = run->first_key});
            add_run(vec_last(&regions), run);
        }
        vec_last(&regions)->rank = UINT32_MAX - vec_last(&regions)->key_count;
    }
    vec_sort_by(&regions, rank);

    size_t list = table->size;
    out_repeat(table, 0, regions.count * sizeof(struct bareperf_table_region));
    vec_each(region, &regions) {
        while (add_pair(region, word_size))
            continue;
        struct bareperf_table_region written = write_region(region, word_size, table);
        memcpy(table->data + list, &written, sizeof written);
        list += sizeof written;
        vec_free(&region->rules);
        vec_free(&region->rows);
    }
    uint32_t count = (uint32_t)regions.count;
    vec_free(&regions);
    return count;
}
