/* The syntax of -e. */
#include "base/text.h"
#include "record/linux/event_names.h"
#include "record/linux/pmu.h"
#include "record/linux/tracefs.h"

#include <linux/hw_breakpoint.h>

#define MODIFIER_LETTERS "ukhpPGHDe"
#define BREAKPOINT_PREFIX "mem:"

enum {
    MAX_PRECISION = 3
};

struct parser {
    event_list *events;
    const char *pmu_root;
    struct arena texts;
};

size_t events_item_length(const char *list)
{
    bool in_group = false;
    bool in_terms = false;
    const char *item = list;
    const char *at = list;
    for (; *at && (*at != ',' || in_group || in_terms); at++) {
        if (*at == '{' || *at == '}')
            in_group = *at == '{';
        if (*at == '/' && !text_starts_with(item, BREAKPOINT_PREFIX))
            in_terms = !in_terms;
        if (*at == '{' || (*at == ',' && !in_terms))
            item = at + 1;
    }
    return (size_t)(at - list);
}

static bool is_made_of(const char *text, const char *letters)
{
    return *text && !text[strspn(text, letters)];
}

static void apply_modifiers(struct linux_event *event, const char *letters)
{
    struct perf_event_attr *attr = &event->attr;
    if (strpbrk(letters, "ukh")) {
        event->has_modes = true;
        attr->exclude_user = !strchr(letters, 'u');
        attr->exclude_kernel = !strchr(letters, 'k');
        attr->exclude_hv = !strchr(letters, 'h');
    }
    if (strpbrk(letters, "GH")) {
        attr->exclude_guest = !strchr(letters, 'G');
        attr->exclude_host = !strchr(letters, 'H');
    }
    attr->pinned |= strchr(letters, 'D') && !event->joins_group;
    attr->exclusive |= strchr(letters, 'e') && !event->joins_group;
    event->is_most_precise |= strchr(letters, 'P') != NULL;
    for (; *letters; letters++) {
        if (*letters == 'p' && attr->precise_ip < MAX_PRECISION)
            attr->precise_ip++;
    }
    if (event->is_most_precise)
        attr->precise_ip = MAX_PRECISION;
}

/* Applies them to the events from `first` on. */
static struct error *parse_modifiers(struct parser *parser, size_t first, const char *letters)
{
    letters += *letters == ':';
    if (*letters && !is_made_of(letters, MODIFIER_LETTERS))
        return error_usage("'%s' is not a list of modifiers (%s)", letters, MODIFIER_LETTERS);
    for (size_t i = first; i < parser->events->count; i++)
        apply_modifiers(&parser->events->items[i], letters);
    return NULL;
}

static struct linux_event *add_event(struct parser *parser, const char *name, uint32_t type)
{
    return events_add(parser->events, name, &(struct perf_event_attr){.type = type});
}

static struct error *unknown_event(const char *name, const pmu_event_list *pmu_events)
{
    struct suggestion meant = {.typed = name};
    for (const struct event_name *known = event_names; known->spellings[0]; known++) {
        for (size_t i = 0; i < COUNT_OF(known->spellings) && known->spellings[i]; i++)
            suggestion_offer(&meant, known->spellings[i]);
    }
    vec_each(event, pmu_events)
        suggestion_offer(&meant, event->name);
    if (meant.best)
        return error_usage("unknown event '%s'; did you mean '%s'?", name, meant.best);
    return error_usage("unknown event '%s'; see 'bareperf list'", name);
}

static struct error *parse_pmu_event_name(struct parser *parser, const char *text, const char *name)
{
    pmu_event_list all = {0};
    pmu_event_list matches = {0};
    pmu_list_events(parser->pmu_root, &all, &parser->texts);
    vec_each(event, &all) {
        if (text_equals(event->name, name))
            vec_push(&matches, *event);
    }
    struct error *error = matches.count ? NULL : unknown_event(name, &all);
    for (size_t i = 0; !error && i < matches.count; i++) {
        const char *pmu = matches.items[i].pmu;
        const char *shown =
            matches.count == 1 ? text : arena_format(&parser->texts, "%s/%s/", pmu, name);
        error = pmu_configure(add_event(parser, shown, 0), parser->pmu_root, pmu, name);
    }
    vec_free(&all);
    vec_free(&matches);
    return error;
}

