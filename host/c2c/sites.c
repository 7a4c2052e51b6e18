#include "c2c/sites.h"

#include "base/notice.h"
#include "base/text.h"

uint32_t site_table_add(struct site_table *table, const struct line_sample *sample)
{
    struct c2c_report *report = table->report;
    const struct history *history = &report->source->recording->history;
    const struct mapping *mapping =
        history_locate(history, MODE_USER, sample->pid, sample->code_address, sample->time);
    bool is_kernel = !mapping && sample->mode == MODE_KERNEL;
    if (is_kernel || sample->code_address >> 63)
        mapping =
            history_locate(history, MODE_KERNEL, sample->pid, sample->code_address, sample->time);
    struct site_key key = {sample->code_address, NO_ID};
    if (mapping)
        key = (struct site_key){mapping_offset(mapping, sample->code_address), mapping->object};
    uint32_t id = table_intern(&table->keys, &key, sizeof key);
    if (id < report->sites.count)
        return id;
    struct code_site site = {
        .offset = key.offset, .object = (uint32_t)key.object, .is_kernel = is_kernel};
    if (mapping)
        site.object_name =
            names_add(&report->names, text_base_name(history->objects.items[site.object].path));
    vec_push(&report->sites, site);
    return id;
}

static int compare_sites(const void *left, const void *right)
{
    const struct code_site *a = *(struct code_site *const *)left;
    const struct code_site *b = *(struct code_site *const *)right;
    return a->object != b->object ? COMPARE(a->object, b->object) : COMPARE(a->offset, b->offset);
}

/* An atomic operation's own source line, in a header of the C++ library, helps nobody. */
static const struct source_frame *frame_to_show(const struct source_frame *frame)
{
    while (frame->inlined_into && frame->file &&
           (text_starts_with(frame->file, "/usr/") || text_starts_with(frame->file, "/rustc/")))
        frame = frame->inlined_into;
    return frame;
}

static void name_sites(const struct c2c_report *report, struct code_site **sites, size_t count)
{
    struct symbolizer *symbolizer = report->source->symbolizer;
    struct code_place *places = mem_array(struct code_place, count);
    for (size_t i = 0; i < count; i++)
        places[i].offset = sites[i]->offset;
    symbolizer_resolve(symbolizer, sites[0]->object,
                       report->options.omits_source ? 0 : WANT_LINES | WANT_INLINES, places, count);
    bool lacks_names = false;
    for (size_t i = 0; i < count; i++) {
        lacks_names |= !places[i].frame;
        if (!places[i].frame)
            continue;
        const struct source_frame *frame = frame_to_show(places[i].frame);
        sites[i]->file = frame->file;
        sites[i]->source_line = frame->line;
        while (frame->inlined_into)
            frame = frame->inlined_into;
        sites[i]->function = frame->function;
    }
    const char *problem = lacks_names ? symbolizer_problem(symbolizer, sites[0]->object) : NULL;
    if (problem)
        notice_warning("%s", problem);
    free(places);
}

void site_table_finish(struct site_table *table)
{
    VEC(struct code_site *) sorted = {0};
    vec_each(site, &table->report->sites) {
        if (site->object != NO_ID)
            vec_push(&sorted, site);
    }
    vec_sort(&sorted, compare_sites);
    for (size_t first = 0, end = 0; first < sorted.count; first = end) {
        while (end < sorted.count && sorted.items[end]->object == sorted.items[first]->object)
            end++;
        name_sites(table->report, sorted.items + first, end - first);
    }
    vec_free(&sorted);
    table_free(&table->keys);
}
