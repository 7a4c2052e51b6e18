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

/* An atomic operation's own name and line, in a header of the C++ library, help nobody. */
static void name_site(struct code_site *site, const struct source_frame *frame)
{
    site->language = language_of_frame(frame);
    while (frame->inlined_into && is_runtime_frame(frame))
        frame = frame->inlined_into;
    site->is_runtime |= is_runtime_frame(frame);
    site->function = frame->function;
    site->file = frame->file;
    site->source_line = frame->line;
}

static void name_sites(const struct c2c_report *report, struct code_site **sites, size_t count)
{
    struct code_place *places = mem_array(struct code_place, count);
    for (size_t i = 0; i < count; i++)
        places[i].offset = sites[i]->offset;
    symbolizer_resolve(report->source->symbolizer, sites[0]->object,
                       report->options.omits_source ? 0 : WANT_LINES | WANT_INLINES, places, count);
    for (size_t i = 0; i < count; i++) {
        sites[i]->is_runtime = is_runtime_object(sites[i]->object_name);
        if (places[i].frame)
            name_site(sites[i], places[i].frame);
    }
    free(places);
}

void site_table_name(struct site_table *table)
{
    VEC(struct code_site *) sorted = {0};
    while (table->named_count < table->report->sites.count) {
        struct code_site *site = &table->report->sites.items[table->named_count++];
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
}

static void warn_of_missing_names(const struct c2c_report *report)
{
    struct id_map warned = {0};
    vec_each(line, &report->lines) {
        vec_each(access, &line->accesses) {
            const struct code_site *site = access_own_site(report, access);
            if (site->function || site->object == NO_ID ||
                id_map_get(&warned, site->object) != NO_ID)
                continue;
            *id_map_at(&warned, site->object) = true;
            const char *problem = symbolizer_problem(report->source->symbolizer, site->object);
            if (problem)
                notice_warning("%s", problem);
        }
    }
    id_map_free(&warned);
}

void site_table_finish(struct site_table *table)
{
    site_table_name(table);
    warn_of_missing_names(table->report);
    table_free(&table->keys);
}
