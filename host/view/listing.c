#include "view/listing.h"

#include "base/text.h"
#include "view/function_json.h"
#include "view/summary.h"

#include <inttypes.h>

enum {
    COST_WIDTH = 7 + 9,
    WIDEST_PLACE = 32,
};

static int compare_hot_lines(const void *left, const void *right, void *lines)
{
    uint32_t a = ((const struct listing_row *)left)->index;
    uint32_t b = ((const struct listing_row *)right)->index;
    const struct annotated_line *all = lines;
    int order = COMPARE(all[b].total.period, all[a].total.period);
    return order ? order : COMPARE(a, b);
}

static void add_row(struct annotated_listing *listing, enum listing_row_kind kind, uint32_t index)
{
    vec_push(&listing->rows, (struct listing_row){kind, index});
}

static char *place_of(const struct annotated_line *line)
{
    return mem_format("%s:%" PRIu64, text_base_name(line->file), line->number);
}

static void add_hot_lines(struct annotated_listing *listing)
{
    const struct annotation *annotation = listing->annotation;
    add_row(listing, LISTING_LINES_HEADING, 0);
    size_t first = listing->rows.count;
    for (uint32_t i = 0; i < annotation->lines.count; i++) {
        if (!annotation->lines.items[i].total.samples)
            continue;
        add_row(listing, LISTING_HOT_LINE, i);
        char *place = place_of(&annotation->lines.items[i]);
        listing->place_width = MAX(listing->place_width, inert_width(place));
        free(place);
    }
    listing->place_width = MIN(listing->place_width, WIDEST_PLACE);
    qsort_r(listing->rows.items + first, listing->rows.count - first, sizeof *listing->rows.items,
            compare_hot_lines, annotation->lines.items);
    add_row(listing, LISTING_BLANK, 0);
}

void listing_lay_out(struct annotated_listing *listing, const struct annotation *annotation,
                     bool shows_source)
{
    listing->annotation = annotation;
    listing->rows.count = 0;
    listing->address_width = (int)strlen("Address");
    for (uint32_t i = 0; i < annotation->notes.count; i++)
        add_row(listing, LISTING_NOTE, i);
    if (shows_source && annotation->lines.count)
        add_hot_lines(listing);
    add_row(listing, LISTING_CODE_HEADING, 0);
    uint32_t line = NO_ID;
    for (uint32_t i = 0; i < annotation->instructions.count; i++) {
        const struct annotated_instruction *instruction = &annotation->instructions.items[i];
        if (shows_source && instruction->line != line && instruction->line != NO_ID)
            add_row(listing, LISTING_SOURCE, i);
        line = instruction->line;
        add_row(listing, LISTING_INSTRUCTION, i);
        while (listing->address_width < 16 && instruction->address >> 4 * listing->address_width)
            listing->address_width++;
    }
}

void listing_write_title(const struct annotation *annotation, struct line *line)
{
    line_format(line, STYLE_BOLD, "%s", annotation->function);
    line_format(line, STYLE_PLAIN, " in %s: ", annotation->object);
    line_count(line, STYLE_PLAIN, annotation->total.samples, 0);
    line_format(line, STYLE_PLAIN, " sample%s, %.2f%% of %s",
                annotation->total.samples == 1 ? "" : "s",
                percent_of(annotation->total.period, annotation->event_total.period),
                annotation->event.name);
    struct out doubts = {0};
    summary_write_doubts(&doubts, &annotation->event);
    line_add(line, STYLE_PLAIN, out_string(&doubts));
    out_abandon(&doubts);
}

/* Of the column of a heap event's bytes or calls; 0 for other events, which have none. */
static unsigned amount_width(const struct annotation *annotation)
{
    return summary_amount_heading(&annotation->event)
               ? summary_amount_width(annotation->total.period)
               : 0;
}

static void write_cost_heading(const struct annotation *annotation, struct line *line)
{
    const char *amount = summary_amount_heading(&annotation->event);
    line_format(line, STYLE_BOLD, "  Share%*s  Samples", (int)amount_width(annotation),
                amount ? amount : "");
}

static void write_cost(const struct annotation *annotation, struct total total, struct line *line)
{
    if (!total.samples) {
        line_column(line, STYLE_PLAIN, "", COST_WIDTH + amount_width(annotation));
        return;
    }
    line_share(line, total.period, annotation->total.period);
    if (amount_width(annotation))
        line_count(line, STYLE_PLAIN, total.period, amount_width(annotation));
    line_add(line, STYLE_PLAIN, " ");
    line_count(line, STYLE_PLAIN, total.samples, COST_WIDTH - 8);
}

static const char *unindented(const struct annotated_line *source)
{
    return source->text ? source->text + strspn(source->text, " ") : "";
}

