#include "c2c/advice.h"

#include "base/text.h"

#include <inttypes.h>

enum {
    MOST_NAMED = 4
};

enum remedy {
    SEPARATE_FIELDS,
    PAD_ELEMENTS, /* the groups lie in different elements of one array */
    PAD_OBJECTS,  /* or in different objects of one type */
};

/* How each language keeps data apart. The line's size goes between the two parts. */
static const struct padding {
    const char *of_fields[2], *of_type[2];
} paddings[LANGUAGE_COUNT] = {
    [LANGUAGE_UNKNOWN] = {{"start each on a line of its own, as alignas(", ") does in C and C++"},
                          {"a type that is padded and aligned to ", " bytes"}},
    [LANGUAGE_C] = {{"start each on a line of its own, with alignas(", ") from <stdalign.h>"},
                    {"a struct whose first member has alignas(",
                     "), from <stdalign.h>. On the heap, that needs aligned_alloc()"}},
    [LANGUAGE_CPP] = {{"start each on a line of its own, with alignas(", ")"},
                      {"a struct that is declared with alignas(", ")"}},
    [LANGUAGE_RUST] = {{"wrap each in a struct that is marked #[repr(align(", "))]"},
                       {"a struct that is marked #[repr(align(", "))]"}},
    [LANGUAGE_GO] = {{"follow each with a field `_ [", "]byte`, in a struct"},
                     {"a struct that ends with a field `_ [", "]byte`"}},
};

/* That of the program's own code, if any access is known to come from there. */
static enum language language_of(const struct c2c_line *line, const struct c2c_report *report)
{
    uint64_t samples[LANGUAGE_COUNT] = {0};
    vec_each(access, &line->accesses) {
        const struct code_site *site = access_own_site(report, access);
        if (!site->is_runtime || site->language != LANGUAGE_C)
            samples[site->language] += access->samples;
    }
    samples[LANGUAGE_UNKNOWN] = 0;
    enum language best = LANGUAGE_UNKNOWN;
    for (enum language language = 0; language < LANGUAGE_COUNT; language++)
        best = samples[language] > samples[best] ? language : best;
    return best;
}

static const struct data_name *name_of(const struct c2c_line *line, const struct line_field *field)
{
    const struct line_access *best = &line->accesses.items[field->first_access];
    for (size_t i = 1; i < field->access_count; i++) {
        const struct line_access *access = &line->accesses.items[field->first_access + i];
        if (access->name.field_size > best->name.field_size)
            best = access;
    }
    return &best->name;
}

static const char *label_of(struct names *names, const struct line_field *field,
                            const struct data_name *name, enum language language)
{
    const char *path = name->field ? name->field : "";
    const char *dot = *path && *path != '[' ? "." : "";
    int64_t distance = field->offset - name->object_offset;
    if (name->variable && (name->type || name->object_size == field->size))
        return names_format(names, "%s%s%s", name->variable, dot, path);
    if (name->variable)
        return names_format(names, "%s+%" PRId64, name->variable, distance);
    if (name->is_element)
        return path;
    if (name->pointer && *path && (language == LANGUAGE_RUST || language == LANGUAGE_GO))
        return names_format(names, "%s%s%s", name->pointer, dot, path);
    if (name->pointer && *dot)
        return names_format(names, "%s->%s", name->pointer, path);
    if (name->pointer)
        return names_format(names, *path ? "(*%s)%s" : "*%s%s", name->pointer, path);
    if (name->type)
        return names_format(names, "%s%s%s at offset %u", path, *path ? " of " : "", name->type,
                            field->offset);
    return names_format(names, "offset %u", field->offset);
}

/*
 * If two paths first differ in an index, as "a[2].x" and "a[3].y" do: where that starts. Else -1.
 */
static int differing_index(const char *path, const char *other)
{
    int start = -1;
    for (int at = 0; path[at] && path[at] == other[at]; at++) {
        if (path[at] == '[' && path[at + 1] == ']')
            return at;
        start = path[at] == '[' ? at : path[at] == ']' ? -1 : start;
    }
    return start;
}

static enum remedy remedy_for(const struct c2c_line *line, const struct line_field *field,
                              const struct line_field *other)
{
    const struct data_name *a = name_of(line, field), *b = name_of(line, other);
    if (!a->type || a->type != b->type || a->variable != b->variable)
        return SEPARATE_FIELDS;
    if (a->is_element && a->object_offset == b->object_offset &&
        !strchr(strchr(a->field, ']'), '['))
        return SEPARATE_FIELDS;
    if (differing_index(field->label, other->label) >= 0)
        return PAD_ELEMENTS;
    return a->object_offset != b->object_offset ? PAD_OBJECTS : SEPARATE_FIELDS;
}

