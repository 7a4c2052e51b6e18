#include "record/run/catalogue.h"

#include "base/text.h"
#include "record/linux/access.h"
#include "record/linux/descriptors.h"
#include "record/linux/event_names.h"
#include "record/linux/pmu.h"
#include "record/linux/tracefs.h"

#include <fnmatch.h>
#include <strings.h>

struct kind {
    const char *label, *short_name;
};

/* The first three are LiteOS-A's. */
static const struct kind kinds[] = {
    [FAMILY_HARDWARE] = {"Hardware event", "hw"},
    [FAMILY_TIMED] = {"Timed event", "timed"},
    [FAMILY_SOFTWARE] = {"Software event", "sw"},
    [FAMILY_CACHE] = {"Cache event", "hwcache"},
};
static const struct kind pmu_kind = {"PMU event", "pmus"};
static const struct kind tracepoint_kind = {"Tracepoint event", "tracepoints"};

struct error *catalogue_try(const char *name)
{
    event_list events = {0};
    events_add_named(&events, event_name_find(name), name, PMU_ROOT);
    struct linux_event *event = &events.items[0];
    struct error *error = access_check(ACCESS_OWN_TASKS);
    if (!error && event->problem)
        error = error_new("%s", event->problem);
    /* Closing a tracepoint takes tens of milliseconds, so it is opened only if there is doubt. */
    bool is_sure = event->is_allocator ||
                   (event->attr.type == PERF_TYPE_TRACEPOINT &&
                    access_accepts((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                                            .config = PERF_COUNT_SW_DUMMY}));
    if (!error && !is_sure && !event_needs_switch_records(event)) {
        struct scope self = {.tids = {.items = (uint32_t[]){0}, .count = 1}};
        descriptor_list descriptors = {0};
        error = descriptors_open(&descriptors, event, &self, false, NULL);
        descriptors_close(&descriptors);
    }
    events_free(&events);
    return error;
}

static bool names_kind(const char *pattern, const struct kind *kind)
{
    size_t length = strcspn(kind->label, " ");
    return strcasecmp(pattern, kind->short_name) == 0 ||
           (strlen(pattern) == length && strncasecmp(pattern, kind->label, length) == 0);
}

static bool is_a_kind(const char *pattern)
{
    bool is_kind = names_kind(pattern, &pmu_kind) || names_kind(pattern, &tracepoint_kind);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        is_kind |= names_kind(pattern, &kinds[i]);
    return is_kind;
}

static bool is_wanted(char *const *patterns, const struct kind *kind, const char *name)
{
    for (char *const *pattern = patterns; *pattern; pattern++) {
        if (is_a_kind(*pattern) ? names_kind(*pattern, kind)
                                : strcasestr(name, *pattern) || fnmatch(*pattern, name, 0) == 0)
            return true;
    }
    return !*patterns;
}

/* Frees `refusal`, which may be NULL. */
static struct catalogue_entry *add_entry(struct catalogue *catalogue, const char *name,
                                         const struct kind *kind, struct error *refusal)
{
    struct catalogue_entry *entry = vec_add(&catalogue->entries);
    entry->name = name;
    entry->kind = kind->label;
    entry->reason = refusal ? arena_string(&catalogue->texts, refusal->message) : NULL;
    error_free(refusal);
    return entry;
}

static void add_named_events(struct catalogue *catalogue, char *const *patterns)
{
    for (const struct event_name *known = event_names; known->spellings[0]; known++) {
        const struct kind *kind = &kinds[known->family];
        size_t count = 0;
        bool is_shown = false;
        for (; count < COUNT_OF(known->spellings) && known->spellings[count]; count++)
            is_shown |= is_wanted(patterns, kind, known->spellings[count]);
        if (!is_shown)
            continue;
        struct catalogue_entry *entry =
            add_entry(catalogue, known->spellings[0], kind, catalogue_try(known->spellings[0]));
        entry->aliases = known->spellings + 1;
        entry->alias_count = count - 1;
        if (entry->reason && known->family == FAMILY_CACHE && !*patterns)
            catalogue->entries.count--;
    }
}

static void add_pmu_events(struct catalogue *catalogue, char *const *patterns)
{
    pmu_event_list events = {0};
    pmu_list_events(PMU_ROOT, &events, &catalogue->texts);
    vec_each(event, &events) {
        const char *name = arena_format(&catalogue->texts, "%s/%s/", event->pmu, event->name);
        if (is_wanted(patterns, &pmu_kind, name))
            add_entry(catalogue, name, &pmu_kind, access_check(ACCESS_OWN_TASKS));
    }
    vec_free(&events);
}

static void add_tracepoints(struct catalogue *catalogue, char *const *patterns)
{
    const char *root;
    struct error *refusal = tracefs_root(&root);
    if (refusal || !*patterns) {
        bool has_colon = *patterns && strchr(*patterns, ':');
        if (has_colon || is_wanted(patterns, &tracepoint_kind, ""))
            add_entry(catalogue, "SUBSYSTEM:TRACEPOINT", &tracepoint_kind, refusal);
        else
            error_free(refusal);
        return;
    }
    text_list all = {0};
    tracefs_match(root, "*", "*", &all, &catalogue->texts);
    vec_each(tracepoint, &all) {
        const char *name = tracepoint_name(*tracepoint, &catalogue->texts);
        if (is_wanted(patterns, &tracepoint_kind, name))
            add_entry(catalogue, name, &tracepoint_kind, NULL);
    }
    vec_free(&all);
}

void catalogue_build(struct catalogue *catalogue, char *const *patterns)
{
    add_named_events(catalogue, patterns);
    add_pmu_events(catalogue, patterns);
    add_tracepoints(catalogue, patterns);
}

void catalogue_free(struct catalogue *catalogue)
{
    vec_free(&catalogue->entries);
    arena_free(&catalogue->texts);
}
