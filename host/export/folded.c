/* Folded stacks: the task, the frames from the root, and a weight, one stack to a line. */
#include "base/table.h"
#include "base/text.h"
#include "export/export.h"
#include "profile/query.h"
#include "read/text/lines.h"

#include <ctype.h>

/* Frames that differ in more than their names must still make one line. */
struct folded_stack {
    uint32_t parent, word; /* the key */
    struct total total;
};

struct folder {
    struct names words;
    TABLE(struct folded_stack) stacks;
    struct out scratch;
};

static uint32_t word_for(struct folder *folder, const char *name)
{
    folder->scratch.size = 0;
    out_inert(&folder->scratch, name);
    for (size_t i = 0; i < folder->scratch.size; i++) {
        if (folder->scratch.data[i] == ';')
            folder->scratch.data[i] = ':';
    }
    return names_id(&folder->words, folder->scratch.data, folder->scratch.size);
}

/* Whether a reader would take the start of a line for a timestamp or a heading, or trim it. */
static bool misleads_readers(const char *task, const char *inert)
{
    char *line = mem_format("%s;", inert);
    size_t size = strlen(line);
    const char *colon = strstr(task, ": ");
    bool misleads = is_blank(*task) || strstr(task, "\\x") ||
                    strlen(line_clean(line, size)) != size ||
                    (colon && colon > task && is_digit(colon[-1]));
    free(line);
    return misleads;
}

static uint32_t word_for_task(struct folder *folder, const char *task)
{
    uint32_t word = word_for(folder, task);
    if (!misleads_readers(task, folder->words.texts.items[word]))
        return word;
    struct out escaped = {0};
    for (const char *at = task; *at; at++)
        out_format(&escaped, isalnum((uint8_t)*at) ? "%c" : "\\x%02x", (uint8_t)*at);
    word = word_for(folder, out_string(&escaped));
    out_abandon(&escaped);
    return word;
}

static uint32_t stack_for(struct folder *folder, uint32_t parent, uint32_t word)
{
    struct folded_stack stack = {.parent = parent, .word = word};
    return table_intern(&folder->stacks, &stack, offsetof(struct folded_stack, total));
}

/*
 * The format has no objects, so a word names its object where a caller calls two of that name. The
 * roots are left as they are: a program and its loader both have a _start.
 */
static bool needs_object(const struct row_table *table, const struct node *node)
{
    const struct node *nodes = table->nodes.items;
    const struct frame *frames = table->profile->frames.items;
    const struct frame *frame = &frames[node->frame];
    if (!frame->function_in_object || node->parent == NO_ID)
        return false;
    for (uint32_t id = nodes[node->parent].first_child; id != NO_ID; id = nodes[id].next_sibling) {
        if (frames_differ_in_object_alone(frame, &frames[nodes[id].frame]))
            return true;
    }
    return false;
}

static void fold(struct folder *folder, const struct row_table *table)
{
    const struct profile *profile = table->profile;
    uint32_t *frame_words = mem_array(uint32_t, profile->frames.count);
    for (size_t i = 0; i < profile->frames.count; i++)
        frame_words[i] = word_for(folder, profile->frames.items[i].function);

    uint32_t *folded = mem_array(uint32_t, table->nodes.count);
    for (size_t i = 0; i < table->nodes.count; i++) {
        const struct node *node = &table->nodes.items[i];
        const char *task = table->rows.items[node->row].context->task;
        uint32_t parent = node->parent == NO_ID
                              ? stack_for(folder, NO_ID, word_for_task(folder, task))
                              : folded[node->parent];
        uint32_t word =
            needs_object(table, node)
                ? word_for(folder, profile->frames.items[node->frame].function_in_object)
                : frame_words[node->frame];
        folded[i] = stack_for(folder, parent, word);
        total_add(&folder->stacks.items[folded[i]].total, node->ended);
    }
    free(folded);
    free(frame_words);
}

struct error *export_folded(const struct export_job *job, struct out *out)
{
    struct row_table table;
    query_run(&table, job->profile, &(struct query){.event = job->event, .keys = {{KEY_COMM}, 1}});
    struct folder folder = {0};
    fold(&folder, &table);
    row_table_free(&table);

    id_list words = {0};
    vec_each(stack, &folder.stacks) {
        if (!stack->total.samples)
            continue;
        vec_push(&words, stack->word);
        for (uint32_t id = stack->parent; id != NO_ID; id = folder.stacks.items[id].parent)
            vec_push(&words, folder.stacks.items[id].word);
        while (words.count) {
            out_text(out, folder.words.texts.items[words.items[--words.count]]);
            out_char(out, words.count ? ';' : ' ');
        }
        out_decimal(out, export_weight(job, stack->total), 0);
        out_char(out, '\n');
    }
    vec_free(&words);
    names_free(&folder.words);
    table_free(&folder.stacks);
    out_abandon(&folder.scratch);
    return NULL;
}
