/* A flame graph as a picture with no script. */
#ifndef BAREPERF_VIEW_FLAME_SVG_H
#define BAREPERF_VIEW_FLAME_SVG_H

#include "profile/change.h"
#include "profile/flame.h"

struct flame_picture {
    const char *title, *subtitle;
    const struct flame *flame;
    const struct total *totals; /* of each node, for its width */
    bool weighs_samples;
    const struct change *changes; /* of each node, for its colour; or NULL */
};

void svg_write_flame(const struct flame_picture *picture, struct out *out);

#endif