static void write_hot_line(const struct annotated_listing *listing,
                           const struct annotated_line *source, struct line *line)
{
    char *place = place_of(source);
    write_cost(listing->annotation, source->total, line);
    line_add(line, STYLE_PLAIN, "  ");
    line_column(line, STYLE_PLAIN, place, MAX(listing->place_width, inert_width(place)) + 2);
    line_add(line, STYLE_ACCENT, unindented(source));
    free(place);
}

static void write_source(const struct annotated_listing *listing,
                         const struct annotated_instruction *instruction, struct line *line)
{
    const struct annotated_line *source = &listing->annotation->lines.items[instruction->line];
    char *place = place_of(source);
    line_column(line, STYLE_PLAIN, "", COST_WIDTH + amount_width(listing->annotation) + 2);
    line_format(line, STYLE_FAINT, "%s  ", place);
    line_add(line, STYLE_ACCENT, unindented(source));
    if (instruction->inlined_from)
        line_format(line, STYLE_FAINT, "  (inlined %s)", instruction->inlined_from);
    free(place);
}

static void write_instruction(const struct annotated_listing *listing, uint32_t index,
                              struct line *line)
{
    const struct annotated_instruction *instruction =
        &listing->annotation->instructions.items[index];
    write_cost(listing->annotation, instruction->total, line);
    line_format(line, instruction->is_target ? STYLE_PLAIN : STYLE_FAINT, "    %*" PRIx64 "%c ",
                listing->address_width, instruction->address, instruction->is_target ? ':' : ' ');
    if (!instruction->text)
        return;
    int length = (int)strcspn(instruction->text, " ");
    line_format(line, instruction->total.samples ? STYLE_BOLD : STYLE_PLAIN, " %-7.*s%s", length,
                instruction->text, instruction->text + length);
    if (instruction->callee)
        line_format(line, STYLE_GOOD, " <%s>", instruction->callee);
    else if (instruction->target != NO_ID)
        line_add(line, STYLE_FAINT, instruction->target > index ? " (down)" : " (up)");
}

void listing_write_row(const struct annotated_listing *listing, size_t index, struct line *line)
{
    const struct annotation *annotation = listing->annotation;
    struct listing_row row = listing->rows.items[index];
    switch (row.kind) {
    case LISTING_BLANK:
        break;
    case LISTING_NOTE:
        line_format(line, STYLE_WARM, "  %s", annotation->notes.items[row.index]);
        break;
    case LISTING_LINES_HEADING:
        write_cost_heading(annotation, line);
        line_add(line, STYLE_BOLD, "  Source line");
        break;
    case LISTING_HOT_LINE:
        write_hot_line(listing, &annotation->lines.items[row.index], line);
        break;
    case LISTING_CODE_HEADING:
        write_cost_heading(annotation, line);
        line_format(line, STYLE_BOLD, "    %*s   Instruction", listing->address_width, "Address");
        break;
    case LISTING_SOURCE:
        write_source(listing, &annotation->instructions.items[row.index], line);
        break;
    case LISTING_INSTRUCTION:
        write_instruction(listing, row.index, line);
        break;
    }
}

void annotation_write_text(const struct annotation *annotation, bool shows_source, bool has_colour,
                           struct out *out)
{
    struct annotated_listing listing = {0};
    listing_lay_out(&listing, annotation, shows_source);
    struct line line = {0};
    line_add(&line, STYLE_PLAIN, "# ");
    listing_write_title(annotation, &line);
    line_print(&line, out, has_colour);
    for (size_t i = 0; i < listing.rows.count; i++) {
        listing_write_row(&listing, i, &line);
        line_print(&line, out, has_colour);
    }
    line_free(&line);
    vec_free(&listing.rows);
}

static void write_json_total(struct json *json, struct total total)
{
    json_unsigned(json, "samples", total.samples);
    json_unsigned(json, "period", total.period);
}

static void write_json_place(struct json *json, const struct annotated_line *line)
{
    json_string(json, "file", line ? line->file : NULL);
    if (line)
        json_unsigned(json, "line", line->number);
    else
        json_null(json, "line");
}

void annotation_write_json(const struct annotation *annotation, struct json *json)
{
    json_begin_object(json, NULL);
    json_function(json, annotation->name, annotation->function);
    json_string(json, "dso", annotation->object);
    write_json_total(json, annotation->total);
    json_begin_array(json, "notes");
    vec_each(note, &annotation->notes)
        json_string(json, NULL, *note);
    json_end_array(json);
    json_begin_array(json, "lines");
    vec_each(line, &annotation->lines) {
        json_break_line(json);
        json_begin_object(json, NULL);
        write_json_place(json, line);
        json_string(json, "text", line->text);
        write_json_total(json, line->total);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "instructions");
    vec_each(instruction, &annotation->instructions) {
        json_break_line(json);
        json_begin_object(json, NULL);
        json_address(json, "address", instruction->address);
        json_string(json, "text", instruction->text);
        json_string(json, "callee", instruction->callee);
        write_json_place(
            json, instruction->line == NO_ID ? NULL : &annotation->lines.items[instruction->line]);
        write_json_total(json, instruction->total);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}
