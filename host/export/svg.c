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
    svg_write_flame(&(struct flame_picture){job->title, out_string(&subtitle), &flame, totals,
                                            job->weighs_samples, NULL},
                    out);
    free(totals);
    free(nodes);
    flame_free(&flame);
    out_abandon(&subtitle);
    return NULL;
}
