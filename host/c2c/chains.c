#include "c2c/chains.h"

#include "c2c/line_sample.h"
#include "profile/profile.h"

struct stack_sum {
    chain_list *owner;
    size_t stack;
    uint64_t samples;
};

struct owners {
    chain_list *row, *line;
};

typedef TABLE(struct stack_sum) sum_table;

static bool tag_with_row(void *row_of_sample, const struct source *source,
                         const struct sample *sample, uint64_t *tag)
{
    (void)source;
    if (!(sample->fields & HAS_CHAIN))
        return false;
    *tag = id_map_get(row_of_sample, sample_identity(sample));
    return *tag != NO_ID;
}

static int compare_sums(const void *left, const void *right)
{
    const struct stack_sum *a = left, *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->stack, b->stack);
}

static void sum_stacks(struct c2c_report *report, const struct profile *profile, sum_table *sums)
{
    VEC(struct owners) rows = {0};
    vec_each(line, &report->lines) {
        vec_each(row, &line->rows)
            vec_push(&rows, (struct owners){&row->chains, &line->chains});
    }
    vec_each(tally, &profile->tallies) {
        uint64_t row = profile->contexts.items[tally->context].tag;
        for (size_t i = 0; i < 2 && row < rows.count; i++) {
            struct stack_sum blank = {i ? rows.items[row].line : rows.items[row].row, tally->stack,
                                      0};
            uint32_t id = table_intern(sums, &blank, offsetof(struct stack_sum, samples));
            sums->items[id].samples += tally->total.samples;
        }
    }
    vec_free(&rows);
}

static void hand_out(struct c2c_report *report, const struct profile *profile)
{
    sum_table sums = {0};
    sum_stacks(report, profile, &sums);
    vec_sort(&sums, compare_sums);
    id_list frames = {0};
    vec_each(sum, &sums) {
        struct call_chain *chain = vec_add(sum->owner);
        chain->samples = sum->samples;
        profile_stack_frames(profile, (uint32_t)sum->stack, &frames);
        vec_each(frame, &frames)
            vec_push(&chain->functions,
                     names_add(&report->names, profile->frames.items[*frame].function));
    }
    vec_free(&frames);
    table_free(&sums);
}

struct error *chains_add(struct c2c_report *report, const struct id_map *row_of_sample)
{
    struct source source = *report->source;
    source_list sources = {&source, 1, 1};
    struct id_map rows = *row_of_sample;
    struct profile_options options = {.with_inlines = !report->options.omits_source,
                                      .classify = tag_with_row,
                                      .classifier = &rows};
    struct profile profile = {0};
    struct error *error = profile_build(&profile, &sources, &options);
    if (!error)
        hand_out(report, &profile);
    profile_free(&profile);
    return error;
}

void chains_free(chain_list *chains)
{
    vec_each(chain, chains)
        vec_free(&chain->functions);
    vec_free(chains);
}
