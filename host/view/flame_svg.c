#include "view/flame_svg.h"

#include "base/text.h"

#include <math.h>

enum {
    WIDTH = 1200,
    MARGIN = 12,
    TOP = 58,
    ROW_HEIGHT = 18,
    PADDING = 4,
};

static const double narrowest_box = 0.25;
static const double letter_width = 6.7;

struct box {
    uint32_t node;
    double x, width;
};

typedef VEC(struct box) box_list;

struct writer {
    const struct flame_picture *picture;
    struct out *out;
    struct out text; /* inert, and waiting to be escaped */
    uint64_t whole;
    double largest_change;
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

static uint64_t weight_of(const struct flame_picture *picture, uint32_t node)
{
    return picture->weighs_samples ? picture->totals[node].samples : picture->totals[node].period;
}

static box_list lay_out(struct writer *writer)
{
    const struct flame *flame = writer->picture->flame;
    for (uint32_t node = 0; node < flame->nodes.count; node++)
        writer->whole += flame->nodes.items[node].depth ? 0 : weight_of(writer->picture, node);
    double scale = (WIDTH - 2 * MARGIN) / (double)MAX(writer->whole, 1);
    uint32_t *order = flame_order(flame);
    VEC(double) next_x = {0}; /* by depth */
    vec_push(&next_x, MARGIN);
    box_list boxes = {0};
    for (size_t i = 0; i < flame->nodes.count; i++) {
        uint32_t depth = flame->nodes.items[order[i]].depth;
        struct box box = {order[i], next_x.items[depth],
                          (double)weight_of(writer->picture, order[i]) * scale};
        next_x.items[depth] += box.width;
        next_x.count = depth + 1;
        vec_push(&next_x, box.x);
        if (box.width >= narrowest_box)
            vec_push(&boxes, box);
    }
    vec_free(&next_x);
    free(order);
    return boxes;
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
    if (writer->picture->changes) {
        const struct change *change = &writer->picture->changes[node];
        if (!change_is_real(change))
            return 0xe3e5e8;
        double amount = fabs(change->delta) / writer->largest_change;
        return change->delta > 0 ? blend(0xfbd5d0, 0xef6555, amount)
                                 : blend(0xd2e3fa, 0x5e9cec, amount);
    }
    const struct flame_function *function =
        &flame->functions.items[flame->nodes.items[node].function];
    double amount = (double)(hash_bytes(function->name, strlen(function->name)) % 256) / 255;
    return blend(ranges[function->kind][0], ranges[function->kind][1], amount);
}

static void write_tooltip(struct writer *writer, uint32_t node,
                          const struct flame_function *function)
{
    const struct flame_picture *picture = writer->picture;
    out_inert(&writer->text, function->name);
    if (function->needs_object) {
        out_text(&writer->text, " in ");
        out_inert(&writer->text, function->object);
    }
    out_text(&writer->text, picture->flame->nodes.items[node].is_inlined ? " (inlined, " : " (");
    out_grouped(&writer->text, picture->totals[node].samples, 0);
    out_format(&writer->text, " samples, %.2f%%",
               100 * (double)weight_of(picture, node) / (double)writer->whole);
    if (picture->changes)
        out_format(&writer->text, ", %+.2f%%%s", picture->changes[node].delta,
                   change_is_real(&picture->changes[node]) ? "" : ", within noise");
    out_char(&writer->text, ')');
    flush_text(writer);
}

static void write_box(struct writer *writer, const struct box *box, unsigned bottom)
{
    const struct flame *flame = writer->picture->flame;
    const struct flame_node *node = &flame->nodes.items[box->node];
    const struct flame_function *function = &flame->functions.items[node->function];
    const char *name = function->name;
    unsigned y = bottom - (node->depth + 1) * ROW_HEIGHT;
    out_text(writer->out, "<g><title>");
    write_tooltip(writer, box->node, function);
    out_format(writer->out,
               "</title><rect x='%.2f' y='%u' width='%.2f' height='%d' rx='2' fill='#%06x'/>",
               box->x, y, box->width > 3 ? box->width - 1 : box->width, ROW_HEIGHT - 1,
               colour_of(writer, box->node));
    double letters = (box->width - 2 * PADDING) / letter_width;
    size_t length = inert_width(name);
    if (letters >= (double)MIN(length, 5)) {
        out_format(writer->out, "<text x='%.1f' y='%u'%s>", box->x + PADDING, y + ROW_HEIGHT - 5,
                   node->is_inlined ? " font-style='italic'" : "");
        out_inert_column(&writer->text, name, MIN(length, (size_t)letters));
        flush_text(writer);
        out_text(writer->out, "</text>");
    }
    out_text(writer->out, "</g>\n");
}

static void write_caption(struct writer *writer, int y, const char *attributes, const char *text)
{
    out_format(writer->out, "<text x='%d' y='%d' font-family='sans-serif' %s>", MARGIN, y,
               attributes);
    out_inert(&writer->text, text);
    flush_text(writer);
    out_text(writer->out, "</text>\n");
}

void svg_write_flame(const struct flame_picture *picture, struct out *out)
{
    struct writer writer = {.picture = picture, .out = out};
    box_list boxes = lay_out(&writer);
    unsigned rows = 0;
    vec_each(box, &boxes) {
        rows = MAX(rows, picture->flame->nodes.items[box->node].depth + 1);
        if (picture->changes)
            writer.largest_change =
                MAX(writer.largest_change, fabs(picture->changes[box->node].delta));
    }
    unsigned bottom = TOP + rows * ROW_HEIGHT;
    out_format(out,
               "<?xml version='1.0' encoding='UTF-8'?>\n"
               "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%u' viewBox='0 0 %d %u'"
               " font-family='monospace' font-size='11' fill='#1c2128'>\n"
               "<rect width='100%%' height='100%%' fill='#ffffff'/>\n",
               WIDTH, bottom + MARGIN, WIDTH, bottom + MARGIN);
    write_caption(&writer, 26, "font-size='16' font-weight='bold'", picture->title);
    write_caption(&writer, 45, "font-size='12' fill='#59636e'", picture->subtitle);
    vec_each(box, &boxes)
        write_box(&writer, box, bottom);
    out_text(out, "</svg>\n");
    vec_free(&boxes);
    out_abandon(&writer.text);
}
