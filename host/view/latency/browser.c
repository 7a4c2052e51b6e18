/* Two pages: the tables, and one row's histogram and worst cases. */
#include "view/latency/sheets.h"
#include "view/latency/view.h"
#include "view/latency/words.h"
#include "view/tui/dialog.h"

struct sheet_page {
    struct page page;
    struct latency_sheet content;
    size_t first_lines[TABLE_COUNT]; /* of each table's rows */
};

static void write_row(void *owner, size_t index, struct line *line)
{
    const struct line *source = &((struct sheet_page *)owner)->content.lines.items[index];
    out_bytes(&line->text, source->text.data, source->text.size);
    vec_append(&line->spans, source->spans.items, source->spans.count);
}

static void open_page(struct sheet_page *self, const struct timing *timing,
                      const struct key_help *help)
{
    *self = (struct sheet_page){
        .page = {.help = help, .write_row = write_row, .owner = self},
        .content = {timing, .width = (size_t)MAX(screen_area().width, 40)},
    };
}

static int read_key(struct sheet_page *self)
{
    self->page.row_count = self->content.lines.count;
    return page_read_key(&self->page);
}

static void browse_row(const struct timing *timing, const struct timing_row *row)
{
    static const struct key_help help[] = {
        {"Tab", "go to the next worst case", "next case"},
        {"q Esc", "back to the tables", "back"},
        {0},
    };
    struct sheet_page self;
    open_page(&self, timing, help);
    self.page.title = words_row(&self.content.words, timing, row);
    latency_add_histogram(&self.content, &row->durations);
    id_list starts = {0};
    for (size_t i = 0; i < row->worst.count; i++) {
        vec_push(&starts, (uint32_t)self.content.lines.count);
        latency_add_case(&self.content, row, i, false);
    }
    size_t next = 0;
    for (int key; (key = read_key(&self)) != 'q' && key != INPUT_ESCAPE;) {
        if (key == INPUT_TAB && starts.count)
            self.page.top = self.page.selected = starts.items[next++ % starts.count];
    }
    vec_free(&starts);
    latency_sheet_free(&self.content);
}

static const struct timing_row *selected_row(const struct sheet_page *self)
{
    for (size_t kind = 0; kind < TABLE_COUNT; kind++) {
        const struct timing_table *table = &self->content.timing->tables[kind];
        if (self->page.selected - self->first_lines[kind] < table->rows.count)
            return &table->rows.items[self->page.selected - self->first_lines[kind]];
    }
    return NULL;
}

/* After the last table comes the first. */
static void go_to_next_table(struct sheet_page *self)
{
    size_t first = SIZE_MAX, next = SIZE_MAX;
    for (size_t kind = 0; kind < TABLE_COUNT; kind++) {
        size_t line = self->first_lines[kind];
        if (!self->content.timing->tables[kind].rows.count)
            continue;
        first = MIN(first, line);
        next = line > self->page.selected ? MIN(next, line) : next;
    }
    page_go_to(&self->page, next == SIZE_MAX ? first : next);
}

static void search(struct page *page, int key, char **sought)
{
    if (key == '/') {
        free(*sought);
        *sought = dialog_prompt(page, "Find: ");
    }
    if (*sought)
        page_find(page, *sought, key == 'N');
}

bool latency_browse(const char *title, const struct timing *timing, const text_list *warnings)
{
    static const struct key_help help[] = {
        {"Enter", "the row's histogram, and why its worst cases were slow", "worst cases"},
        {"Tab", "go to the next table", "next table"},
        {"/ n N", "find a name, the next one, the one before", "find"},
        {"w", "the warnings", NULL},
        {"q", "quit", "quit"},
        {0},
    };
    size_t row_count = 0;
    for (size_t kind = 0; kind < TABLE_COUNT; kind++)
        row_count += timing->tables[kind].rows.count;
    if (!row_count || !screen_open())
        return false;
    struct sheet_page self;
    open_page(&self, timing, help);
    self.page.title = names_format(&self.content.words, "Latency in %s", title);
    if (warnings->count)
        self.page.message = "There are warnings: w shows them.";
    latency_add_inversions(&self.content);
    latency_add_caveats(&self.content);
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        enum episode_kind kind = latency_table_order[i];
        self.first_lines[kind] = latency_add_table(&self.content, kind, SIZE_MAX);
    }
    go_to_next_table(&self);
    self.page.top = 0;
    char *sought = NULL;
    for (int key; (key = read_key(&self)) != 'q';) {
        if (key == INPUT_ENTER && selected_row(&self))
            browse_row(timing, selected_row(&self));
        else if (key == INPUT_TAB)
            go_to_next_table(&self);
        else if (key == '/' || key == 'n' || key == 'N')
            search(&self.page, key, &sought);
        else if (key == 'w' && warnings->count)
            dialog_show(&self.page, "Warnings", warnings);
        else if (key == 'w')
            self.page.message = "There are no warnings.";
    }
    free(sought);
    latency_sheet_free(&self.content);
    screen_close();
    return true;
}
