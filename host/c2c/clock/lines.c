#include "c2c/clock/lines.h"

#include "c2c/clock/columns.h"
#include "c2c/clock/handovers.h"

/* Shares of the samples of the threads concerned. */
static const double PROMINENT_SHARE = 0.04, LEAST_SPREAD_SHARE = 0.02, LEAST_SHARE = 0.005;

enum {
    FEWEST_STALLS = 5,
    FEWEST_SPREAD_LINES = 16,
    FEWEST_HANDOVERS = 10,
    FEWEST_EXPECTED_OVERLAPS = 5,
};

/* The visits of one line, in order of time. */
struct visited_line {
    const struct visit *visits;
    size_t count;
    uint64_t stalls;
    bool is_settled, is_undecided;
};

/* An instruction, and the lines that it waited for. */
struct stalled_code {
    uint64_t address;
    uint64_t stalls;
    id_list lines;
};

/* Successive visits of the same line. */
struct succession {
    uint64_t returns, returns_overlapping; /* by the same thread */
    uint64_t handovers, handovers_overlapping, handovers_atomic;
};

struct finding {
    struct c2c_line line;
    const struct visited_line *shown;
    struct close_look close_look; /* of a single line */
};

struct search {
    struct c2c_report *report;
    const struct timeline *timeline;
    struct simultaneity_test test;
    struct handovers handovers;
    VEC(struct visit) visits;
    VEC(struct visited_line) lines;
    VEC(struct finding) findings;
};

static const struct tick *tick_of(const struct search *search, const struct visit *visit)
{
    return &search->timeline->ticks.items[visit->tick];
}

static uint64_t bytes_of(const struct touch *touch, uint32_t line_size)
{
    uint64_t offset = touch->address & (line_size - 1);
    uint64_t first = offset * 64 / line_size;
    uint64_t last = (MIN(offset + MAX(touch->size, 1), line_size) - 1) * 64 / line_size;
    return (UINT64_MAX << first) & (UINT64_MAX >> (63 - last));
}

static int compare_visits(const void *left, const void *right)
{
    const struct visit *a = left, *b = right;
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->tick, b->tick);
}

static void add_visits(struct search *search, uint32_t index)
{
    const struct tick *tick = &search->timeline->ticks.items[index];
    size_t first = search->visits.count;
    for (size_t i = 0; i < tick->touch_count; i++) {
        const struct touch *touch = &search->timeline->touches.items[tick->first_touch + i];
        size_t at = first;
        while (at < search->visits.count && search->visits.items[at].line != touch->line)
            at++;
        if (at == search->visits.count)
            vec_push(&search->visits, (struct visit){.line = touch->line, .tick = index});
        struct visit *visit = &search->visits.items[at];
        visit->bytes |= bytes_of(touch, search->report->line_size);
        visit->kind |= touch->kind;
        if (touch->is_stall)
            visit->stalled_code = touch->code_address;
    }
}

static void list_lines(struct search *search)
{
    for (uint32_t i = 0; i < search->timeline->ticks.count; i++)
        add_visits(search, i);
    vec_sort(&search->visits, compare_visits);
    vec_each(visit, &search->visits) {
        if (!search->lines.count || vec_last(&search->lines)->visits->line != visit->line)
            vec_push(&search->lines, (struct visited_line){.visits = visit});
        vec_last(&search->lines)->count++;
        vec_last(&search->lines)->stalls += visit->stalled_code != 0;
    }
}

/* Measured against the threads that waited, so that many other threads do not hide a line. */
static bool is_costly(const struct search *search, const struct visit *visits, size_t count,
                      double least_share)
{
    struct id_map threads = {0};
    uint64_t stalls = 0, ticks = 0;
    for (const struct visit *visit = visits; visit < visits + count; visit++) {
        if (!visit->stalled_code)
            continue;
        uint32_t thread = tick_of(search, visit)->thread;
        uint32_t *seen = id_map_at(&threads, thread);
        ticks += *seen == NO_ID ? search->timeline->clock_ticks_by_thread.items[thread] : 0;
        *seen = thread;
        stalls++;
    }
    id_map_free(&threads);
    return (double)stalls >= least_share * (double)ticks;
}

