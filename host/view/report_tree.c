#include "view/report_tree.h"

#include "base/text.h"

enum {
    MARGIN = 12,
    PERCENT_WIDTH = 7,
    NARROWEST_NAME = 16,
    /* Each function of a stack has a row, so whole trees would grow with the square of its depth.
     */
    DEEPEST_REPEAT = 64,
};

/*
 *      |-> 60.00% work      An only branch goes straight under its parent, so that long chains
 *      |          helper    stay narrow. It shows its share if that is smaller.
 *      |   45.00% leaf
 *      `-> 30.00% other
 */

struct tree_printer {
    struct out *out;
    const struct report_style *style;
    struct out prefix;
    VEC(size_t) prefix_size_at_depth;
};

static void write_name(struct tree_printer *printer, const struct tree_step *step, size_t used)
{
    const struct frame *frame = step->frame;
    struct out *out = printer->out;
    const char *mark = step->is_recursion ? " (recursion)" : frame->is_inlined ? " (inlined)" : "";
    size_t width = printer->style->width;
    size_t room = MAX(width - MIN(width, used + strlen(mark)), NARROWEST_NAME);
    if (width != SIZE_MAX && inert_width(step->label) > room)
        out_inert_column(out, step->label, room);
    else
        out_inert(out, step->label);
    if (frame->file) {
        out_char(out, ' ');
        out_inert(out, text_base_name(frame->file));
        out_format(out, ":%u", frame->line);
    }
    out_text(out, mark);
    out_char(out, '\n');
}

static void write_step(struct tree_printer *printer, const struct tree_step *step, uint64_t whole)
{
    struct out *out = printer->out;
    struct out *prefix = &printer->prefix;
    prefix->size = printer->prefix_size_at_depth.items[step->depth - 1];
    out_bytes(out, prefix->data, prefix->size);
    if (step->is_only && step->depth > 1) {
        if (step->is_all_of_parent)
            out_repeat(out, ' ', PERCENT_WIDTH - 1);
        else
            out_percent(out, percent_of(step->total.period, whole), PERCENT_WIDTH - 1);
        out_char(out, ' ');
    } else {
        out_text(out, step->is_last ? "`" : "|");
        out_text(out, printer->style->tree_kind == TREE_CALLEES ? "->" : "<-");
        out_percent(out, percent_of(step->total.period, whole), PERCENT_WIDTH);
        out_char(out, ' ');
        out_text(prefix, step->is_last ? "    " : "|   ");
    }
    write_name(printer, step, prefix->size + PERCENT_WIDTH);
    printer->prefix_size_at_depth.count = step->depth;
    vec_push(&printer->prefix_size_at_depth, prefix->size);
}

void report_write_tree(struct out *out, const struct row_table *table, const struct row *row,
                       const struct report_style *style, bool *is_node_shown)
{
    uint64_t least_period = report_least_period(table, style);
    if (row->children.period < least_period)
        return;
    struct tree_printer printer = {.out = out, .style = style};
    out_repeat(&printer.prefix, ' ', MARGIN);
    vec_push(&printer.prefix_size_at_depth, MARGIN);
    struct tree_walk walk;
    tree_walk_begin(&walk, table, row, style->tree_kind, least_period);
    for (struct tree_step step; tree_walk_next(&walk, &step);) {
        write_step(&printer, &step, table->total.period);
        if (step.node == NO_ID || style->tree_kind == TREE_SELF_CALLERS)
            continue;
        if (step.depth >= DEEPEST_REPEAT && is_node_shown[step.node] && tree_walk_skip(&walk)) {
            out_bytes(out, printer.prefix.data, printer.prefix.size);
            out_repeat(out, ' ', PERCENT_WIDTH);
            out_text(out, "... and on as shown above\n");
        }
        is_node_shown[step.node] = true;
    }
    out_repeat(out, '\n', printer.prefix_size_at_depth.count > 1);
    out_abandon(&printer.prefix);
    vec_free(&printer.prefix_size_at_depth);
}
