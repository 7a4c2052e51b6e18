#include "view/c2c/view.h"
#include "view/html/writer.h"
#include "view/summary.h"

static void write_sources(struct page_writer *writer, const struct profile *profile)
{
    text_list texts = {0};
    vec_each(source, profile->sources)
        vec_push(&texts, source->recording->name);
    page_write_texts(writer, "files", &texts);
    texts.count = 0;
    if (profile->sources->count == 1)
        summary_list_machine(&profile->sources->items[0].recording->machine, &texts);
    page_write_texts(writer, "machine", &texts);
    vec_free(&texts);
}

static void write_quality(struct json *json, const struct profile *profile)
{
    const struct quality *quality = &profile->quality;
    json_unsigned(json, "lost", profile->lost);
    json_bool(json, "losses_unknown", profile->has_unknown_losses);
    json_bool(json, "user_mode_only", profile_modes(profile) == MODES_USER);
    json_unsigned(json, "filtered_out", profile->filtered_out);
    json_begin_object(json, "quality");
    json_unsigned(json, "samples", quality->samples);
    json_unsigned(json, "stackless", quality->stackless_waits.samples);
    json_unsigned(json, "named", quality->named);
    json_unsigned(json, "with_stack", quality->with_stack);
    json_unsigned(json, "whole", quality->whole);
    json_unsigned(json, "broken", quality->broken);
    json_end_object(json);
}

static void write_remarks(struct page_writer *writer, const struct profile *profile)
{
    struct out disturbance = {0};
    summary_write_disturbance(&disturbance, &profile->disturbance);
    page_write_text(writer, "disturbance", out_string(&disturbance));
    out_abandon(&disturbance);

    struct names names = {0};
    text_list lines = {0};
    summary_list_faults(profile, &names, &lines);
    page_write_texts(writer, "faults", &lines);
    vec_free(&lines);
    names_free(&names);
}

static void write_counts(struct page_writer *writer, const struct profile *profile)
{
    json_begin_array(&writer->json, "counts");
    vec_each(counted, &profile->counts) {
        struct out where = {0};
        out_text(&where, counted->task ? counted->task : "all tasks");
        if (counted->count.section != NO_ID)
            out_format(&where, ", section %u", counted->count.section);
        if (counted->count.cpu != NO_ID)
            out_format(&where, ", CPU %u", counted->count.cpu);
        json_begin_object(&writer->json, NULL);
        page_write_text(writer, "event", profile->events.items[counted->count.event].about.name);
        page_write_text(writer, "where", out_string(&where));
        json_unsigned(&writer->json, "value", counted->count.value);
        json_end_object(&writer->json);
        out_abandon(&where);
    }
    json_end_array(&writer->json);
}

void page_write_summary(struct page_writer *writer, const struct html_page *page)
{
    page_write_text(writer, "title", page->title);
    page_write_flags(writer, &page->options->flags);
    page_write_texts(writer, "notes", &page->options->notes);
    page_write_texts(writer, "warnings", page->warnings);
    if (page->contention)
        c2c_write_json(&writer->json, "contention", page->contention);
    write_sources(writer, page->profile);
    write_quality(&writer->json, page->profile);
    write_remarks(writer, page->profile);
    write_counts(writer, page->profile);
}
