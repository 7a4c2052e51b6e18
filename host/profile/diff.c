#include "profile/diff.h"

#include "profile/functions.h"

#include <math.h>

/*
 * A clone's own samples are its function's. For inclusive totals a clone stays apart, since its
 * function may call it, and would then count twice.
 */
static const char *value_of(struct diff *diff, const struct row_table *table, const struct row *row,
                            enum sort_key key, struct out *scratch)
{
    const char *text = row_text(table, row, key, scratch);
    bool joins_clones = key == KEY_SYMBOL && !diff->options.is_inclusive;
    return names_add_bytes(&diff->names, text,
                           joins_clones ? function_stem_length(text) : strlen(text));
}

static struct total add_side(struct diff *diff, const struct diff_side *side)
{
    const struct sort_keys *keys = &diff->options.keys;
    struct row_table table;
    query_run(&table, side->profile, &(struct query){.event = side->event, .keys = *keys});
    struct out scratch = {0};
    vec_each(row, &table.rows) {
        struct total total = diff->options.is_inclusive ? row->children : row->self;
        if (!total.samples)
            continue;
        struct diff_row wanted = {0};
        for (size_t i = 0; i < keys->count; i++)
            wanted.values[i] = value_of(diff, &table, row, keys->items[i], &scratch);
        uint32_t id = table_intern(&diff->rows, &wanted, sizeof wanted.values);
        struct change *change = &diff->rows.items[id].change;
        total_add(side == &diff->before ? &change->before : &change->after, total);
    }
    struct total whole = table.total;
    out_abandon(&scratch);
    row_table_free(&table);
    return whole;
}

/* Shares that trade places change by the same amount, and then the rise comes first. */
static int compare_rows(const void *left, const void *right)
{
    const struct diff_row *a = left;
    const struct diff_row *b = right;
    int order = COMPARE(change_is_real(&b->change), change_is_real(&a->change));
    if (!order)
        order = COMPARE(round(100 * fabs(b->change.delta)), round(100 * fabs(a->change.delta)));
    if (!order)
        order = COMPARE(b->change.delta, a->change.delta);
    for (size_t i = 0; !order && i < KEY_COUNT && a->values[i]; i++)
        order = strcmp(a->values[i], b->values[i]);
    return order;
}

void diff_build(struct diff *diff, struct diff_side before, struct diff_side after,
                const struct diff_options *options)
{
    *diff = (struct diff){.options = *options, .before = before, .after = after};
    struct total earlier = add_side(diff, &diff->before);
    struct total later = add_side(diff, &diff->after);
    struct comparison of_wholes = comparison_of(earlier, later, true, 1);
    diff->whole = comparison_judge(&of_wholes, earlier, later);
    diff->comparison = comparison_of(earlier, later, options->is_absolute, diff->rows.count);
    vec_each(row, &diff->rows)
        row->change = comparison_judge(&diff->comparison, row->change.before, row->change.after);
    table_drop_index(&diff->rows);
    vec_sort(&diff->rows, compare_rows);
}

void diff_free(struct diff *diff)
{
    table_free(&diff->rows);
    names_free(&diff->names);
}
