#include "view/tui/report_browser.h"

#include "base/text.h"
#include "view/summary.h"
#include "view/tui/annotation_browser.h"
#include "view/tui/dialog.h"

enum {
    LIVE_KEY_COUNT = 2
};

static const struct key_help keys[] = {
    {"f", "freeze the rows, or let them change again", "freeze"},
    {"z", "forget the samples so far", NULL},
    {"Enter +", "open or close one level", "open"},
    {"< >", "open the row's callers, or its callees", "callers"},
    {"e", "open or close all levels of the row", NULL},
    {"E C", "open or close all rows", NULL},
    {"a", "annotate the function", "annotate"},
    {"t", "zoom to the task, or out again", "task"},
    {"d", "zoom to the object, or out again", "object"},
    {"/", "keep only the functions with this in their name", "search"},
    {"Esc", "undo the search, then the zoom", NULL},
    {"Tab", "go to the next event; Shift-Tab goes back", NULL},
    {"o", "order by own cost, or by inclusive cost", NULL},
    {"m", "list these actions for the row", NULL},
    {"i", "show the recording's details and warnings", NULL},
    {"q", "leave", "quit"},
    {0},
};

static const struct outline_entry *selected_entry(const struct report_browser *browser)
{
    const struct outline *outline = &browser->outline;
    return browser->page.selected < outline->entries.count
               ? &outline->entries.items[browser->page.selected]
               : NULL;
}

/* Writes what names a row in any profile: the values of all its keys. */
static const char *identity_of(const struct row_table *table, const struct row *row,
                               struct out *identity)
{
    struct out scratch = {0};
    identity->size = 0;
    for (size_t i = 0; i < table->query.keys.count; i++) {
        out_text(identity, row_text(table, row, table->query.keys.items[i], &scratch));
        out_char(identity, '\n');
    }
    out_abandon(&scratch);
    return out_string(identity);
}

/* Runs the query again. A selection that has left the top follows its row. */
static void refill(struct report_browser *browser)
{
    const struct outline_entry *entry = browser->page.selected ? selected_entry(browser) : NULL;
    struct out selected = {0};
    const char *identity =
        entry ? identity_of(&browser->outline.table, entry->row, &selected) : NULL;
    struct outline *outline = &browser->outline;
    struct query query = {browser->style.event, browser->style.keys, .filter = browser->zoom};
    if (query.event < browser->profile->events.count)
        outline_fill(outline, browser->profile, &query, &browser->style, browser->sought);
    else
        outline_free(outline);
    browser->page.row_count = outline->entries.count;
    browser->page.selected = 0;
    struct out scratch = {0};
    for (size_t i = 0; identity && i < outline->entries.count; i++) {
        if (text_equals(identity_of(&outline->table, outline->entries.items[i].row, &scratch),
                        identity)) {
            browser->page.selected = i;
            break;
        }
    }
    out_abandon(&scratch);
    out_abandon(&selected);
}

static void write_selection(const struct report_browser *browser, struct line *line)
{
    const struct profile *profile = browser->profile;
    if (browser->style.event >= profile->events.count) {
        line_add(line, STYLE_PLAIN, "No samples yet");
        if (browser->advice)
            line_format(line, STYLE_FAINT, ": %s", browser->advice);
        return;
    }
    struct out summary = {0};
    summary_write_event(&summary, &profile->events.items[browser->style.event].about,
                        browser->outline.table.total);
    line_add(line, STYLE_PLAIN, out_string(&summary));
    out_abandon(&summary);
    size_t event_count = 0;
    vec_each(event, &profile->events)
        event_count += event->total.samples > 0;
    if (event_count > 1)
        line_format(line, STYLE_FAINT, " (Tab: %zu events)", event_count);
    vec_each(task, &browser->zoom.tasks)
        line_format(line, STYLE_ACCENT, "  task: %s", *task);
    vec_each(tid, &browser->zoom.tids)
        line_format(line, STYLE_ACCENT, "  tid: %u", *tid);
    vec_each(object, &browser->zoom.objects)
        line_format(line, STYLE_ACCENT, "  object: %s", text_base_name(*object));
    if (browser->sought)
        line_format(line, STYLE_ACCENT, "  search: %s", browser->sought);
    if (browser->is_live && report_browser_is_held(browser))
        line_add(line, STYLE_WARM, "  frozen");
}

