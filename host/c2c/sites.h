/* Collects the distinct instructions of a report's lines, and then names them. */
#ifndef BAREPERF_C2C_SITES_H
#define BAREPERF_C2C_SITES_H

#include "c2c/line_sample.h"

struct site_key {
    uint64_t offset, object;
};

struct site_table {
    struct c2c_report *report;
    TABLE(struct site_key) keys; /* in step with the report's sites */
    size_t named_count;
};

/* The index in the report's sites. Until it is named, a site has no function or file. */
uint32_t site_table_add(struct site_table *table, const struct line_sample *sample);
/* Names the sites that are new. */
void site_table_name(struct site_table *table);
/* Names the rest, warns of objects that lack names, and frees the table. */
void site_table_finish(struct site_table *table);

#endif