/* Another kind of object, which is only read. Padding the written one moves that away from it too.
 */
static bool is_bystander(const struct c2c_line *line, const struct line_field *field,
                         const struct line_field *other)
{
    return !field->writers.count && name_of(line, field)->type != name_of(line, other)->type;
}

static void write_labels(struct out *out, const struct c2c_line *line, uint32_t group)
{
    size_t count = 0;
    vec_each(field, &line->fields) {
        if (field->group == group && count++ < MOST_NAMED)
            out_format(out, "%s%s", count > 1 ? ", " : "", field->label);
    }
    if (count > MOST_NAMED)
        out_format(out, " and %zu more", count - MOST_NAMED);
}

static void advise_separating(struct out *out, const struct c2c_line *line, uint32_t line_size,
                              const struct padding *padding)
{
    out_text(out, "Separate ");
    for (uint32_t group = 0; group < MIN(line->group_count, MOST_NAMED); group++) {
        out_text(out, group == 0 ? "" : group == 1 ? " from " : "; and from ");
        write_labels(out, line, group);
    }
    out_format(out, "%s: %s%u%s.", line->group_count > MOST_NAMED ? "; and so on" : "",
               padding->of_fields[0], line_size, padding->of_fields[1]);
}

/* Padding a type helps only if no two groups lie in one instance of it. */
static void advise_moving(struct out *out, const struct c2c_line *line, uint32_t line_size,
                          const struct padding *padding)
{
    enum remedy remedy = SEPARATE_FIELDS;
    const struct line_field *one = NULL, *another = NULL;
    vec_each(field, &line->fields) {
        for (const struct line_field *other = line->fields.items; other < field; other++) {
            if (other->group != field->group && !is_bystander(line, field, other) &&
                !is_bystander(line, other, field) && (!one || remedy != SEPARATE_FIELDS)) {
                remedy = remedy_for(line, field, other);
                one = field;
                another = other;
            }
        }
    }
    if (!one || remedy == SEPARATE_FIELDS) {
        advise_separating(out, line, line_size, padding);
        return;
    }
    const struct data_name *name = name_of(line, one);
    if (remedy == PAD_ELEMENTS)
        out_format(out, "Threads use neighbouring elements of %.*s.",
                   differing_index(one->label, another->label), one->label);
    else
        out_format(out, "Threads use neighbouring objects of type %s (%" PRIu64 " bytes).",
                   name->type, name->object_size);
    out_format(out, " Give each a line of its own, by making it %s%u%s.", padding->of_type[0],
               line_size, padding->of_type[1]);
    if (line->line_count > 1)
        out_text(out, " Or let each thread work on a range of its own.");
}

static void advise_sharing_less(struct out *out, const struct c2c_line *line)
{
    const struct line_field *worst = NULL;
    size_t contended = 0;
    vec_each(field, &line->fields) {
        contended += field_is_contended(field);
        if (field_is_contended(field) && (!worst || field->samples > worst->samples))
            worst = field;
    }
    if (worst || line->verdict == VERDICT_TRUE_SHARING)
        out_format(out,
                   "%sThreads contend for %s, which padding cannot help: give each thread a copy, "
                   "or write less often.",
                   out->size ? " " : "", worst ? worst->label : "the same bytes");
    if (contended > 1 && !worst->is_seen_shared)
        out_text(out, " But if each field belongs to a short job that moves between threads, "
                      "padding does help. A longer recording may tell.");
}

void line_advise(struct c2c_line *line, struct c2c_report *report)
{
    enum language language = language_of(line, report);
    vec_each(field, &line->fields)
        field->label = label_of(&report->names, field, name_of(line, field), language);
    line->advice = "";
    if (!line->cost)
        return;
    struct out text = {0};
    if (!line->is_one_sided && line->verdict != VERDICT_TRUE_SHARING && line->group_count > 1)
        advise_moving(&text, line, report->line_size, &paddings[language]);
    if (!line->is_one_sided && line->verdict != VERDICT_FALSE_SHARING)
        advise_sharing_less(&text, line);
    if (!text.size)
        out_text(&text, "Too few samples show who else uses this line. Record for longer.");
    line->advice = names_add(&report->names, out_string(&text));
    out_abandon(&text);
}
