/* What `report` shows, as text or as JSON. */
#ifndef BAREPERF_VIEW_REPORT_H
#define BAREPERF_VIEW_REPORT_H

#include "profile/call_tree.h"

struct report_style {
    struct sort_keys keys;
    uint32_t event; /* NO_ID for all */
    bool shows_children, shows_trees;
    enum tree_kind tree_kind;
    double least_branch_percent, least_row_percent;
    uint64_t most_rows; /* 0 for all */
    size_t width;       /* SIZE_MAX for no limit */
    bool has_colour;
};

static inline bool report_shows_event(const struct profile *profile,
                                      const struct report_style *style, uint32_t event)
{
    return style->event == NO_ID ? profile_event_is_shown(&profile->events.items[event])
                                 : event == style->event;
}

/* Whether the row at `rank` in the shown order is within the style's limits. */
static inline bool report_shows_row(const struct row_table *table, const struct report_style *style,
                                    const struct row *row, size_t rank)
{
    struct total shown = style->shows_children ? row->children : row->self;
    return shown.samples && (!style->most_rows || rank < style->most_rows) &&
           percent_of(shown.period, table->total.period) >= style->least_row_percent;
}

/* The period under which a tree leaves a branch out. */
static inline uint64_t report_least_period(const struct row_table *table,
                                           const struct report_style *style)
{
    return (uint64_t)((double)table->total.period * MIN(style->least_branch_percent, 100) /
                      100.001);
}

void report_write_text(struct out *out, const struct profile *profile,
                       const struct report_style *style);
void report_write_json(struct out *out, const struct profile *profile,
                       const struct report_style *style);

#endif