static void try_single_lines(struct search *search, double least_share)
{
    vec_each(line, &search->lines) {
        if (line->is_settled || line->stalls < FEWEST_STALLS ||
            !is_costly(search, line->visits, line->count, least_share))
            continue;
        struct c2c_line found = {.cost = line->stalls, .line_count = 1};
        enum simultaneity result =
            simultaneity_of(&search->test, line->visits, line->count, &found.coincidence);
        line->is_settled = result > UNDECIDED;
        line->is_undecided = result == UNDECIDED;
        search->report->coverage.taken_in_turns += result == TAKEN_IN_TURNS;
        if (!line->is_settled)
            continue;
        struct close_look look =
            handovers_add(&search->handovers, line->visits, line->count, &found.coincidence);
        if (result == SIMULTANEOUS)
            vec_push(&search->findings, (struct finding){found, line, look});
    }
}

static void drop_handovers(struct search *search)
{
    size_t count = search->findings.count;
    vec_keep(finding, &search->findings,
             !handovers_explain(&search->handovers, finding->close_look));
    search->report->coverage.taken_in_turns += count - search->findings.count;
    handovers_free(&search->handovers);
}

static void count_successions(const struct search *search, const struct visited_line *line,
                              struct succession *counts)
{
    for (const struct visit *later = line->visits + 1; later < line->visits + line->count;
         later++) {
        const struct visit *earlier = later - 1;
        const struct tick *first = tick_of(search, earlier), *second = tick_of(search, later);
        bool overlaps = earlier->bytes & later->bytes;
        if (first->kind != TICK_CLOCK || second->kind != TICK_CLOCK)
            continue;
        if (first->thread == second->thread) {
            counts->returns++;
            counts->returns_overlapping += overlaps;
        } else if (first->cpu != second->cpu && (earlier->kind | later->kind) & ACCESS_WRITE) {
            counts->handovers++;
            counts->handovers_overlapping += overlaps;
            counts->handovers_atomic += (earlier->kind & later->kind & ACCESS_ATOMIC) != 0;
        }
    }
}

static bool changes_hands(const struct succession *counts)
{
    return counts->handovers >= FEWEST_HANDOVERS && counts->handovers * 3 >= counts->returns;
}

/*
 * A thread that returns to a line shows how often two visits overlap by chance. If different
 * threads hardly ever do, each has bytes of its own. If they do, that may be a buffer being passed
 * on, so only atomic operations count as contention.
 */
static bool judge_spread(const struct succession *counts, enum verdict *verdict)
{
    if (counts->returns_overlapping < FEWEST_EXPECTED_OVERLAPS)
        return false;
    double expected =
        (double)counts->handovers * (double)counts->returns_overlapping / (double)counts->returns;
    double ratio = (double)counts->handovers_overlapping / expected;
    *verdict = ratio <= 0.2 ? VERDICT_FALSE_SHARING : VERDICT_TRUE_SHARING;
    return expected >= FEWEST_EXPECTED_OVERLAPS &&
           (ratio <= 0.2 || (ratio >= 0.5 && counts->handovers_atomic * 2 > counts->handovers));
}

/* Where work moves between threads, bytes are a thread's own only for as long as a job lasts. */
static bool judge_spread_with_jobs(const struct search *search, const struct stalled_code *code,
                                   const struct visit *visits, size_t count,
                                   const struct succession *counts, enum verdict *verdict)
{
    bool is_contended = judge_spread(counts, verdict);
    if (is_contended && *verdict == VERDICT_FALSE_SHARING)
        return true;
    enum columns columns =
        columns_of(search->timeline, visits, count, code->address, search->report->line_size);
    /* Cells with a line each may well be jobs' own, which have been padded already. */
    bool is_padded = counts->handovers_overlapping == counts->handovers;
    if (columns == COLUMNS_UNKNOWN && is_contended && is_padded) {
        search->report->coverage.undecided++;
        return false;
    }
    if (columns == NO_COLUMNS || columns == COLUMNS_UNKNOWN)
        return is_contended;
    *verdict = VERDICT_FALSE_SHARING;
    return columns == COLUMNS_SHARE_LINES;
}

