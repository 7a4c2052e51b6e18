#include "view/flame_svg.h"

#include "base/text.h"
#include "view/short_name.h"
#include "view/summary.h"

#include <math.h>

enum {
    WIDTH = 1200,
    MARGIN = 12,
    TITLE_HEIGHT = 26,
    LINE_HEIGHT = 18,
    ROW_HEIGHT = 18,
    PADDING = 4,
    /* A taller graph hangs from the top, since its tips alone would fill the first screen. */
    MOST_STANDING_ROWS = 32,
};

static const double narrowest_box = 0.25;
static const double letter_width = 6.7;

struct box {
    uint32_t node;
    double x, width;
};

struct layout {
    const struct flame_graph *graph;
    uint64_t whole;
    VEC(struct box) boxes;
    unsigned rows;
};

struct writer {
    const struct flame_picture *picture;
    struct out *out;
    struct out text; /* inert, and waiting to be escaped */
    double largest_tint;
    bool hangs;
    unsigned y; /* the bottom of what has been drawn */
};

static void flush_text(struct writer *writer)
{
    for (const char *next = out_string(&writer->text); *next;) {
        const char *start = next;
        int32_t code = utf8_next(&next);
        if (code == '<' || code == '>' || code == '&')
            out_format(writer->out, "&#%d;", code);
        else if (code == 0xfffe || code == 0xffff) /* not allowed in XML */
            out_char(writer->out, '?');
        else
            out_bytes(writer->out, start, (size_t)(next - start));
    }
    writer->text.size = 0;
}

static uint64_t weight_of(const struct flame_picture *picture, struct total total)
{
    return picture->weighs_samples ? total.samples : total.period;
}

static uint64_t whole_of(const struct flame_picture *picture, const struct flame_graph *graph)
{
    uint64_t whole = 0;
    for (uint32_t node = 0; node < picture->flame->nodes.count; node++) {
        if (!picture->flame->nodes.items[node].depth)
            whole += weight_of(picture, graph->totals[node]);
    }
    return whole;
}

static struct layout lay_out(const struct flame_picture *picture, const struct flame_graph *graph)
{
    const struct flame *flame = picture->flame;
    struct layout layout = {.graph = graph, .whole = whole_of(picture, graph)};
    uint64_t widest = MAX(layout.whole, 1);
    for (size_t i = 0; picture->has_one_scale && i < picture->graph_count; i++)
        widest = MAX(widest, whole_of(picture, &picture->graphs[i]));
    double scale = (WIDTH - 2 * MARGIN) / (double)widest;
    uint32_t *order = flame_order(flame);
    VEC(double) next_x = {0}; /* by depth */
    vec_push(&next_x, MARGIN);
    for (size_t i = 0; i < flame->nodes.count; i++) {
        uint32_t depth = flame->nodes.items[order[i]].depth;
        struct box box = {order[i], next_x.items[depth],
                          (double)weight_of(picture, graph->totals[order[i]]) * scale};
        next_x.items[depth] += box.width;
        next_x.count = depth + 1;
        vec_push(&next_x, box.x);
        if (box.width >= narrowest_box) {
            vec_push(&layout.boxes, box);
            layout.rows = MAX(layout.rows, depth + 1);
        }
    }
    vec_free(&next_x);
    free(order);
    return layout;
}

static uint32_t blend(uint32_t from, uint32_t to, double amount)
{
    uint32_t colour = 0;
    for (unsigned shift = 0; shift < 24; shift += 8) {
        double level = (from >> shift & 0xff) * (1 - amount) + (to >> shift & 0xff) * amount;
        colour |= (uint32_t)level << shift;
    }
    return colour;
}

static uint32_t colour_of(const struct writer *writer, uint32_t node)
{
    static const uint32_t ranges[][2] = {
        [FLAME_USER] = {0xf59a6b, 0xf9d477},
        [FLAME_KERNEL] = {0x84c5b4, 0xb5dba0},
        [FLAME_TASK] = {0xa9bfe3, 0xc3cdee},
        [FLAME_UNNAMED] = {0xcdd0d5, 0xdcdee2},
    };
    const struct flame *flame = writer->picture->flame;
    if (writer->picture->tints) {
        double tint = writer->picture->tints[node];
        if (tint == 0)
            return 0xe3e5e8;
        double amount = fabs(tint) / writer->largest_tint;
        return tint > 0 ? blend(0xfbd5d0, 0xef6555, amount) : blend(0xd2e3fa, 0x5e9cec, amount);
    }
    const struct flame_function *function =
        &flame->functions.items[flame->nodes.items[node].function];
    double amount = (double)(hash_bytes(function->name, strlen(function->name)) % 256) / 255;
    return blend(ranges[function->kind][0], ranges[function->kind][1], amount);
}

