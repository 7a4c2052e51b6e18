#include "view/report_folded.h"

#include "base/text.h"

struct chain {
    const char *text; /* interned */
    struct total total;
};

struct folder {
    const struct row_table *table;
    bool starts_at_root;
    TABLE(struct chain) chains;
    struct names texts;
    id_list path;
    struct out text;
};

/* From the node `inner` out to `outer`, or to the root if that is NO_ID. */
static void add_chain(struct folder *folder, uint32_t inner, uint32_t outer, struct total total)
{
    if (!total.samples)
        return;
    const struct row_table *table = folder->table;
    id_list *path = &folder->path;
    path->count = 0;
    for (uint32_t id = inner; id != NO_ID; id = id == outer ? NO_ID : table->nodes.items[id].parent)
        vec_push(path, table->nodes.items[id].frame);
    folder->text.size = 0;
    for (size_t i = 0; i < path->count; i++) {
        uint32_t frame = path->items[folder->starts_at_root ? path->count - 1 - i : i];
        out_repeat(&folder->text, ';', i > 0);
        for (const char *at = table->profile->frames.items[frame].function; *at; at++)
            out_bytes(&folder->text, *at == ';' ? ":" : at, 1);
    }
    struct chain key = {.text = names_add(&folder->texts, out_string(&folder->text))};
    uint32_t index = table_intern(&folder->chains, &key, sizeof key.text);
    total_add(&folder->chains.items[index].total, total);
}

/* As in perf, a sample that ends in the row itself shows its callers. */
static void add_callees(struct folder *folder, uint32_t top)
{
    const struct node *nodes = folder->table->nodes.items;
    id_list pending = {0};
    vec_push(&pending, top);
    while (pending.count) {
        uint32_t id = pending.items[--pending.count];
        add_chain(folder, id, id == top ? NO_ID : top, nodes[id].ended);
        for (uint32_t child = nodes[id].first_child; child != NO_ID;
             child = nodes[child].next_sibling)
            vec_push(&pending, child);
    }
    vec_free(&pending);
}

/* A sample counts once, at the outermost place where its stack holds the row. */
static bool is_outermost(const struct node *nodes, uint32_t id)
{
    for (uint32_t outer = nodes[id].parent; outer != NO_ID; outer = nodes[outer].parent) {
        if (nodes[outer].row == nodes[id].row)
            return false;
    }
    return true;
}

static int heaviest_first(const void *left, const void *right)
{
    const struct chain *a = left, *b = right;
    if (a->total.period != b->total.period)
        return a->total.period < b->total.period ? 1 : -1;
    return strcmp(a->text, b->text);
}

static void write_chain(struct out *out, const struct chain *chain, const struct row_table *table,
                        enum chain_value value)
{
    if (value == CHAIN_PERCENT)
        out_format(out, "%.2f%%", percent_of(chain->total.period, table->total.period));
    else
        out_decimal(out, value == CHAIN_COUNT ? chain->total.samples : chain->total.period, 0);
    out_char(out, ' ');
    out_inert(out, chain->text);
    out_char(out, '\n');
}

void report_write_folded(struct out *out, const struct row_table *table, const struct row *row,
                         const struct report_style *style)
{
    struct folder folder = {table, .starts_at_root = style->tree_kind == TREE_CALLEES};
    const struct node *nodes = table->nodes.items;
    bool is_inclusive = style->shows_children && row->children.samples > row->self.samples;
    for (uint32_t id = row->first_node; id != NO_ID; id = nodes[id].next_in_row) {
        if (!is_inclusive)
            add_chain(&folder, id, NO_ID, nodes[id].self);
        else if (folder.starts_at_root && is_outermost(nodes, id))
            add_callees(&folder, id);
        else if (is_outermost(nodes, id))
            add_chain(&folder, id, NO_ID, nodes[id].total);
    }
    vec_sort(&folder.chains, heaviest_first);
    vec_each(chain, &folder.chains) {
        if (chain->total.period >= report_least_period(table, style))
            write_chain(out, chain, table, style->chain_value);
    }
    table_free(&folder.chains);
    names_free(&folder.texts);
    vec_free(&folder.path);
    out_abandon(&folder.text);
}