static void write_heading(void *owner, size_t index, struct line *line)
{
    const struct report_browser *browser = owner;
    size_t warning_count = browser->warnings->count;
    if (index == 2) {
        outline_write_heading(&browser->outline, line);
        return;
    }
    line_add(line, STYLE_PLAIN, " ");
    if (index == 0) {
        write_selection(browser, line);
        return;
    }
    if (browser->profile->faults.count)
        line_add(line, STYLE_HOT, "The firmware stopped (i)  ");
    struct out quality = {0};
    summary_write_quality(&quality, browser->profile);
    line_add(line, browser->profile->lost ? STYLE_WARM : STYLE_FAINT, out_string(&quality));
    if (warning_count)
        line_format(line, STYLE_WARM, "  %zu warning%s (i)", warning_count,
                    warning_count > 1 ? "s" : "");
    quality.size = 0;
    summary_write_disturbance(&quality, &browser->profile->disturbance);
    if (quality.size)
        line_format(line, STYLE_FAINT, "  %s", out_string(&quality));
    out_abandon(&quality);
}

static void write_row(void *owner, size_t index, struct line *line)
{
    const struct report_browser *browser = owner;
    outline_write_entry(&browser->outline, index, browser->style.tree_kind, line);
}

static void change_event(struct report_browser *browser, bool goes_back)
{
    uint32_t count = (uint32_t)browser->profile->events.count;
    uint32_t event = MIN(browser->style.event, count - 1);
    for (uint32_t tried = 0; tried < count; tried++) {
        event = (event + (goes_back ? count - 1 : 1)) % count;
        if (browser->profile->events.items[event].total.samples) {
            browser->style.event = event;
            return;
        }
    }
}

void report_browser_show(struct report_browser *browser, const struct profile *profile)
{
    if (!browser->profile)
        browser->page = (struct page){.help = browser->is_live ? keys : keys + LIVE_KEY_COUNT,
                                      .heading_count = 3,
                                      .write_heading = write_heading,
                                      .write_row = write_row,
                                      .owner = browser};
    browser->page.title = browser->title;
    browser->profile = profile;
    if (browser->style.event == NO_ID)
        change_event(browser, false);
    refill(browser);
}

/* The function of an entry, or the real one around it if it is inlined; NULL if it has none. */
static const struct frame *real_function(const struct outline *outline,
                                         const struct outline_entry *entry)
{
    const struct row_table *table = &outline->table;
    if (!entry->depth && !sort_keys_have(&table->query.keys, KEY_SYMBOL) &&
        !sort_keys_have(&table->query.keys, KEY_SRCLINE))
        return NULL;
    const struct node *nodes = table->nodes.items;
    const struct node *node =
        &nodes[entry->depth ? entry->branch.members.items[0].node : entry->row->first_node];
    const struct frame *frames = table->profile->frames.items;
    while (frames[node->frame].is_inlined && node->parent != NO_ID)
        node = &nodes[node->parent];
    return &frames[node->frame];
}

static void annotate(struct report_browser *browser, const struct outline_entry *entry)
{
    const struct frame *frame = real_function(&browser->outline, entry);
    if (!frame) {
        browser->page.message = "This row is not a function";
        return;
    }
    struct annotation annotation;
    annotation_build(&annotation, &browser->outline.table, frame, NULL, SYNTAX_ATT);
    if (annotation.total.samples)
        browse_annotation(&annotation, true);
    else
        browser->page.message = "No sample fell in this function itself";
    annotation_free(&annotation);
}

