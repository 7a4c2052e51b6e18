#include "c2c/clock/columns.h"

enum {
    NARROWEST_WINDOW_NS = 32 * 1000,
    WIDEST_WINDOW_NS = 2048 * 1000,
    ROW_STEP = 4,
    LONGEST_ROW = 1024,
    MOST_PAIRS = 1000,
    SHUFFLES = 8,
    /* Many lengths of row are tried, so an accusation needs strong evidence. */
    FEWEST_MISSING_TO_ACCUSE = 16,
    FEWEST_MISSING_TO_ACQUIT = 10,
    /* So many pairs within so short a time would have shown a few columns, even of short jobs. */
    TELLING_PAIRS = 60,
    TELLING_WINDOW_NS = 64 * 1000,
    RARE_RATIO = 4,
    FEWEST_NEIGHBOURS = 10,
};

struct stall {
    uint64_t time, address;
    uint32_t thread;
};

/* Where two threads were at nearly the same time. */
struct address_pair {
    uint64_t first, second;
};

typedef VEC(struct stall) stall_list;
typedef VEC(struct address_pair) pair_list;

static int compare_times(const void *left, const void *right)
{
    return COMPARE(((const struct stall *)left)->time, ((const struct stall *)right)->time);
}

static stall_list list_stalls(const struct timeline *timeline, const struct visit *visits,
                              size_t count, uint64_t code)
{
    stall_list stalls = {0};
    for (const struct visit *visit = visits; visit < visits + count; visit++) {
        const struct tick *tick = &timeline->ticks.items[visit->tick];
        for (size_t i = 0; i < tick->touch_count && visit->stalled_code == code; i++) {
            const struct touch *touch = &timeline->touches.items[tick->first_touch + i];
            if (touch->is_stall)
                vec_push(&stalls, (struct stall){tick->time, touch->address, tick->thread});
        }
    }
    vec_sort(&stalls, compare_times);
    return stalls;
}

static void list_pairs(const stall_list *stalls, uint64_t window_ns, pair_list *pairs)
{
    pairs->count = 0;
    for (size_t i = 1; i < stalls->count && pairs->count < MOST_PAIRS; i++) {
        const struct stall *earlier = &stalls->items[i - 1], *later = earlier + 1;
        if (earlier->thread != later->thread && later->time - earlier->time <= window_ns)
            vec_push(pairs, (struct address_pair){earlier->address, later->address});
    }
}

/* With a shift, each address is matched with one of another time, which shows what chance gives. */
static size_t count_in_one_column(const pair_list *pairs, uint64_t row, size_t shift)
{
    size_t same = 0;
    for (size_t i = 0; i < pairs->count; i++)
        same +=
            pairs->items[i].first % row == pairs->items[(i + shift) % pairs->count].second % row;
    return same;
}

/* How many pairs should have been in one column, if far fewer were; else 0. */
static size_t missing_pairs(const pair_list *pairs, uint64_t row)
{
    size_t by_chance = 0;
    for (size_t i = 1; i <= SHUFFLES; i++)
        by_chance += count_in_one_column(pairs, row, pairs->count * i / (SHUFFLES + 1));
    by_chance /= SHUFFLES;
    return count_in_one_column(pairs, row, 0) * RARE_RATIO <= by_chance ? by_chance : 0;
}

/* Whether one thread's column is in use on the line where the other is. */
static bool share_lines(const stall_list *stalls, const pair_list *pairs, uint64_t row,
                        uint32_t line_size)
{
    struct id_map used = {0};
    vec_each(stall, stalls)
        *id_map_at(&used, stall->address) = true;
    size_t neighbours = 0;
    vec_each(pair, pairs) {
        uint64_t line = pair->second & ~(uint64_t)(line_size - 1);
        uint64_t offset = (pair->first % row + row - line % row) % row;
        neighbours += offset < line_size && pair->first % row != pair->second % row &&
                      id_map_get(&used, line + offset) != NO_ID;
    }
    id_map_free(&used);
    return neighbours >= FEWEST_NEIGHBOURS;
}

static enum columns judge_rows(const stall_list *stalls, const pair_list *pairs, uint32_t line_size)
{
    for (uint64_t row = ROW_STEP; row <= LONGEST_ROW; row += ROW_STEP) {
        size_t missing = missing_pairs(pairs, row);
        if (missing < FEWEST_MISSING_TO_ACQUIT)
            continue;
        if (!share_lines(stalls, pairs, row, line_size))
            return COLUMNS_APART;
        if (missing >= FEWEST_MISSING_TO_ACCUSE)
            return COLUMNS_SHARE_LINES;
    }
    return NO_COLUMNS;
}

enum columns columns_of(const struct timeline *timeline, const struct visit *visits, size_t count,
                        uint64_t code, uint32_t line_size)
{
    stall_list stalls = list_stalls(timeline, visits, count, code);
    pair_list pairs = {0};
    enum columns result = NO_COLUMNS;
    for (uint64_t window = NARROWEST_WINDOW_NS; window <= WIDEST_WINDOW_NS && result == NO_COLUMNS;
         window *= 2) {
        list_pairs(&stalls, window, &pairs);
        result = judge_rows(&stalls, &pairs, line_size);
    }
    list_pairs(&stalls, TELLING_WINDOW_NS, &pairs);
    if (result == NO_COLUMNS && pairs.count < TELLING_PAIRS)
        result = COLUMNS_UNKNOWN;
    vec_free(&stalls);
    vec_free(&pairs);
    return result;
}
