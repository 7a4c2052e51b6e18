#include "view/html/writer.h"

#include "base/text.h"

struct page_writer page_begin(struct out *out)
{
    struct page_writer writer = {.json = {.out = out}};
    json_begin_object(&writer.json, NULL);
    page_text_id(&writer, "");
    return writer;
}

void page_end(struct page_writer *writer)
{
    json_break_line(&writer->json);
    page_write_texts(writer, "texts", &writer->texts.texts);
    json_end_object(&writer->json);
    out_abandon(&writer->scratch);
    names_free(&writer->texts);
}

void page_write_text(struct page_writer *writer, const char *key, const char *text)
{
    writer->scratch.size = 0;
    out_inert(&writer->scratch, text);
    json_string(&writer->json, key, out_string(&writer->scratch));
}

void page_write_texts(struct page_writer *writer, const char *key, const text_list *texts)
{
    json_begin_array(&writer->json, key);
    vec_each(text, texts)
        page_write_text(writer, NULL, *text);
    json_end_array(&writer->json);
}

void page_write_word(struct page_writer *writer, const char *key, const char *text)
{
    writer->scratch.size = 0;
    out_shell_word(&writer->scratch, text);
    json_string(&writer->json, key, out_string(&writer->scratch));
}

uint32_t page_text_id(struct page_writer *writer, const char *text)
{
    return text ? names_id(&writer->texts, text, strlen(text)) : 0;
}

void page_write_flags(struct page_writer *writer, const html_flags *flags)
{
    struct json *json = &writer->json;
    json_begin_array(json, "flags");
    vec_each(flag, flags) {
        json_begin_object(json, NULL);
        if (flag->name)
            json_string(json, "name",
                        names_add_bytes(&writer->texts, flag->name, flag->name_length));
        if (flag->value)
            page_write_word(writer, "word", flag->value);
        json_bool(json, "is_filter", flag->is_filter);
        json_end_object(json);
    }
    json_end_array(json);
}

void page_begin_event(struct page_writer *writer, const char *key, const struct event *event)
{
    struct json *json = &writer->json;
    json_begin_object(json, key);
    page_write_text(writer, "name", event->name);
    page_write_word(writer, "word", event->name);
    json_unsigned(json, "unit_ns", event_unit_ns(event->unit));
    json_bool(json, "is_bytes", event->unit == UNIT_BYTES);
    json_bool(json, "is_of_heap", event->heap_measure != HEAP_UNMEASURED);
    json_bool(json, "is_estimate", event->is_estimate);
    json_bool(json, "is_uncertain", event->is_uncertain);
}

void page_write_flame(struct page_writer *writer, const struct flame *flame, const uint32_t *order)
{
    struct packed functions = {.names = {"name", "object", "kind"}};
    vec_each(function, &flame->functions)
        packed_add_row(&functions, page_text_id(writer, function->name),
                       page_text_id(writer, function->object), function->kind);
    packed_finish(&functions, &writer->json, "functions");

    /* Each node has the number of nodes that end before it. */
    struct packed nodes = {.names = {"closes", "function", "isInlined"}};
    uint32_t open_count = 0;
    for (size_t place = 0; place < flame->nodes.count; place++) {
        const struct flame_node *node = &flame->nodes.items[order[place]];
        packed_add_row(&nodes, open_count - node->depth, node->function, node->is_inlined);
        open_count = node->depth + 1;
    }
    packed_finish(&nodes, &writer->json, "nodes");
}