static struct error *parse_name(struct parser *parser, const char *text, const char *name)
{
    const struct event_name *known = event_name_find(name);
    uint64_t code;
    if (known)
        events_add_named(parser->events, known, text, parser->pmu_root);
    else if (*name == 'r' && text_to_number(arena_format(&parser->texts, "0x%s", name + 1), &code))
        add_event(parser, text, PERF_TYPE_RAW)->attr.config = code;
    else
        return parse_pmu_event_name(parser, text, name);
    return NULL;
}

static struct error *unknown_tracepoint(struct parser *parser, const char *root, const char *text)
{
    text_list all = {0};
    tracefs_match(root, "*", "*", &all, &parser->texts);
    struct suggestion meant = {.typed = text};
    vec_each(tracepoint, &all)
        suggestion_offer(&meant, tracepoint_name(*tracepoint, &parser->texts));
    vec_free(&all);
    if (meant.best)
        return error_usage("unknown tracepoint '%s'; did you mean '%s'?", text, meant.best);
    return error_usage("unknown tracepoint '%s'; see 'bareperf list tracepoint'", text);
}

static struct error *parse_tracepoints(struct parser *parser, const char *text,
                                       const char *subsystems, const char *names)
{
    const char *root;
    struct error *refusal = tracefs_root(&root);
    if (refusal) {
        event_set_problem(add_event(parser, text, PERF_TYPE_TRACEPOINT), refusal);
        return NULL;
    }
    text_list found = {0};
    tracefs_match(root, subsystems, names, &found, &parser->texts);
    if (!found.count)
        return unknown_tracepoint(parser, root, text);
    vec_each(tracepoint, &found) {
        const char *name =
            strpbrk(text, "*?[") ? tracepoint_name(*tracepoint, &parser->texts) : text;
        struct linux_event *event = add_event(parser, name, PERF_TYPE_TRACEPOINT);
        uint64_t id;
        event_set_problem(event, tracefs_id(root, *tracepoint, &id));
        event->attr.config = id;
        event->attr.sample_type = PERF_SAMPLE_RAW;
        event->tracepoint = mem_string(*tracepoint);
    }
    vec_free(&found);
    return NULL;
}

/* mem:ADDRESS[/LENGTH][:rwx]. Moves `rest` past it. */
static struct error *parse_breakpoint(struct parser *parser, const char *text, char **rest)
{
    struct perf_event_attr *attr = &add_event(parser, text, PERF_TYPE_BREAKPOINT)->attr;
    char *length_text = strsep(rest, ":");
    uint64_t address;
    uint64_t length = HW_BREAKPOINT_LEN_4;
    if (!text_to_number(strsep(&length_text, "/"), &address) ||
        (length_text && !text_to_number(length_text, &length)))
        return error_usage("'%s' is not mem:ADDRESS[/LENGTH][:rwx]", text);
    const char *access = *rest && strspn(*rest, "rwx") ? strsep(rest, ":") : "rw";
    attr->bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0U) |
                    (strchr(access, 'w') ? HW_BREAKPOINT_W : 0U) |
                    (strchr(access, 'x') ? HW_BREAKPOINT_X : 0U);
    attr->bp_addr = address;
    attr->bp_len = attr->bp_type == HW_BREAKPOINT_X && !length_text ? sizeof(long) : length;
    return NULL;
}

