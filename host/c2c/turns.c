/*
 * Takes pairs of samples that two threads gave within a short window of time. If the threads choose
 * their fields independently, the totals predict how many pairs are at the same field. If a field
 * is in one thread's hands at a time, hardly any are. A narrow window sees short turns, and a wide
 * one has more pairs, so each is tried.
 */
#include "c2c/turns.h"

enum {
    /* Bytes that change hands more often than this keep the line moving, however it is padded. */
    NARROWEST_WINDOW_NS = 4000,
    WINDOW_COUNT = 16, /* each twice as wide as the last */
    SHORT_WINDOW_COUNT = 6,
    MOST_PARTNERS = 8,
    FEWEST_SHARED_PAIRS = 5,
    AMPLE_PAIRS = 30,
    RARE_RATIO = 4,
};

/* The square of the standard deviations by which the pairs must fall short. */
static const double LEAST_SURPRISE = 9;

/* What one thread does to one field at one moment. */
struct moment_at_field {
    uint64_t time;
    uint32_t field, thread; /* both count from 0 */
};

struct field_pairs {
    double expected;
    uint64_t observed;
};

struct history_of_line {
    size_t field_count;
    VEC(struct moment_at_field) moments;
    uint32_t *by_thread_and_field, *by_thread, *by_field; /* counts of the moments */
};

/* The pairs within one window. */
struct pairs {
    struct field_pairs *same; /* for each field */
    uint32_t *meetings;       /* for each two fields */
    uint64_t count;
    uint64_t paired, handovers; /* moments with an earlier partner; with the one just before */
};

static uint32_t field_at(const struct c2c_line *line, uint32_t offset)
{
    uint32_t index = 0;
    while (index + 1 < line->fields.count && line->fields.items[index + 1].offset <= offset)
        index++;
    return index;
}

/* A clock sample may show a field being loaded and then stored. */
static bool is_repeat(const struct history_of_line *history, const struct moment_at_field *moment)
{
    size_t count = history->moments.count;
    for (size_t back = 1; back <= MIN(count, MOST_PARTNERS); back++) {
        const struct moment_at_field *earlier = &history->moments.items[count - back];
        if (earlier->time == moment->time && earlier->thread == moment->thread &&
            earlier->field == moment->field)
            return true;
    }
    return false;
}

static void read_history(struct history_of_line *history, const struct c2c_line *line)
{
    struct id_map threads = {0};
    vec_each(use, &line->uses) {
        uint32_t *thread = id_map_at(&threads, use->tid);
        if (*thread == NO_ID)
            *thread = (uint32_t)threads.count - 1;
        struct moment_at_field moment = {use->time, field_at(line, use->offset), *thread};
        if (!is_repeat(history, &moment))
            vec_push(&history->moments, moment);
    }
    history->by_field = mem_array(uint32_t, history->field_count);
    history->by_thread = mem_array(uint32_t, threads.count);
    history->by_thread_and_field = mem_array(uint32_t, threads.count * history->field_count);
    vec_each(moment, &history->moments) {
        history->by_field[moment->field]++;
        history->by_thread[moment->thread]++;
        history->by_thread_and_field[moment->thread * history->field_count + moment->field]++;
    }
    id_map_free(&threads);
}

/* That a sample of any other thread is at the same field. There must be another thread. */
static double chance_of_same(const struct history_of_line *history,
                             const struct moment_at_field *moment)
{
    size_t own = moment->thread * history->field_count + moment->field;
    return (double)(history->by_field[moment->field] - history->by_thread_and_field[own]) /
           (double)(history->moments.count - history->by_thread[moment->thread]);
}

static struct pairs count_pairs(const struct history_of_line *history, uint64_t window_ns)
{
    size_t fields = history->field_count;
    struct pairs pairs = {.same = mem_array(struct field_pairs, fields),
                          .meetings = mem_array(uint32_t, fields * fields)};
    for (size_t at = 1; at < history->moments.count; at++) {
        const struct moment_at_field *later = &history->moments.items[at];
        uint64_t before = pairs.count;
        for (size_t back = 1; back <= MIN(at, MOST_PARTNERS); back++) {
            const struct moment_at_field *earlier = later - back;
            if (later->time - earlier->time > window_ns)
                break;
            if (earlier->thread == later->thread)
                continue;
            pairs.count++;
            pairs.handovers += back == 1;
            pairs.same[later->field].expected += chance_of_same(history, later);
            pairs.same[later->field].observed += earlier->field == later->field;
            pairs.meetings[earlier->field * fields + later->field]++;
            pairs.meetings[later->field * fields + earlier->field]++;
        }
        pairs.paired += pairs.count > before;
    }
    return pairs;
}

