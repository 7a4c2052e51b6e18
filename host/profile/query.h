/* One event's samples as sorted rows. Every view shows this, so no two can disagree. */
#ifndef BAREPERF_PROFILE_QUERY_H
#define BAREPERF_PROFILE_QUERY_H

#include "profile/profile.h"

enum sort_key {
    KEY_COMM,
    KEY_PID,
    KEY_TID,
    KEY_CPU,
    KEY_SECTION,
    KEY_DSO,
    KEY_SYMBOL,
    KEY_SRCLINE,
    KEY_COUNT,
};

/* As --sort and JSON spell them. */
extern const char *const sort_key_names[KEY_COUNT];
extern const char *const sort_key_headings[KEY_COUNT];

struct sort_keys {
    enum sort_key items[KEY_COUNT];
    size_t count;
};

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key);

struct query {
    uint32_t event;
    struct sort_keys keys;
    struct filter filter;      /* on top of the profile's own; its time is not used */
    const char *const *labels; /* or NULL: for each frame, what alone identifies its function */
    bool omits_idle;
};

/*
 * As in perf, a sample is the real function's own even when it fell in inlined code, unless the
 * keys include the source line. `children` counts each sample once, however often the row recurs in
 * it.
 */
struct row {
    const struct context *context; /* one of those in the row: only the keys' members hold */
    const struct frame *frame;     /* likewise */
    struct total self, children;
    bool is_inlined;     /* wherever it occurs */
    bool recurs;         /* within one stack */
    uint32_t first_node; /* the start of its list in table.nodes */
};

/* A profile's stack within one group of contexts. */
struct node {
    uint32_t parent, first_child, next_sibling; /* NO_ID for none */
    uint32_t frame;
    uint32_t row, next_in_row;
    uint32_t place, end; /* in depth-first order, what it calls lies between these */
    struct total ended;  /* samples whose stack this is */
    struct total self;   /* those that count as its row's own */
    struct total total;
};

struct row_table {
    const struct profile *profile;
    struct query query;
    struct total total;
    VEC(struct row) rows; /* by falling self period, then children, then by the keys' values */
    VEC(struct node) nodes;
};

void query_run(struct row_table *table, const struct profile *profile, const struct query *query);
void row_table_free(struct row_table *table);

/* What row_text() gives for a number that is NO_ID. */
#define NO_ID_TEXT "-"

/* The value of one key: a number, which may be NO_ID, for pid, tid, cpu and section; else text. */
bool sort_key_is_number(enum sort_key key);
uint32_t row_number(const struct row *row, enum sort_key key);
/* Not yet inert. It may be written into `scratch`, a memory output. */
const char *row_text(const struct row_table *table, const struct row *row, enum sort_key key,
                     struct out *scratch);

/* What row_text() gives for KEY_SYMBOL. */
const char *frame_label(const struct row_table *table, const struct frame *frame);

/* Orders two rows by the values of their keys. */
int row_compare_keys(const struct row_table *table, const struct row *a, const struct row *b);

/* Row indexes by falling `children`, to free(). */
uint32_t *row_table_by_children(const struct row_table *table);

#endif
