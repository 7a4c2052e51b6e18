#include "profile/diff_flame.h"

/* As in the rows, a sample in inlined code is the real function's own. */
static struct total *own_totals(const struct flame *flame, const struct diff_side *side,
                                const uint32_t *node_of_tally)
{
    const struct profile *profile = side->profile;
    struct total *totals = mem_array(struct total, flame->nodes.count);
    for (size_t i = 0; i < profile->tallies.count; i++) {
        const struct tally *tally = &profile->tallies.items[i];
        if (profile->contexts.items[tally->context].event != side->event)
            continue;
        uint32_t node = node_of_tally[i];
        uint32_t real = profile_real_stack(profile, tally->stack);
        for (uint32_t at = tally->stack; at != real; at = profile->stacks.items[at].parent)
            node = flame->nodes.items[node].parent;
        total_add(&totals[node], tally->total);
    }
    return totals;
}

static void judge_nodes(struct diff_flame *self, const struct diff *diff,
                        const struct total *before, const struct total *after)
{
    self->changes = mem_array(struct change, self->flame.nodes.count);
    for (size_t i = 0; i < self->flame.nodes.count; i++)
        self->changes[i] = comparison_judge(&diff->comparison, before[i], after[i]);
}

static void find_rows(struct diff_flame *self, const struct diff *diff)
{
    struct flame *flame = &self->flame;
    struct named_row {
        const char *name; /* the flame's own */
        const struct diff_row *row;
    };
    TABLE(struct named_row) by_name = {0};
    vec_each(row, &diff->rows) {
        struct named_row named = {names_add(&flame->names, row->values[0]), row};
        table_intern(&by_name, &named, sizeof named.name);
    }
    self->rows = mem_array(const struct diff_row *, flame->functions.count);
    for (size_t i = 0; i < flame->functions.count; i++) {
        struct named_row named = {flame->functions.items[i].name, NULL};
        uint32_t id = table_intern(&by_name, &named, sizeof named.name);
        self->rows[i] = by_name.items[id].row;
    }
    table_free(&by_name);
}

void diff_flame_build(struct diff_flame *self, const struct diff *diff)
{
    *self = (struct diff_flame){0};
    struct flame *flame = &self->flame;
    const struct diff_side *before = &diff->before;
    const struct diff_side *after = &diff->after;
    uint32_t *earlier_nodes = flame_add(flame, before->profile, before->labels);
    uint32_t *later_nodes = flame_add(flame, after->profile, after->labels);
    self->before = flame_totals(flame, before->profile, earlier_nodes, before->event);
    self->after = flame_totals(flame, after->profile, later_nodes, after->event);
    if (diff->options.is_inclusive) {
        judge_nodes(self, diff, self->before, self->after);
    } else {
        struct total *earlier = own_totals(flame, before, earlier_nodes);
        struct total *later = own_totals(flame, after, later_nodes);
        judge_nodes(self, diff, earlier, later);
        free(earlier);
        free(later);
    }
    find_rows(self, diff);
    free(earlier_nodes);
    free(later_nodes);
}

double diff_flame_real_delta(const struct diff_flame *self, uint32_t node)
{
    const struct diff_row *row = self->rows[self->flame.nodes.items[node].function];
    double delta = self->changes[node].delta;
    return row && change_is_real(&row->change) && delta * row->change.delta > 0 ? delta : 0;
}

void diff_flame_free(struct diff_flame *self)
{
    flame_free(&self->flame);
    free(self->before);
    free(self->after);
    free(self->changes);
    free(self->rows);
}
