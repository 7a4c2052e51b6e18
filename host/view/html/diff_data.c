/* The data of a diff's page. */
#include "base/text.h"
#include "profile/diff_flame.h"
#include "view/diff.h"
#include "view/html/writer.h"
#include "view/latency/view.h"

#include <math.h>

static void write_rows(struct json *json, const struct diff *diff, const struct diff_flame *tree)
{
    uint32_t *function_of_row = mem_array(uint32_t, diff->rows.count);
    for (uint32_t id = 0; id < tree->flame.functions.count; id++) {
        if (tree->rows[id])
            function_of_row[tree->rows[id] - diff->rows.items] = id;
    }
    json_begin_array(json, "rows");
    for (size_t i = 0; i < diff->rows.count; i++) {
        json_break_line(json);
        json_begin_object(json, NULL);
        json_unsigned(json, "function", function_of_row[i]);
        diff_write_json_change(json, &diff->rows.items[i].change);
        json_end_object(json);
    }
    json_end_array(json);
    free(function_of_row);
}

/* A real change is in millionths of a percent, and in the column of its sign. */
static void write_changes(struct json *json, const struct diff_flame *tree, const uint32_t *order)
{
    struct packed rows = {
        .names = {"before", "beforeSamples", "after", "afterSamples", "rise", "fall"}};
    for (size_t place = 0; place < tree->flame.nodes.count; place++) {
        uint32_t node = order[place];
        double delta = diff_flame_real_delta(tree, node);
        uint64_t size = (uint64_t)MIN(ceil(fabs(delta) * 1e6), 0x1p53);
        packed_add_row(&rows, tree->before[node].period, tree->before[node].samples,
                       tree->after[node].period, tree->after[node].samples, delta > 0 ? size : 0,
                       delta < 0 ? size : 0);
    }
    packed_finish(&rows, json, "changes");
}

static void write_heading(struct page_writer *writer, const struct diff *diff)
{
    struct json *json = &writer->json;
    char *title = mem_format("From %s to %s", text_base_name(diff->before.name),
                             text_base_name(diff->after.name));
    page_write_text(writer, "title", title);
    free(title);
    json_begin_array(json, "names");
    page_write_text(writer, NULL, diff->before.name);
    page_write_text(writer, NULL, diff->after.name);
    json_end_array(json);
    json_begin_array(json, "events");
    for (size_t i = 0; i < 2; i++) {
        const struct diff_side *side = i ? &diff->after : &diff->before;
        page_begin_event(writer, NULL, diff_side_event(side));
        json_end_object(json);
    }
    json_end_array(json);
    json_bool(json, "is_inclusive", diff->options.is_inclusive);
    json_bool(json, "is_absolute", diff->comparison.is_absolute);
    json_begin_object(json, "whole");
    diff_write_json_change(json, &diff->whole);
    json_end_object(json);
}

static void write_warnings(struct page_writer *writer, const struct html_diff *page)
{
    const size_t *from = page->side_warnings;
    json_begin_array(&writer->json, "warnings");
    for (size_t i = 0; i < page->warnings->count; i++) {
        const char *side = i < from[0] || i >= from[2] ? "" : i < from[1] ? "Before: " : "After: ";
        char *text = mem_format("%s%s", side, page->warnings->items[i]);
        page_write_text(writer, NULL, text);
        free(text);
    }
    json_end_array(&writer->json);
}

void page_write_diff(const struct html_diff *page, struct out *out)
{
    struct page_writer writer = page_begin(out);
    write_heading(&writer, page->diff);
    page_write_flags(&writer, page->flags);
    page_write_texts(&writer, "notes", page->notes);
    write_warnings(&writer, page);
    span_diff_write_json(&writer.json, "spans", page->spans);

    struct diff_flame tree;
    diff_flame_build(&tree, page->diff);
    uint32_t *order = flame_order(&tree.flame);
    page_write_flame(&writer, &tree.flame, order);
    write_changes(&writer.json, &tree, order);
    write_rows(&writer.json, page->diff, &tree);
    free(order);
    diff_flame_free(&tree);
    page_end(&writer);
}
