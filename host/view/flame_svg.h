/* A flame graph as a picture with no script. */
#ifndef BAREPERF_VIEW_FLAME_SVG_H
#define BAREPERF_VIEW_FLAME_SVG_H

#include "profile/flame.h"

struct flame_graph {
    const char *caption;        /* or NULL */
    const struct total *totals; /* of each node, for its width */
};

/* One or more graphs of the same tree, one under another. */
struct flame_picture {
    const char *title;
    const char *subtitles[2]; /* the second may be NULL */
    const struct event *event;
    const struct flame *flame;
    const struct flame_graph *graphs;
    size_t graph_count;
    bool weighs_samples;
    bool has_one_scale; /* rather than each graph filling the width */

    /* For a diff; or NULL. A node's tint is its rise or fall, and 0 for none. */
    const double *tints;
    void (*describe)(const void *context, uint32_t node, struct out *tooltip);
    const void *context;
};

void svg_write_flame(const struct flame_picture *picture, struct out *out);

#endif
