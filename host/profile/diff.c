#include "profile/diff.h"

#include "profile/functions.h"

#include <math.h>

static struct total scaled(const struct diff *diff, const struct diff_side *side,
                           struct total total)
{
    if (side == &diff->after && diff->options.later_scale > 0)
        total.period =
            (uint64_t)MIN(ceil((double)total.period * diff->options.later_scale), 0x1p63);
    return total;
}

static struct total add_side(struct diff *diff, const struct diff_side *side)
{
    const struct sort_keys *keys = &diff->options.keys;
    struct row_table table;
    query_run(&table, side->profile,
              &(struct query){.event = side->event,
                              .keys = *keys,
                              .labels = side->labels,
                              .omits_idle = diff->options.omits_idle});
    struct out scratch = {0};
    vec_each(row, &table.rows) {
        struct total total = diff->options.is_inclusive ? row->children : row->self;
        if (!total.samples)
            continue;
        struct diff_row wanted = {0};
        for (size_t i = 0; i < keys->count; i++)
            wanted.values[i] =
                names_add(&diff->names, row_text(&table, row, keys->items[i], &scratch));
        wanted.name =
            names_add_bytes(&diff->names, row->frame->name, function_stem_length(row->frame->name));
        uint32_t id = table_intern(&diff->rows, &wanted, sizeof wanted.values);
        struct change *change = &diff->rows.items[id].change;
        total_add(side == &diff->before ? &change->before : &change->after,
                  scaled(diff, side, total));
    }
    struct total whole = scaled(diff, side, table.total);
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

static struct comparison compare(const struct diff *diff, struct total earlier, struct total later,
                                 bool is_absolute, size_t cost_count)
{
    struct comparison comparison = comparison_of(earlier, later, is_absolute, cost_count);
    if (diff_side_is_heap(&diff->before)) {
        comparison.heap_before = &diff->before.profile->events.items[diff->before.event].about;
        comparison.heap_after = &diff->after.profile->events.items[diff->after.event].about;
    }
    return comparison;
}

void diff_build(struct diff *diff, struct diff_side before, struct diff_side after,
                const struct diff_options *options)
{
    *diff = (struct diff){.options = *options, .before = before, .after = after};
    diff->options.is_absolute |= diff_side_is_heap(&before);
    const char **labels[2];
    functions_match((const struct profile *[]){before.profile, after.profile}, &diff->names,
                    labels);
    diff->before.labels = labels[0];
    diff->after.labels = labels[1];
    struct total earlier = add_side(diff, &diff->before);
    struct total later = add_side(diff, &diff->after);
    struct comparison of_wholes = compare(diff, earlier, later, true, 1);
    diff->whole = comparison_judge(&of_wholes, earlier, later);
    diff->comparison = compare(diff, earlier, later, diff->options.is_absolute, diff->rows.count);
    vec_each(row, &diff->rows)
        row->change = comparison_judge(&diff->comparison, row->change.before, row->change.after);
    table_drop_index(&diff->rows);
    vec_sort(&diff->rows, compare_rows);
}

void diff_free(struct diff *diff)
{
    table_free(&diff->rows);
    free(diff->before.labels);
    free(diff->after.labels);
    names_free(&diff->names);
}
