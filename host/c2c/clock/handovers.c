#include "c2c/clock/handovers.h"

enum {
    FEWEST_EXPECTED_PAIRS = 10
};

/* Shares of the pairs that chance would give. A line with more speaks for itself. */
static const double MOST_OF_ALL_LINES = 0.25, MOST_OF_ONE_LINE = 2.0 / 3;

static uint64_t commonest_code(const struct visit *visits, size_t count)
{
    struct id_map stalls = {0};
    uint64_t code = 0;
    uint32_t most = 0;
    for (const struct visit *visit = visits; visit < visits + count; visit++) {
        if (!visit->stalled_code)
            continue;
        uint32_t *seen = id_map_at(&stalls, visit->stalled_code);
        *seen = *seen == NO_ID ? 1 : *seen + 1;
        code = *seen > most ? visit->stalled_code : code;
        most = MAX(most, *seen);
    }
    id_map_free(&stalls);
    return code;
}

static struct pair_count *sum_at(struct handovers *handovers, uint64_t code)
{
    uint32_t id = table_intern(&handovers->sums, &(struct close_look){.code = code}, sizeof code);
    return &handovers->sums.items[id].pairs;
}

struct close_look handovers_add(struct handovers *handovers, const struct visit *visits,
                                size_t count, const struct coincidence *coincidence)
{
    struct close_look line = {commonest_code(visits, count), coincidence->closer};
    struct pair_count *sum = sum_at(handovers, line.code);
    sum->observed += line.pairs.observed;
    sum->expected += line.pairs.expected;
    return line;
}

bool handovers_explain(struct handovers *handovers, struct close_look line)
{
    const struct pair_count *sum = sum_at(handovers, line.code);
    return sum->expected >= FEWEST_EXPECTED_PAIRS &&
           (double)sum->observed < MOST_OF_ALL_LINES * sum->expected &&
           (double)line.pairs.observed < MOST_OF_ONE_LINE * line.pairs.expected;
}

void handovers_free(struct handovers *handovers)
{
    table_free(&handovers->sums);
}
