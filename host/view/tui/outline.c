#include "view/tui/outline.h"

#include "base/text.h"
#include "view/summary.h"
#include "view/tui/screen.h"

enum {
    WIDEST_INNER_COLUMN = 24,
    NARROWEST_INNER_COLUMN = 10,
    SAMPLES_WIDTH = 10,
    BAR_WIDTH = 6,
};

static bool holds_text(const struct row_table *table, const struct row *row, const char *sought,
                       struct out *scratch)
{
    const struct sort_keys *keys = &table->query.keys;
    bool has_symbols = sort_keys_have(keys, KEY_SYMBOL);
    for (size_t i = 0; i < keys->count; i++) {
        if ((!has_symbols || keys->items[i] == KEY_SYMBOL) &&
            strcasestr(row_text(table, row, keys->items[i], scratch), sought))
            return true;
    }
    return false;
}

static void measure_columns(struct outline *outline, struct out *scratch)
{
    const struct sort_keys *keys = &outline->table.query.keys;
    for (size_t i = 0; i + 1 < keys->count; i++) {
        size_t width = strlen(sort_key_headings[keys->items[i]]);
        vec_each(entry, &outline->entries) {
            size_t needed =
                inert_width(row_text(&outline->table, entry->row, keys->items[i], scratch));
            width = MAX(width, needed);
        }
        outline->widths[i] = MIN(width, WIDEST_INNER_COLUMN);
    }
}

void outline_fill(struct outline *outline, const struct profile *profile, const struct query *query,
                  const struct report_style *style, const char *sought)
{
    outline_free(outline);
    struct row_table *table = &outline->table;
    query_run(table, profile, query);
    outline->has_stacks =
        profile->quality.with_stack && (profile->events.items[query->event].fields & HAS_CHAIN);
    outline->shows_children = outline->has_stacks && style->shows_children;
    uint32_t *by_children = outline->shows_children ? row_table_by_children(table) : NULL;
    struct out scratch = {0};
    for (uint32_t rank = 0; rank < table->rows.count; rank++) {
        const struct row *row = &table->rows.items[by_children ? by_children[rank] : rank];
        if (report_shows_row(table, style, row, outline->entries.count) &&
            (!sought || holds_text(table, row, sought, &scratch)))
            vec_push(&outline->entries, (struct outline_entry){.row = row});
    }
    measure_columns(outline, &scratch);
    out_abandon(&scratch);
    free(by_children);
}

void outline_free(struct outline *outline)
{
    vec_each(entry, &outline->entries)
        branch_free(&entry->branch);
    vec_free(&outline->entries);
    row_table_free(&outline->table);
    *outline = (struct outline){0};
}

bool outline_can_open(const struct outline *outline, size_t index, enum tree_kind kind)
{
    const struct outline_entry *entry = &outline->entries.items[index];
    if (entry->depth || !outline->has_stacks)
        return branch_has_more(&outline->table, &entry->branch);
    struct branch root = branch_of_row(&outline->table, entry->row, kind);
    bool can_open = branch_has_more(&outline->table, &root);
    branch_free(&root);
    return can_open;
}

void outline_open(struct outline *outline, size_t index, enum tree_kind kind, uint64_t least_period)
{
    if (!outline_can_open(outline, index, kind))
        return;
    outline_close(outline, index);
    struct outline_entry *opened = &outline->entries.items[index];
    if (!opened->depth)
        opened->branch = branch_of_row(&outline->table, opened->row, kind);
    opened->is_open = true;

    __typeof__(outline->entries) shown = {0};
    __typeof__(outline->entries) waiting = {0}; /* the next is last */
    vec_append(&shown, outline->entries.items, index);
    vec_push(&waiting, *opened);
    while (waiting.count) {
        struct outline_entry parent = waiting.items[--waiting.count];
        branch_list children = {0};
        if (parent.is_open)
            children = branch_expand(&outline->table, &parent.branch, 0);
        parent.is_open = children.count > 0;
        vec_push(&shown, parent);
        bool is_only = children.count == 1;
        for (size_t i = children.count; i-- > 0;) {
            struct branch child = children.items[i];
            vec_push(&waiting,
                     (struct outline_entry){parent.row, child, parent.depth + 1,
                                            parent.indent + (!is_only || !parent.depth),
                                            is_only || child.total.period >= least_period});
        }
        vec_free(&children);
    }
    vec_append(&shown, opened + 1, outline->entries.count - index - 1);
    vec_free(&waiting);
    vec_free(&outline->entries);
    outline->entries = shown;
}

