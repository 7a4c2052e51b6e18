#include "cli/layout_flags.h"

#include "base/text.h"
#include "view/script.h"

static struct error *add_report_field(struct report_fields *fields, const char *name)
{
    const char *names[FIELD_COUNT] = {[FIELD_SELF] = "overhead",
                                      [FIELD_CHILDREN] = "overhead_children",
                                      [FIELD_SAMPLES] = "sample",
                                      [FIELD_PERIOD] = "period"};
    for (size_t key = 0; key < KEY_COUNT; key++)
        names[key] = sort_key_names[key];
    name = text_equals(name, "sym") ? "symbol" : text_equals(name, "samples") ? "sample" : name;
    size_t field;
    TRY(flag_choice(name, names, FIELD_COUNT, &field));
    report_fields_add(fields, (unsigned)field);
    return NULL;
}

static struct error *set_report_fields(void *target, const char *value)
{
    text_list names = {0};
    struct error *error = flag_names(&names, value);
    for (size_t i = 0; !error && i < names.count; i++)
        error = add_report_field(target, names.items[i]);
    vec_free(&names);
    return error;
}

struct error *flag_separator(void *target, const char *value)
{
    *(const char **)target = text_equals(value, "\\t") ? "\t" : value;
    return *value ? NULL : error_usage("the separator is empty");
}

#define IN_REPORT(member) FLAG_AT(struct report_style, member)

const struct flag report_layout_flags[] = {
    {'F', "fields", "FIELDS", set_report_fields, IN_REPORT(fields),
     "the columns: overhead, overhead_children, sample, period and the keys of --sort"},
    {'t', "field-separator", "TEXT", flag_separator, IN_REPORT(separator),
     "put this between the columns, and no spaces"},
    {'q', "quiet", NULL, flag_true, IN_REPORT(is_quiet), "print the rows without any heading"},
    {0, "header", NULL, flag_true, IN_REPORT(shows_header),
     "first say where and how it was recorded"},
    {0, "header-only", NULL, flag_true, IN_REPORT(shows_only_header), "say only that"},
    {0},
};

bool layout_take_graph_word(struct report_style *style, const char *word)
{
    if (text_equals(word, "folded"))
        style->is_folded = true;
    else if (text_equals(word, "count"))
        style->chain_value = CHAIN_COUNT;
    else if (text_equals(word, "period"))
        style->chain_value = CHAIN_PERIOD;
    else
        return text_equals(word, "percent") || text_equals(word, "function");
    return true;
}

void layout_apply_fields(struct report_style *style)
{
    bool has_children = false;
    for (size_t i = 0; i < style->fields.count; i++) {
        unsigned field = style->fields.items[i];
        has_children |= field == FIELD_CHILDREN;
        if (field < KEY_COUNT && !sort_keys_have(&style->keys, (enum sort_key)field))
            style->keys.items[style->keys.count++] = (enum sort_key)field;
    }
    if (style->fields.count)
        style->shows_children = has_children;
}

bool layout_is_chosen(const struct report_style *style)
{
    return style->fields.count || style->separator || style->is_quiet || style->is_folded ||
           style->shows_header || style->shows_only_header;
}

/* In the order of the bits of enum script_field. */
static const char *const script_fields[] = {"comm",   "pid",   "tid",    "cpu", "time",
                                            "period", "event", "trace",  "ip",  "sym",
                                            "symoff", "dso",   "srcline"};

static struct error *change_script_field(struct script_style *style, const char *word)
{
    bool removes = *word == '-';
    size_t bit;
    struct error *error =
        flag_choice(word + (removes || *word == '+'), script_fields, COUNT_OF(script_fields), &bit);
    if (error) {
        struct error *advice = error_usage("%s; for another field, use perf", error->message);
        error_free(error);
        return advice;
    }
    style->fields = removes ? style->fields & ~(1U << bit) : style->fields | 1U << bit;
    return NULL;
}

/* Names with + or - change the usual fields, and plain ones replace them. */
static struct error *set_script_fields(void *target, const char *value)
{
    struct script_style *style = target;
    text_list words = {0};
    struct error *error = flag_names(&words, value);
    size_t changes = 0;
    vec_each(word, &words)
        changes += **word == '+' || **word == '-';
    if (!error && changes && changes < words.count)
        error = error_usage("give every field with + or -, or none");
    if (!changes)
        style->fields = 0;
    for (size_t i = 0; !error && i < words.count; i++)
        error = change_script_field(style, words.items[i]);
    vec_free(&words);
    return error;
}

#define IN_SCRIPT(member) FLAG_AT(struct script_style, member)

const struct flag script_layout_flags[] = {
    {'F', "fields", "FIELDS", set_script_fields, WHOLE,
     "of comm, pid, tid, cpu, time, period, event, trace, ip, sym, symoff, dso and srcline; "
     "+pid adds one, and -period drops one",
     CHOICES(script_fields)},
    {'G', "hide-call-graph", NULL, flag_true, IN_SCRIPT(hides_stacks), "print no call chains"},
    {0, "header", NULL, flag_true, IN_SCRIPT(shows_header),
     "first say where and how it was recorded"},
    {0, "header-only", NULL, flag_true, IN_SCRIPT(shows_only_header), "say only that"},
    {0},
};
