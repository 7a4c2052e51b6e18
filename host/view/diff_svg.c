#include "profile/diff_flame.h"
#include "view/diff.h"
#include "view/flame_svg.h"
#include "view/summary.h"

struct subject {
    struct diff_flame tree;
    const char *cost; /* "own" or "inclusive" */
};

static void describe(const void *context, uint32_t node, struct out *tooltip)
{
    const struct subject *subject = context;
    const struct diff_flame *tree = &subject->tree;
    const struct diff_row *row = tree->rows[tree->flame.nodes.items[node].function];
    if (!row) {
        out_format(tooltip, "\nNo %s cost", subject->cost);
        return;
    }
    out_format(tooltip, "\nIts %s cost: %+.2f%% here, %+.2f%% in all (%s)", subject->cost,
               tree->changes[node].delta, row->change.delta, diff_verdict(&row->change));
}

static char *caption_of(const char *label, const struct diff_side *side, struct total total)
{
    struct out summary = {0};
    summary_write_event(&summary, diff_side_event(side), total);
    char *caption = mem_format("%s: %s, %s", label, side->name, out_string(&summary));
    out_abandon(&summary);
    return caption;
}

void diff_write_svg(const struct diff *diff, struct out *out)
{
    struct subject subject = {.cost = diff->options.is_inclusive ? "inclusive" : "own"};
    struct diff_flame *tree = &subject.tree;
    diff_flame_build(tree, diff);
    double *tints = mem_array(double, tree->flame.nodes.count);
    for (uint32_t node = 0; node < tree->flame.nodes.count; node++)
        tints[node] = diff_flame_real_delta(tree, node);

    bool is_new = diff_starts_from_nothing(diff);
    char *change =
        is_new ? mem_string("all is new") : mem_format("%+.1f%% in all", diff->whole.delta);
    char *title = mem_format("From %s to %s: %s%s", diff->before.name, diff->after.name, change,
                             change_is_real(&diff->whole) ? "" : ", within noise");
    char *legend = mem_format("Colours show each function's %s cost, as a share of %s. Red grew, "
                              "blue shrank, and grey has no part in a change beyond noise.",
                              subject.cost,
                              !diff->options.is_absolute ? "its recording"
                              : is_new                   ? "the later total"
                                                         : "the earlier total");
    char *after = caption_of("After", &diff->after, diff->whole.after);
    char *before = caption_of("Before", &diff->before, diff->whole.before);
    const struct flame_graph graphs[] = {{after, tree->after}, {before, tree->before}};
    struct flame_picture picture = {
        .title = title,
        .subtitles = {legend, "What is new is only in the first graph, and what is gone only in "
                              "the second."},
        .event = diff_side_event(&diff->after),
        .flame = &tree->flame,
        .graphs = graphs,
        .graph_count = COUNT_OF(graphs),
        .has_one_scale = diff->options.is_absolute,
        .tints = tints,
        .describe = describe,
        .context = &subject,
    };
    svg_write_flame(&picture, out);
    free(change);
    free(title);
    free(legend);
    free(after);
    free(before);
    free(tints);
    diff_flame_free(tree);
}
