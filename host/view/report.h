/* What `report` shows, as text or as JSON. */
#ifndef BAREPERF_VIEW_REPORT_H
#define BAREPERF_VIEW_REPORT_H

#include "profile/call_tree.h"

/* A column is an enum sort_key, or one of these. */
enum {
    FIELD_SELF = KEY_COUNT,
    FIELD_CHILDREN,
    FIELD_SAMPLES,
    FIELD_PERIOD,
    FIELD_COUNT,
};

struct report_fields {
    unsigned items[FIELD_COUNT];
    size_t count;
};

static inline void report_fields_add(struct report_fields *fields, unsigned field)
{
    for (size_t i = 0; i < fields->count; i++) {
        if (fields->items[i] == field)
            return;
    }
    fields->items[fields->count++] = field;
}

/* What stands before a folded chain. */
enum chain_value {
    CHAIN_PERCENT,
    CHAIN_COUNT,
    CHAIN_PERIOD,
};

struct report_style {
    struct sort_keys keys;
    uint32_t event; /* NO_ID for all */
    bool shows_children, shows_trees;
    enum tree_kind tree_kind;
    double least_branch_percent, least_row_percent;
    uint64_t most_rows; /* 0 for all */
    size_t width;       /* SIZE_MAX for no limit */
    bool has_colour;

    /* Only for text. */
    struct report_fields fields; /* empty for the usual ones; the keys follow in any case */
    const char *separator;       /* or NULL */
    bool is_quiet, shows_header, shows_only_header;
    bool is_folded; /* chains take the place of trees */
    enum chain_value chain_value;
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