static void try_spread(struct search *search, const struct stalled_code *code)
{
    VEC(struct visit) visits = {0};
    struct succession counts = {0};
    struct finding finding = {0};
    uint64_t most_handovers = 0;
    vec_each(index, &code->lines) {
        const struct visited_line *line = &search->lines.items[*index];
        if (line->is_settled)
            continue;
        uint64_t before = counts.handovers;
        count_successions(search, line, &counts);
        if (counts.handovers - before > most_handovers) {
            most_handovers = counts.handovers - before;
            finding.shown = line;
        }
        vec_append(&visits, line->visits, line->count);
        finding.line.cost += line->stalls;
        finding.line.line_count++;
    }
    if (finding.line.line_count >= FEWEST_SPREAD_LINES && changes_hands(&counts) &&
        is_costly(search, visits.items, visits.count, LEAST_SPREAD_SHARE) &&
        judge_spread_with_jobs(search, code, visits.items, visits.count, &counts,
                               &finding.line.verdict) &&
        simultaneity_of(&search->test, visits.items, visits.count, &finding.line.coincidence) ==
            SIMULTANEOUS) {
        vec_push(&search->findings, finding);
        vec_each(index, &code->lines)
            search->lines.items[*index].is_settled = true;
    }
    vec_free(&visits);
}

static int compare_code(const void *left, const void *right)
{
    const struct stalled_code *a = left, *b = right;
    return a->stalls != b->stalls ? COMPARE(b->stalls, a->stalls) : COMPARE(a->address, b->address);
}

/* Contention over a whole array makes no line busy, but it does make an instruction busy. */
static void try_spreads(struct search *search)
{
    TABLE(struct stalled_code) codes = {0};
    for (uint32_t index = 0; index < search->lines.count; index++) {
        const struct visited_line *line = &search->lines.items[index];
        for (size_t i = 0; i < line->count; i++) {
            struct stalled_code blank = {.address = line->visits[i].stalled_code};
            if (!blank.address)
                continue;
            uint32_t id = table_intern(&codes, &blank, sizeof blank.address);
            struct stalled_code *code = &codes.items[id];
            code->stalls++;
            if (!code->lines.count || *vec_last(&code->lines) != index)
                vec_push(&code->lines, index);
        }
    }
    vec_sort(&codes, compare_code);
    vec_each(code, &codes) {
        if (code->lines.count >= FEWEST_SPREAD_LINES)
            try_spread(search, code);
        vec_free(&code->lines);
    }
    table_free(&codes);
}

static void list_samples(const struct search *search, const struct finding *finding,
                         line_sample_list *samples)
{
    for (size_t i = 0; i < finding->shown->count; i++) {
        const struct visit *visit = &finding->shown->visits[i];
        const struct tick *tick = tick_of(search, visit);
        if (tick->kind == TICK_WATCHPOINT && !finding->line.coincidence.needed_watchpoint)
            continue;
        const struct touch *touches = &search->timeline->touches.items[tick->first_touch];
        bool has_chain = search->report->options.with_chains && tick->kind == TICK_CLOCK;
        for (const struct touch *touch = touches; touch < touches + tick->touch_count; touch++) {
            if (touch->line != visit->line)
                continue;
            bool takes_chain = has_chain && (touch->is_stall || !visit->stalled_code);
            has_chain &= !takes_chain;
            vec_push(samples, (struct line_sample){.time = tick->time,
                                                   .code_address = touch->code_address,
                                                   .data_address = touch->address,
                                                   .identity = tick->identity,
                                                   .base_distance = touch->base_distance,
                                                   .pid = tick->pid,
                                                   .tid = tick->tid,
                                                   .cpu = tick->cpu,
                                                   .size = touch->size,
                                                   .kind = touch->kind,
                                                   .mode = MODE_USER,
                                                   .cost = touch->is_stall,
                                                   .takes_chain = takes_chain});
        }
    }
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return a->line.cost != b->line.cost ? COMPARE(b->line.cost, a->line.cost)
                                        : COMPARE(a->shown, b->shown);
}

void clock_find_lines(struct c2c_report *report, const struct timeline *timeline,
                      samples_by_line *samples)
{
    struct search search = {
        .report = report, .timeline = timeline, .test = simultaneity_test_new(timeline)};
    list_lines(&search);
    try_single_lines(&search, PROMINENT_SHARE);
    try_spreads(&search);
    try_single_lines(&search, report->options.shows_all ? 0 : LEAST_SHARE);
    drop_handovers(&search);
    vec_each(line, &search.lines)
        report->coverage.undecided += line->is_undecided && !line->is_settled;

    vec_sort(&search.findings, compare_findings);
    vec_each(finding, &search.findings) {
        line_sample_list *list = vec_add(samples);
        list_samples(&search, finding, list);
        if (list->count)
            finding->line.address =
                list->items[0].data_address & ~(uint64_t)(report->line_size - 1);
        vec_push(&report->lines, finding->line);
    }
    simultaneity_test_free(&search.test);
    vec_free(&search.visits);
    vec_free(&search.lines);
    vec_free(&search.findings);
}