static void pairs_free(struct pairs *pairs)
{
    free(pairs->same);
    free(pairs->meetings);
}

static bool is_shared(const struct field_pairs *field)
{
    return field->observed >= FEWEST_SHARED_PAIRS && (double)field->observed >= field->expected / 2;
}

/*
 * How many pairs the fields that are not plainly shared should have made, if they made far fewer;
 * else 0. They are judged together, since each alone has few. A run of one thread's samples after
 * a run of another's makes many pairs, but is only one piece of evidence.
 */
static double missing_pairs(const struct pairs *pairs, size_t field_count)
{
    double expected = 0, observed = 0;
    for (const struct field_pairs *field = pairs->same; field < pairs->same + field_count;
         field++) {
        expected += is_shared(field) ? 0 : field->expected;
        observed += is_shared(field) ? 0 : (double)field->observed;
    }
    if (expected <= 0 || observed * RARE_RATIO > expected)
        return 0;
    double independent =
        MIN(expected * (double)pairs->handovers / (double)pairs->paired, (double)pairs->handovers);
    double shortfall = 1 - observed / expected;
    return independent * shortfall * shortfall >= LEAST_SURPRISE ? independent : 0;
}

/* The fields of one job are as seldom in two threads' hands as one field is. */
static bool are_of_one_job(const struct history_of_line *history, const struct pairs *pairs,
                           size_t field, size_t other)
{
    double all = (double)history->moments.count;
    double expected = 2 * (double)pairs->count * (history->by_field[field] / all) *
                      (history->by_field[other] / all);
    return pairs->meetings[field * history->field_count + other] * RARE_RATIO <= expected;
}

static void number_jobs(struct c2c_line *line, const struct history_of_line *history,
                        const struct pairs *pairs)
{
    struct line_field *fields = line->fields.items;
    uint32_t jobs = 0;
    for (size_t i = 0; i < history->field_count; i++) {
        if (is_shared(&pairs->same[i]))
            continue;
        /* A job's data lies together, so only the latest job can be this field's too. */
        bool is_new = jobs == 0;
        for (size_t earlier = 0; earlier < i && !is_new; earlier++)
            is_new = fields[earlier].job == jobs && !are_of_one_job(history, pairs, earlier, i);
        jobs += is_new;
        fields[i].job = jobs;
    }
    /* What meets nothing but shared fields may be theirs, as the data under a lock is. */
    for (size_t i = 0; i < history->field_count && jobs < 2; i++)
        fields[i].job = 0;
}

static void judge_history(struct c2c_line *line, const struct history_of_line *history)
{
    struct pairs best = {0};
    for (unsigned window = 0; window < WINDOW_COUNT; window++) {
        struct pairs pairs = count_pairs(history, (uint64_t)NARROWEST_WINDOW_NS << window);
        double missing = missing_pairs(&pairs, history->field_count);
        size_t shared = 0;
        for (size_t i = 0; i < history->field_count; i++) {
            shared += is_shared(&pairs.same[i]);
            line->fields.items[i].is_seen_shared |=
                window < SHORT_WINDOW_COUNT && is_shared(&pairs.same[i]);
        }
        if (missing > 0) {
            pairs_free(&best);
            best = pairs;
        } else {
            pairs_free(&pairs);
        }
        /* Once a wider window blurs the turns, all that follow do. */
        if (missing >= AMPLE_PAIRS || shared == history->field_count || (best.same && missing <= 0))
            break;
    }
    if (best.same)
        number_jobs(line, history, &best);
    pairs_free(&best);
}

void line_find_turns(struct c2c_line *line)
{
    if (line->fields.count < 2 || line->uses.count < FEWEST_SHARED_PAIRS)
        return;
    struct history_of_line history = {.field_count = line->fields.count};
    read_history(&history, line);
    judge_history(line, &history);
    vec_free(&history.moments);
    free(history.by_thread_and_field);
    free(history.by_thread);
    free(history.by_field);
}