/* For rows that do not say which task or object they are in. NULL if the user cancels. */
static const char *ask_for(struct report_browser *browser, enum sort_key key)
{
    struct row_table table;
    query_run(&table, browser->profile,
              &(struct query){browser->style.event, {{key}, 1}, .filter = browser->zoom});
    text_list choices = {0};
    struct out scratch = {0};
    vec_each(row, &table.rows) {
        if (row->self.samples)
            vec_push(&choices, names_add(&browser->names, row_text(&table, row, key, &scratch)));
    }
    size_t choice = 0;
    bool is_chosen = dialog_choose(&browser->page, sort_key_headings[key], &choices, &choice);
    const char *name = is_chosen ? choices.items[choice] : NULL;
    out_abandon(&scratch);
    vec_free(&choices);
    row_table_free(&table);
    return name;
}

static void zoom_to_task(struct report_browser *browser, const struct outline_entry *entry)
{
    struct filter *zoom = &browser->zoom;
    if (zoom->tasks.count || zoom->tids.count) {
        zoom->tasks.count = zoom->tids.count = 0;
    } else if (entry && sort_keys_have(&browser->style.keys, KEY_TID)) {
        vec_push(&zoom->tids, entry->row->context->tid);
    } else if (entry) {
        const char *task = sort_keys_have(&browser->style.keys, KEY_COMM)
                               ? entry->row->context->task
                               : ask_for(browser, KEY_COMM);
        if (task)
            vec_push(&zoom->tasks, names_add(&browser->names, task));
    }
}

static void zoom_to_object(struct report_browser *browser, const struct outline_entry *entry)
{
    text_list *objects = &browser->zoom.objects;
    if (objects->count || !entry) {
        objects->count = 0;
        return;
    }
    const struct frame *frame = entry->depth ? entry->branch.frame : entry->row->frame;
    const char *object = entry->depth || sort_keys_have(&browser->style.keys, KEY_DSO)
                             ? browser->profile->objects.items[frame->object].path
                             : ask_for(browser, KEY_DSO);
    if (object)
        vec_push(objects, names_add(&browser->names, object));
}

static void search_for(struct report_browser *browser, char *text)
{
    free(browser->sought);
    browser->sought = text && *text ? text : NULL;
    if (!browser->sought)
        free(text);
}

static void change_order(struct report_style *style)
{
    style->shows_children = !style->shows_children;
    style->tree_kind = style->shows_children ? TREE_CALLEES : TREE_SELF_CALLERS;
}

/* Returns whether the key is one that changes the rows. */
static bool change_query(struct report_browser *browser, int key)
{
    if (key == 't')
        zoom_to_task(browser, selected_entry(browser));
    else if (key == 'd')
        zoom_to_object(browser, selected_entry(browser));
    else if (key == '/')
        search_for(browser, dialog_prompt(&browser->page, "Search"));
    else if (key == INPUT_ESCAPE && browser->sought)
        search_for(browser, NULL);
    else if (key == INPUT_ESCAPE)
        filter_free(&browser->zoom);
    else if (key == INPUT_TAB || key == INPUT_BACK_TAB)
        change_event(browser, key == INPUT_BACK_TAB);
    else if (key == 'o')
        change_order(&browser->style);
    else
        return false;
    refill(browser);
    return true;
}

static void open_or_close_all(struct report_browser *browser, bool opens)
{
    struct outline *outline = &browser->outline;
    uint64_t least_period = report_least_period(&outline->table, &browser->style);
    const struct row *selected = selected_entry(browser)->row;
    for (size_t i = outline->entries.count; i-- > 0;) {
        if (outline->entries.items[i].depth)
            continue;
        if (opens && outline->entries.items[i].row->children.period >= least_period)
            outline_open(outline, i, browser->style.tree_kind, least_period);
        else
            outline_close(outline, i);
    }
    browser->page.selected = 0;
    while (selected_entry(browser)->row != selected)
        browser->page.selected++;
}

