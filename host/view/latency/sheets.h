/* The lines that the text and the browser share. */
#ifndef BAREPERF_VIEW_LATENCY_SHEETS_H
#define BAREPERF_VIEW_LATENCY_SHEETS_H

#include "profile/timing/timing.h"
#include "view/sheet.h"

struct latency_sheet {
    const struct timing *timing;
    size_t width;
    sheet lines;
    struct names words;
};

/* The tables in the order in which they are shown. */
extern const enum episode_kind latency_table_order[TABLE_COUNT];

/* tables.c. Returns the index of the first row's line; the others follow it. */
size_t latency_add_table(struct latency_sheet *page, enum episode_kind kind, size_t most_rows);
/* What is left out and why, and what the recording cannot tell. */
void latency_add_caveats(struct latency_sheet *page);
/* One line for each bin. */
void latency_add_histogram(struct latency_sheet *page, const struct distribution *set);

/* cases.c. */
void latency_add_inversions(struct latency_sheet *page);
/* In brief, it leaves out small parts, rare stacks and outer callers. */
void latency_add_case(struct latency_sheet *page, const struct timing_row *row, size_t index,
                      bool is_brief);

void latency_sheet_free(struct latency_sheet *page);

#endif