/* pmu/terms/, or one of the common names with terms, as in cycles/period=1000/. */
static struct error *parse_terms(struct parser *parser, const char *text, char **rest)
{
    const char *name = strsep(rest, "/");
    const char *terms = strsep(rest, "/");
    if (!*rest)
        return error_usage("'%s' lacks its closing slash", text);
    if (!event_name_find(name))
        return pmu_configure(add_event(parser, text, 0), parser->pmu_root, name, terms);

    TRY(parse_name(parser, text, name));
    struct linux_event *event = vec_last(parser->events);
    const char *equals = strchr(terms, '=');
    uint64_t number;
    event->attr.freq = text_starts_with(terms, "freq=");
    if (!(event->attr.freq || text_starts_with(terms, "period=")) ||
        !text_to_number(equals + 1, &number))
        return error_usage("'%s' takes only period=N or freq=N", name);
    uint64_t factor = event->attr.freq ? 1 : event->divisor;
    if (!number || number > INT64_MAX / factor)
        return error_usage("the rate of '%s' is out of range", text);
    event->attr.sample_period = number * factor;
    return NULL;
}

static struct error *parse_event(struct parser *parser, const char *text)
{
    size_t first = parser->events->count;
    char *rest = arena_string(&parser->texts, text);
    if (text_starts_with(text, BREAKPOINT_PREFIX)) {
        rest += strlen(BREAKPOINT_PREFIX);
        TRY(parse_breakpoint(parser, text, &rest));
    } else if (strchr(text, '/')) {
        TRY(parse_terms(parser, text, &rest));
    } else {
        const char *name = strsep(&rest, ":");
        if (!rest || is_made_of(rest, MODIFIER_LETTERS) || event_name_find(name))
            TRY(parse_name(parser, text, name));
        else
            TRY(parse_tracepoints(parser, text, name, strsep(&rest, ":")));
    }
    return parse_modifiers(parser, first, rest ? rest : "");
}

static struct error *parse_group(struct parser *parser, const char *text)
{
    const char *end = strchr(text, '}');
    if (!end || end == text + 1)
        return error_usage("'%s' is not a group such as {cycles,instructions}", text);
    size_t first = parser->events->count;
    const char *next = arena_copy(&parser->texts, text + 1, (size_t)(end - text - 1));
    do {
        size_t length = events_item_length(next);
        TRY(parse_event(parser, arena_copy(&parser->texts, next, length)));
        next += length;
    } while (*next++);
    for (size_t i = first + 1; i < parser->events->count; i++)
        parser->events->items[i].joins_group = true;
    return parse_modifiers(parser, first, end + 1);
}

struct error *events_parse(event_list *events, const char *text, const char *pmu_root)
{
    struct parser parser = {events, pmu_root ? pmu_root : PMU_ROOT, {0}};
    struct error *error = *text == '{' ? parse_group(&parser, text) : parse_event(&parser, text);
    arena_free(&parser.texts);
    return error;
}

static struct error *add_filter(struct linux_event *event, const char *condition)
{
    if (event->attr.type != PERF_TYPE_TRACEPOINT && !event->problem)
        return error_usage("--filter is for tracepoints, and %s is none", event->name);
    char *earlier = event->filter;
    event->filter =
        earlier ? mem_format("(%s) && (%s)", earlier, condition) : mem_string(condition);
    free(earlier);
    return NULL;
}

static struct error *parse_item(event_list *events, const struct measure_options *options,
                                size_t item)
{
    size_t first = events->count;
    TRY(events_parse(events, options->events.items[item], NULL));
    vec_each(filter, &options->filters) {
        for (size_t i = first; item >= filter->first && item < filter->end && i < events->count;
             i++)
            TRY(add_filter(&events->items[i], filter->text));
    }
    return NULL;
}

struct error *events_parse_options(event_list *events, const struct measure_options *options)
{
    for (size_t item = 0; item < options->events.count; item++)
        TRY(parse_item(events, options, item));
    if (options->is_prescaled)
        events_prescale(events);
    return NULL;
}