static void fold(struct report_browser *browser, int key)
{
    struct outline *outline = &browser->outline;
    struct report_style *style = &browser->style;
    size_t *selected = &browser->page.selected;
    if (key == 'e' || key == '<' || key == '>')
        *selected = outline_row_index(outline, *selected);
    if (key == '<' || key == '>') {
        enum tree_kind callers = style->shows_children ? TREE_CALLERS : TREE_SELF_CALLERS;
        style->tree_kind = key == '<' ? callers : TREE_CALLEES;
        outline_close(outline, *selected);
    }
    if (key == 'E' || key == 'C')
        open_or_close_all(browser, key == 'E');
    else if (selected_entry(browser)->is_open)
        outline_close(outline, *selected);
    else if (!outline->has_stacks)
        browser->page.message = "There are no stacks; record them with -g";
    else if (!outline_can_open(outline, *selected, style->tree_kind))
        browser->page.message = "Nothing lies this way; < opens callers, and > callees";
    else
        outline_open(outline, *selected, style->tree_kind,
                     key == 'e' ? report_least_period(&outline->table, style) : UINT64_MAX);
    browser->page.row_count = outline->entries.count;
}

static int choose_action(struct report_browser *browser)
{
    static const char letters[] = "a<>td";
    const char *labels[] = {"Annotate", "Open the callers", "Open the callees",
                            "Zoom to the task, or out", "Zoom to the object, or out"};
    size_t choice = 0;
    text_list choices = {labels, COUNT_OF(labels), 0};
    return dialog_choose(&browser->page, "Actions", &choices, &choice) ? letters[choice]
                                                                       : INPUT_NONE;
}

static void show_details(struct report_browser *browser)
{
    text_list lines = {0};
    summary_list_faults(browser->profile, &browser->names, &lines);
    vec_each(source, browser->profile->sources) {
        vec_push(&lines, source->recording->name);
        summary_list_machine(&source->recording->machine, &lines);
    }
    struct out disturbance = {0};
    summary_write_disturbance(&disturbance, &browser->profile->disturbance);
    if (disturbance.size)
        vec_push(&lines, out_string(&disturbance));
    vec_each(warning, browser->warnings) {
        vec_push(&lines, "");
        vec_push(&lines, *warning);
    }
    dialog_show(&browser->page, "Recording", &lines);
    out_abandon(&disturbance);
    vec_free(&lines);
}

int report_browser_step(struct report_browser *browser)
{
    int key = page_read_key(&browser->page);
    const struct outline_entry *entry = selected_entry(browser);
    bool is_dead_end =
        key == INPUT_ENTER && entry && !entry->is_open &&
        !outline_can_open(&browser->outline, browser->page.selected, browser->style.tree_kind);
    if (entry && (key == 'm' || is_dead_end))
        key = choose_action(browser);
    if (key == 'i')
        show_details(browser);
    else if (key == 'f')
        browser->is_paused = !browser->is_paused;
    else if (key == 'a' && entry)
        annotate(browser, entry);
    else if (entry && key > 0 && key < 0x80 && strchr("\n+eEC<>", key))
        fold(browser, key);
    else if (!change_query(browser, key))
        return key;
    return INPUT_NONE;
}

bool report_browser_is_held(const struct report_browser *browser)
{
    vec_each(entry, &browser->outline.entries) {
        if (entry->is_open)
            return true;
    }
    return browser->is_paused;
}

void report_browser_free(struct report_browser *browser)
{
    outline_free(&browser->outline);
    filter_free(&browser->zoom);
    free(browser->sought);
    names_free(&browser->names);
}

void browse_report(const char *title, const struct profile *profile,
                   const struct report_style *style, const text_list *warnings)
{
    struct report_browser browser = {.title = title, .style = *style, .warnings = warnings};
    report_browser_show(&browser, profile);
    if (profile->faults.count)
        show_details(&browser);
    while (report_browser_step(&browser) != 'q')
        continue;
    report_browser_free(&browser);
}
