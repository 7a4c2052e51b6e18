#include "library/backlog.h"

#include "read/perf/format.h"
#include "record/clock.h"
#include "write/records.h"

/* This much description may wait, or as much as the ring holds if that is more. */
enum {
    DESCRIPTION_LIMIT = 1 << 20
};

struct loss_report {
    struct lost_record record;
    struct record_origin origin;
};

void backlog_reset(struct backlog *backlog, void *ring, size_t capacity)
{
    out_abandon(&backlog->preamble);
    out_abandon(&backlog->waiting);
    *backlog = (struct backlog){.ring = ring, .capacity = capacity};
}

static void copy_in(struct backlog *backlog, const void *bytes, size_t size)
{
    size_t end = (backlog->start + backlog->used) % backlog->capacity;
    size_t run = MIN(size, backlog->capacity - end);
    memcpy(backlog->ring + end, bytes, run);
    memcpy(backlog->ring, (const uint8_t *)bytes + run, size - run);
    backlog->used += size;
}

static void report_losses(struct backlog *backlog)
{
    struct loss_report report = {
        .record = {{PERF_RECORD_LOST, 0, sizeof report}, 0, backlog->unreported_losses}};
    if (!report.record.count || backlog->used + sizeof report > backlog->capacity)
        return;
    report.origin.time = record_clock_ns();
    copy_in(backlog, &report, sizeof report);
    backlog->unreported_losses = 0;
}

/* Leaves room to report both earlier losses and later ones. */
static bool store(struct backlog *backlog, const void *bytes, size_t size)
{
    size_t report_count = backlog->unreported_losses ? 2 : 1;
    if (backlog->used + size + report_count * sizeof(struct loss_report) > backlog->capacity)
        return false;
    copy_in(backlog, bytes, size);
    report_losses(backlog);
    return true;
}

/* Returns whether none is left waiting. */
static bool store_description(struct backlog *backlog)
{
    struct out *waiting = &backlog->waiting;
    if (!backlog->used && !backlog->preamble.size && waiting->size > backlog->capacity / 2) {
        out_bytes(&backlog->preamble, waiting->data, waiting->size);
        waiting->size = 0;
    }
    if (waiting->size && store(backlog, waiting->data, waiting->size))
        waiting->size = 0;
    return !waiting->size;
}

void backlog_begin_section(struct backlog *backlog, const void *header, size_t size)
{
    out_bytes(&backlog->waiting, header, size);
}

void backlog_add(struct backlog *backlog, const struct perf_event_header *record)
{
    backlog->has_open_round = true;
    if (record->type == PERF_RECORD_LOST)
        backlog->unreported_losses += ((const struct lost_record *)record)->count;
    else if (record->type == PERF_RECORD_SAMPLE)
        backlog->unreported_losses +=
            !store_description(backlog) || !store(backlog, record, record->size);
    else if (backlog->waiting.size + record->size <= MAX(backlog->capacity, DESCRIPTION_LIMIT))
        out_bytes(&backlog->waiting, record, record->size);
    else
        backlog->unreported_losses++;
}

void backlog_end_round(struct backlog *backlog)
{
    struct perf_event_header round = {.type = PERF_TOOL_FINISHED_ROUND, .size = sizeof round};
    if (store_description(backlog) && backlog->has_open_round)
        backlog->has_open_round = !store(backlog, &round, sizeof round);
}

void backlog_end_section(struct backlog *backlog)
{
    backlog_end_round(backlog);
    backlog->waiting.size = 0; /* no sample needs it */
    report_losses(backlog);
}

static size_t take_from_preamble(struct backlog *backlog, uint8_t *destination, size_t size)
{
    struct out *preamble = &backlog->preamble;
    size_t run = MIN(size, preamble->size - backlog->preamble_start);
    memcpy(destination, preamble->data + backlog->preamble_start, run);
    backlog->preamble_start += run;
    if (backlog->preamble_start == preamble->size)
        backlog->preamble_start = preamble->size = 0;
    return run;
}

static size_t take_from_ring(struct backlog *backlog, uint8_t *destination, size_t size)
{
    size_t run = MIN(size, MIN(backlog->used, backlog->capacity - backlog->start));
    memcpy(destination, backlog->ring + backlog->start, run);
    backlog->used -= run;
    /* An empty ring starts over, so that a prompt reader keeps few of its pages in memory. */
    backlog->start = backlog->used ? (backlog->start + run) % backlog->capacity : 0;
    if (!backlog->used)
        report_losses(backlog);
    return run;
}

size_t backlog_take(struct backlog *backlog, void *destination, size_t size)
{
    size_t taken = 0;
    while (taken < size && (backlog->preamble.size || backlog->used)) {
        uint8_t *to = (uint8_t *)destination + taken;
        taken += backlog->preamble.size ? take_from_preamble(backlog, to, size - taken)
                                        : take_from_ring(backlog, to, size - taken);
        if (!backlog->used)
            store_description(backlog);
    }
    return taken;
}
