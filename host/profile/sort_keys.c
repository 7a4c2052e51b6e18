/* What each sort key means for a row. */
#include "base/text.h"
#include "profile/query.h"

const char *const sort_key_names[KEY_COUNT] = {
    [KEY_COMM] = "comm",     [KEY_PID] = "pid",         [KEY_TID] = "tid",
    [KEY_CPU] = "cpu",       [KEY_SECTION] = "section", [KEY_DSO] = "dso",
    [KEY_SYMBOL] = "symbol", [KEY_SRCLINE] = "srcline",
};

const char *const sort_key_headings[KEY_COUNT] = {
    [KEY_COMM] = "Task",     [KEY_PID] = "Pid",         [KEY_TID] = "Tid",
    [KEY_CPU] = "CPU",       [KEY_SECTION] = "Section", [KEY_DSO] = "Object",
    [KEY_SYMBOL] = "Symbol", [KEY_SRCLINE] = "Line",
};

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key)
{
    for (size_t i = 0; i < keys->count; i++) {
        if (keys->items[i] == key)
            return true;
    }
    return false;
}

bool sort_key_is_number(enum sort_key key)
{
    return key == KEY_PID || key == KEY_TID || key == KEY_CPU || key == KEY_SECTION;
}

uint32_t row_number(const struct row *row, enum sort_key key)
{
    const struct context *context = row->context;
    return key == KEY_PID   ? context->pid
           : key == KEY_TID ? context->tid
           : key == KEY_CPU ? context->cpu
                            : context->section;
}

const char *frame_label(const struct row_table *table, const struct frame *frame)
{
    if (table->query.labels)
        return table->query.labels[frame - table->profile->frames.items];
    bool needs_object = frame->function_in_object && !sort_keys_have(&table->query.keys, KEY_DSO);
    return needs_object ? frame->function_in_object : frame->function;
}

/* The text of a key that is no number; for a source line, its file. */
static const char *name_of(const struct row_table *table, const struct row *row, enum sort_key key)
{
    return key == KEY_COMM     ? row->context->task
           : key == KEY_DSO    ? table->profile->objects.items[row->frame->object].name
           : key == KEY_SYMBOL ? frame_label(table, row->frame)
           : row->frame->file  ? row->frame->file
                               : UNKNOWN_NAME;
}

const char *row_text(const struct row_table *table, const struct row *row, enum sort_key key,
                     struct out *scratch)
{
    scratch->size = 0;
    if (sort_key_is_number(key) && row_number(row, key) == NO_ID)
        return NO_ID_TEXT;
    if (sort_key_is_number(key))
        out_decimal(scratch, row_number(row, key), 0);
    else if (key == KEY_SRCLINE && row->frame->file)
        out_format(scratch, "%s:%u", text_base_name(row->frame->file), row->frame->line);
    else
        return name_of(table, row, key);
    return out_string(scratch);
}

int row_compare_keys(const struct row_table *table, const struct row *a, const struct row *b)
{
    for (size_t i = 0; i < table->query.keys.count; i++) {
        enum sort_key key = table->query.keys.items[i];
        int order = sort_key_is_number(key)
                        ? COMPARE(row_number(a, key), row_number(b, key))
                        : strcmp(name_of(table, a, key), name_of(table, b, key));
        if (!order && key == KEY_SRCLINE)
            order = COMPARE(a->frame->line, b->frame->line);
        if (order)
            return order;
    }
    return COMPARE(a->first_node, b->first_node);
}