void outline_close(struct outline *outline, size_t index)
{
    struct outline_entry *entries = outline->entries.items;
    if (!entries[index].is_open)
        return;
    size_t end = index + 1;
    for (; end < outline->entries.count && entries[end].depth > entries[index].depth; end++)
        branch_free(&entries[end].branch);
    memmove(entries + index + 1, entries + end, (outline->entries.count - end) * sizeof *entries);
    outline->entries.count -= end - index - 1;
    entries[index].is_open = false;
    if (!entries[index].depth)
        branch_free(&entries[index].branch);
}

size_t outline_row_index(const struct outline *outline, size_t index)
{
    while (outline->entries.items[index].depth)
        index--;
    return index;
}

static void write_cell(const struct outline *outline, size_t position, enum style style,
                       const char *text, struct line *line)
{
    /* The last column matters most, so the others leave room for it. */
    size_t room = (size_t)MAX(screen_area().width / 7, NARROWEST_INNER_COLUMN);
    if (position + 1 == outline->table.query.keys.count)
        line_add(line, style, text);
    else
        line_column(line, style, text, MIN(outline->widths[position], room));
    line_add(line, STYLE_PLAIN, "  ");
}

static const char *amount_heading(const struct row_table *table)
{
    /* A live profile has no events until its first sample. */
    if (!table->profile || table->query.event >= table->profile->events.count)
        return NULL;
    return summary_amount_heading(&table->profile->events.items[table->query.event].about);
}

void outline_write_heading(const struct outline *outline, struct line *line)
{
    const struct sort_keys *keys = &outline->table.query.keys;
    line_format(line, STYLE_BOLD, "%s %*s",
                outline->shows_children ? " Children    Self" : "     Self", BAR_WIDTH, "");
    if (amount_heading(&outline->table))
        line_format(line, STYLE_BOLD, "%*s", (int)summary_amount_width(outline->table.total.period),
                    amount_heading(&outline->table));
    line_format(line, STYLE_BOLD, "%*s  ", SAMPLES_WIDTH, "Samples");
    for (size_t i = 0; i < keys->count; i++)
        write_cell(outline, i, STYLE_BOLD, sort_key_headings[keys->items[i]], line);
}

static void write_row(const struct outline *outline, const struct row *row, struct line *line)
{
    const struct row_table *table = &outline->table;
    if (outline->shows_children) {
        line_share(line, row->children.period, table->total.period);
        line_add(line, STYLE_PLAIN, " ");
    }
    line_share(line, row->self.period, table->total.period);
    line_add(line, STYLE_PLAIN, " ");
    line_bar(line, row->self.period, table->total.period, BAR_WIDTH);
    if (amount_heading(table))
        line_count(line, STYLE_PLAIN, row->self.period, summary_amount_width(table->total.period));
    line_count(line, STYLE_PLAIN, row->self.samples, SAMPLES_WIDTH);
    line_add(line, STYLE_PLAIN, "  ");
    struct out scratch = {0};
    for (size_t i = 0; i < table->query.keys.count; i++) {
        enum sort_key key = table->query.keys.items[i];
        enum style style = key == KEY_DSO ? STYLE_FAINT : STYLE_PLAIN;
        if (key == KEY_SYMBOL && row->frame->is_kernel)
            style = STYLE_ACCENT;
        write_cell(outline, i, style, row_text(table, row, key, &scratch), line);
    }
    if (row->is_inlined && sort_keys_have(&table->query.keys, KEY_SYMBOL))
        line_add(line, STYLE_FAINT, "(inlined)");
    out_abandon(&scratch);
}

void outline_write_entry(const struct outline *outline, size_t index, enum tree_kind kind,
                         struct line *line)
{
    const struct outline_entry *entry = &outline->entries.items[index];
    const char *mark = outline_can_open(outline, index, kind) ? "+ " : "  ";
    line_column(line, STYLE_PLAIN, "", 3 * (size_t)entry->indent);
    line_add(line, STYLE_FAINT, entry->is_open ? "- " : mark);
    if (!entry->depth) {
        write_row(outline, entry->row, line);
        return;
    }
    const struct frame *frame = entry->branch.frame;
    line_share(line, entry->branch.total.period, outline->table.total.period);
    line_add(line, STYLE_FAINT, entry->branch.kind == TREE_CALLEES ? " -> " : " <- ");
    line_add(line, frame->is_kernel ? STYLE_ACCENT : STYLE_PLAIN, entry->branch.label);
    if (frame->file)
        line_format(line, STYLE_FAINT, " %s:%u", text_base_name(frame->file), frame->line);
    if (frame->is_inlined)
        line_add(line, STYLE_FAINT, " (inlined)");
    if (entry->branch.is_recursion)
        line_add(line, STYLE_FAINT, " (recursion)");
}