static void write_tooltip(struct writer *writer, const struct layout *layout, uint32_t node,
                          const struct flame_function *function)
{
    const struct flame_picture *picture = writer->picture;
    out_inert(&writer->text, function->name);
    if (function->needs_object) {
        out_text(&writer->text, " in ");
        out_inert(&writer->text, function->object);
    }
    out_text(&writer->text, picture->flame->nodes.items[node].is_inlined ? " (inlined, " : " (");
    struct total total = layout->graph->totals[node];
    if (picture->event->unit != UNIT_EVENTS || total.period != total.samples) {
        summary_write_period(&writer->text, picture->event, total.period);
        out_text(&writer->text, ", ");
    }
    summary_write_samples(&writer->text, total.samples);
    out_format(&writer->text, ", %.2f%%)", percent_of(weight_of(picture, total), layout->whole));
    if (picture->describe)
        picture->describe(picture->context, node, &writer->text);
    flush_text(writer);
}

static void write_box(struct writer *writer, const struct layout *layout, const struct box *box)
{
    const struct flame *flame = writer->picture->flame;
    const struct flame_node *node = &flame->nodes.items[box->node];
    const struct flame_function *function = &flame->functions.items[node->function];
    const char *name = function->name;
    unsigned row = writer->hangs ? node->depth : layout->rows - 1 - node->depth;
    unsigned y = writer->y + row * ROW_HEIGHT;
    out_text(writer->out, "<g><title>");
    write_tooltip(writer, layout, box->node, function);
    out_format(writer->out,
               "</title><rect x='%.2f' y='%u' width='%.2f' height='%d' rx='2' fill='#%06x'/>",
               box->x, y, box->width > 3 ? box->width - 1 : box->width, ROW_HEIGHT - 1,
               colour_of(writer, box->node));
    double letters = (box->width - 2 * PADDING) / letter_width;
    if (letters >= (double)MIN(inert_width(name), 5)) {
        out_format(writer->out, "<text x='%.1f' y='%u'%s>", box->x + PADDING, y + ROW_HEIGHT - 5,
                   node->is_inlined ? " font-style='italic'" : "");
        out_short_name(&writer->text, name, (size_t)letters);
        flush_text(writer);
        out_text(writer->out, "</text>");
    }
    out_text(writer->out, "</g>\n");
}

static void write_line(struct writer *writer, unsigned height, const char *attributes,
                       const char *text)
{
    writer->y += height;
    out_format(writer->out, "<text x='%d' y='%u' font-family='sans-serif' %s>", MARGIN, writer->y,
               attributes);
    out_inert(&writer->text, text);
    flush_text(writer);
    out_text(writer->out, "</text>\n");
}

static void write_graph(struct writer *writer, const struct layout *layout)
{
    if (layout->graph->caption)
        write_line(writer, TITLE_HEIGHT, "font-size='13' font-weight='bold'",
                   layout->graph->caption);
    writer->y += MARGIN;
    vec_each(box, &layout->boxes)
        write_box(writer, layout, box);
    writer->y += layout->rows * ROW_HEIGHT;
}

static void write_body(struct writer *writer, const struct layout *layouts)
{
    const struct flame_picture *picture = writer->picture;
    write_line(writer, TITLE_HEIGHT, "font-size='16' font-weight='bold'", picture->title);
    for (size_t i = 0; i < COUNT_OF(picture->subtitles) && picture->subtitles[i]; i++)
        write_line(writer, LINE_HEIGHT, "font-size='12' fill='#59636e'", picture->subtitles[i]);
    for (size_t i = 0; i < picture->graph_count; i++)
        write_graph(writer, &layouts[i]);
}

void svg_write_flame(const struct flame_picture *picture, struct out *out)
{
    struct out body = {0}; /* held back until its height is known */
    struct writer writer = {.picture = picture, .out = &body};
    struct layout *layouts = mem_array(struct layout, picture->graph_count);
    for (size_t i = 0; i < picture->graph_count; i++) {
        layouts[i] = lay_out(picture, &picture->graphs[i]);
        writer.hangs |= layouts[i].rows > MOST_STANDING_ROWS;
    }
    for (size_t node = 0; picture->tints && node < picture->flame->nodes.count; node++)
        writer.largest_tint = MAX(writer.largest_tint, fabs(picture->tints[node]));
    write_body(&writer, layouts);
    out_format(out,
               "<?xml version='1.0' encoding='UTF-8'?>\n"
               "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%u' viewBox='0 0 %d %u'"
               " style='max-width:100%%' preserveAspectRatio='xMinYMin'"
               " font-family='monospace' font-size='11' fill='#1c2128'>\n"
               "<rect width='100%%' height='100%%' fill='#ffffff'/>\n",
               WIDTH, writer.y + MARGIN, WIDTH, writer.y + MARGIN);
    out_bytes(out, body.data, body.size);
    out_text(out, "</svg>\n");
    for (size_t i = 0; i < picture->graph_count; i++)
        vec_free(&layouts[i].boxes);
    free(layouts);
    out_abandon(&body);
    out_abandon(&writer.text);
}
