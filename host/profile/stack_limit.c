#include "profile/stack_limit.h"

struct limiter {
    const struct profile *profile;
    uint64_t most_frames;
    TABLE(struct stack) stacks;
    uint32_t *new_ids; /* by old id, plus one; 0 until it is needed */
    id_list frames;
};

static uint32_t limited(struct limiter *limiter, uint32_t stack)
{
    if (limiter->new_ids[stack])
        return limiter->new_ids[stack] - 1;
    const struct profile *profile = limiter->profile;
    id_list *frames = &limiter->frames;
    profile_stack_frames(profile, stack, frames);
    size_t kept = 0;
    for (uint64_t real = 0; kept < frames->count && real < limiter->most_frames; kept++)
        real += !profile->frames.items[frames->items[kept]].is_inlined;
    uint32_t id = NO_ID;
    while (kept--) {
        struct stack key = {id, frames->items[kept]};
        id = table_intern(&limiter->stacks, &key, sizeof key);
    }
    limiter->new_ids[stack] = id + 1;
    return id;
}

static int compare_tallies(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    uint64_t one = id_pair(a->context, a->stack), other = id_pair(b->context, b->stack);
    return (one > other) - (one < other);
}

static void merge_tallies(struct profile *profile)
{
    vec_sort(&profile->tallies, compare_tallies);
    struct tally *merged = profile->tallies.items;
    size_t count = 0;
    vec_each(tally, &profile->tallies) {
        if (count && compare_tallies(&merged[count - 1], tally) == 0)
            total_add(&merged[count - 1].total, tally->total);
        else
            merged[count++] = *tally;
    }
    profile->tallies.count = count;
}

void profile_limit_stacks(struct profile *profile, uint64_t most_frames)
{
    struct limiter limiter = {profile, most_frames,
                              .new_ids = mem_array(uint32_t, profile->stacks.count)};
    vec_each(tally, &profile->tallies)
        tally->stack = limited(&limiter, tally->stack);
    vec_each(spot, &profile->spots)
        spot->stack = limited(&limiter, spot->stack);
    vec_each(sample, &profile->samples)
        sample->stack = limited(&limiter, sample->stack);
    merge_tallies(profile);
    profile->stacks.count = 0;
    vec_append(&profile->stacks, limiter.stacks.items, limiter.stacks.count);
    table_free(&limiter.stacks);
    vec_free(&limiter.frames);
    free(limiter.new_ids);
}
