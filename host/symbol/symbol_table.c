#include "symbol/symbol_table.h"

#include "base/text.h"
#include "symbol/symbolizer.h"

enum {
    /* How many earlier symbols may lie inside the one that covers an address. */
    MAX_NESTED = 64,
};

/* Higher is better: few leading underscores, then length. perf compares demangled names. */
static int64_t name_merit(const char *name)
{
    struct out plain = {0};
    if (demangle(name, &plain))
        name = out_string(&plain);
    int64_t merit = (int64_t)strlen(name) - ((int64_t)strspn(name, "_") << 32);
    free(plain.data);
    return merit;
}

static bool is_better_alias(const struct symbol *symbol, const struct symbol *other)
{
    if (symbol->is_sizeless != other->is_sizeless)
        return other->is_sizeless;
    if (symbol->is_label != other->is_label)
        return other->is_label;
    if (symbol->binding != other->binding)
        return symbol->binding > other->binding;
    return !text_equals(symbol->name, other->name) &&
           name_merit(symbol->name) > name_merit(other->name);
}

const struct symbol *symbol_table_find(const symbol_table *table, uint64_t address)
{
    const struct symbol *label = NULL;
    size_t end = vec_rank(table, address);
    for (unsigned depth = 0; end && depth < MAX_NESTED; depth++) {
        size_t first = end - 1;
        bool has_size = !table->items[first].is_sizeless;
        while (first && table->items[first - 1].start == table->items[first].start)
            has_size |= !table->items[--first].is_sizeless;

        const struct symbol *best = NULL;
        for (const struct symbol *symbol = &table->items[first]; symbol < &table->items[end];
             symbol++) {
            bool covers = address - symbol->start < symbol->size &&
                          !(symbol->is_sizeless && (depth || has_size));
            if (covers && (!best || is_better_alias(symbol, best)))
                best = symbol;
        }
        if (best && !best->is_label)
            return best;
        if (best)
            label = best;
        end = first;
    }
    return label;
}

uint64_t symbol_table_next_start(const symbol_table *table, uint64_t address)
{
    size_t next = vec_rank(table, address);
    return next < table->count ? table->items[next].start : UINT64_MAX;
}

uint64_t symbol_table_end_of(const symbol_table *table, const struct symbol *symbol)
{
    uint64_t end = symbol->start + symbol->size;
    return symbol->is_sizeless ? MIN(end, symbol_table_next_start(table, symbol->start)) : end;
}

const struct symbol *symbol_table_named(const symbol_table *table, const char *name)
{
    vec_each(symbol, table) {
        if (text_equals(symbol->name, name))
            return symbol;
    }
    return NULL;
}
