/* Shows a report of cache-line contention. */
#ifndef BAREPERF_VIEW_C2C_VIEW_H
#define BAREPERF_VIEW_C2C_VIEW_H

#include "base/json.h"
#include "c2c/report.h"

enum node_detail {
    NODES_NAMED,
    NODES_WITH_SHARES, /* -N */
    NODES_WITH_CPUS,   /* -NN */
    NODE_DETAIL_COUNT,
};

struct c2c_style {
    enum node_detail node_detail;
    bool shows_tables;
    bool shows_full_names;
    bool has_colour;
    size_t width; /* for running text; tables take what they need */
};

/* The short answer, and then the tables if they are wanted. Without lines, only the totals. */
void c2c_write_text(struct out *out, const struct c2c_report *report,
                    const struct c2c_style *style);
/* One object, as the member `key` unless that is NULL. */
void c2c_write_json(struct json *json, const char *key, const struct c2c_report *report);
/* Returns false at once if there is no line to browse, or no terminal. */
bool c2c_browse(const struct c2c_report *report, const struct c2c_style *style);

#endif
