#include "export/export.h"
#include "view/flame_svg.h"
#include "view/summary.h"

struct error *export_svg(const struct export_job *job, struct out *out)
{
    const struct profile_event *event = &job->profile->events.items[job->event];
    struct out subtitle = {0};
    summary_write_event(&subtitle, &event->about, event->total);
    out_text(&subtitle, ". Recording: ");
    summary_write_quality(&subtitle, job->profile);

    struct flame flame = {0};
    uint32_t *nodes = flame_add(&flame, job->profile, NULL);
    struct total *totals = flame_totals(&flame, job->profile, nodes, job->event);
    struct flame_picture picture = {
        .title = job->title,
        .subtitles = {out_string(&subtitle)},
        .event = &event->about,
        .flame = &flame,
        .graphs = &(struct flame_graph){.totals = totals},
        .graph_count = 1,
        .weighs_samples = job->weighs_samples,
    };
    svg_write_flame(&picture, out);
    free(totals);
    free(nodes);
    flame_free(&flame);
    out_abandon(&subtitle);
    return NULL;
}
