/* Gives stacks and contexts ids that depend on their contents alone. */
#include "base/sort.h"
#include "profile/builder.h"

struct numbered_stack {
    uint32_t frame, id;
};

struct links {
    uint32_t first_child, next_sibling;
};

/* Children are linked in rising order of frame. The roots hang from one more entry at the end. */
static struct links *link_stacks(const struct profile *profile)
{
    uint32_t count = (uint32_t)profile->stacks.count;
    VEC(struct numbered_stack) by_frame = {0};
    vec_reserve(&by_frame, count);
    for (uint32_t id = 0; id < count; id++)
        vec_push(&by_frame, (struct numbered_stack){profile->stacks.items[id].frame, id});
    vec_sort_by(&by_frame, frame);

    struct links *links = mem_resize(NULL, count + 1U, sizeof *links);
    memset(links, 0xff, (count + 1U) * sizeof *links);
    for (size_t i = by_frame.count; i-- > 0;) {
        uint32_t id = by_frame.items[i].id;
        struct links *parent = &links[MIN(profile->stacks.items[id].parent, count)];
        links[id].next_sibling = parent->first_child;
        parent->first_child = id;
    }
    vec_free(&by_frame);
    return links;
}

/* Depth first, so that a stack lies near its callers in memory. Returns the new id of each. */
static uint32_t *order_stacks(struct builder *builder)
{
    struct profile *profile = builder->profile;
    size_t count = profile->stacks.count;
    struct links *links = link_stacks(profile);
    uint32_t *new_ids = mem_array(uint32_t, count);
    const struct stack *old = profile->stacks.items;
    struct stack *stacks = mem_array(struct stack, count);
    uint8_t *verdicts = mem_array(uint8_t, count);
    for (uint32_t id = links[count].first_child, next_id = 0; id != NO_ID; next_id++) {
        new_ids[id] = next_id;
        stacks[next_id] = (struct stack){old[id].parent == NO_ID ? NO_ID : new_ids[old[id].parent],
                                         old[id].frame};
        verdicts[next_id] = builder->verdicts.items[id];
        if (links[id].first_child != NO_ID) {
            id = links[id].first_child;
            continue;
        }
        while (old[id].parent != NO_ID && links[id].next_sibling == NO_ID)
            id = old[id].parent;
        id = links[id].next_sibling;
    }
    free(links);
    free(profile->stacks.items);
    free(builder->verdicts.items);
    profile->stacks.items = stacks;
    builder->verdicts.items = verdicts;
    profile->stacks.capacity = builder->verdicts.capacity = count;
    return new_ids;
}

struct numbered_context {
    struct context context;
    uint32_t id;
};

static int compare_contexts(const void *left, const void *right)
{
    const struct context *a = left;
    const struct context *b = right;
    const int orders[] = {
        COMPARE(a->event, b->event),
        COMPARE(a->source, b->source),
        COMPARE(a->pid, b->pid),
        COMPARE(a->tid, b->tid),
        COMPARE(a->section, b->section),
        COMPARE(a->cpu, b->cpu),
        COMPARE(a->tag, b->tag),
        COMPARE(a->kind, b->kind),
        COMPARE(a->interrupt, b->interrupt),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (orders[i])
            return orders[i];
    }
    return strcmp(a->task, b->task);
}

static uint32_t *order_contexts(struct builder *builder)
{
    VEC(struct numbered_context) sorted = {0};
    vec_each(context, &builder->contexts)
        vec_push(&sorted, (struct numbered_context){*context, (uint32_t)sorted.count});
    vec_sort(&sorted, compare_contexts);
    uint32_t *new_ids = mem_array(uint32_t, sorted.count);
    vec_each(entry, &sorted) {
        new_ids[entry->id] = (uint32_t)builder->profile->contexts.count;
        vec_push(&builder->profile->contexts, entry->context);
    }
    vec_free(&sorted);
    return new_ids;
}

void put_in_order(struct builder *builder)
{
    struct profile *profile = builder->profile;
    uint32_t *stacks = order_stacks(builder);
    uint32_t *contexts = order_contexts(builder);
    vec_each(tally, &profile->tallies)
        *tally = (struct tally){contexts[tally->context], stacks[tally->stack], tally->total};
    vec_each(spot, &profile->spots) {
        spot->context = contexts[spot->context];
        spot->stack = stacks[spot->stack];
    }
    vec_each(sample, &profile->samples) {
        sample->context = contexts[sample->context];
        sample->stack = stacks[sample->stack];
    }
    vec_each(run, &profile->runs)
        run->context = contexts[run->context];
    free(stacks);
    free(contexts);

    vec_sort_by(&profile->tallies, stack);
    vec_sort_by(&profile->tallies, context);
    vec_merge_sort_by(&profile->samples, time);
    vec_sort_by(&profile->runs, start);
    vec_sort_by(&profile->faults, context.cpu);
    vec_sort_by(&profile->faults, time);
}
