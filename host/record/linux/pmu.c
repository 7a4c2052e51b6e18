#include "record/linux/pmu.h"

#include "base/text.h"
#include "record/linux/kernel_files.h"

#include <inttypes.h>

/* The PMU whose terms are being applied. */
struct pmu {
    const char *root, *name;
    struct linux_event *event;
};

void pmu_list_events(const char *root, pmu_event_list *found, struct arena *texts)
{
    text_list pmus = {0};
    kernel_entries(&pmus, texts, "%s", root);
    vec_each(pmu, &pmus) {
        text_list names = {0};
        kernel_entries(&names, texts, "%s/%s/events", root, *pmu);
        vec_each(name, &names) {
            if (!strchr(*name, '.')) /* NAME.scale and the like */
                vec_push(found, (struct pmu_event){*pmu, *name});
        }
        vec_free(&names);
    }
    vec_free(&pmus);
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
    return text_equals(name, "config")    ? &attr->config
           : text_equals(name, "config1") ? &attr->config1
           : text_equals(name, "config2") ? &attr->config2
                                          : NULL;
}

/* A format reads like "config:0-7,32-35". The value's low bits go to the first range. */
static struct error *apply_format(const struct pmu *pmu, const char *term, char *format,
                                  uint64_t value)
{
    char *next = format;
    __u64 *word = config_word(&pmu->event->attr, strsep(&next, ":"));
    if (!word || !next)
        return error_usage("term '%s' of PMU %s has a format that is not known", term, pmu->name);
    uint64_t left = value;
    do {
        uint64_t first = strtoul(next, &next, 10);
        uint64_t last = *next == '-' ? strtoul(next + 1, &next, 10) : first;
        for (uint64_t bit = first; bit <= last && bit < 64; bit++, left >>= 1)
            *word = (*word & ~(1ULL << bit)) | (left & 1) << bit;
    } while (*next++ == ',');
    return left ? error_usage("0x%" PRIx64 " is too large for term '%s'", value, term) : NULL;
}

static struct error *apply_number(const struct pmu *pmu, const char *term, uint64_t value)
{
    struct perf_event_attr *attr = &pmu->event->attr;
    __u64 *word = config_word(attr, term);
    if (text_equals(term, "period") || text_equals(term, "freq")) {
        attr->freq = text_equals(term, "freq");
        word = &attr->sample_period;
    }
    if (word) {
        *word = value;
        return NULL;
    }
    char *format = kernel_text("%s/%s/format/%s", pmu->root, pmu->name, term);
    struct error *error =
        format ? apply_format(pmu, term, format, value)
               : error_usage("PMU %s has no event or term '%s'; see 'bareperf list %s'", pmu->name,
                             term, pmu->name);
    free(format);
    return error;
}

static struct error *apply_terms(const struct pmu *pmu, const char *terms, bool allows_names);

static struct error *apply_named_event(const struct pmu *pmu, const char *name, const char *terms)
{
    char *scale = kernel_text("%s/%s/events/%s.scale", pmu->root, pmu->name, name);
    pmu->event->scale = scale ? strtod(scale, NULL) : 0;
    free(scale);
    free(pmu->event->unit);
    pmu->event->unit = kernel_text("%s/%s/events/%s.unit", pmu->root, pmu->name, name);
    return apply_terms(pmu, terms, false);
}

static struct error *apply_term(const struct pmu *pmu, char *term, bool allows_names)
{
    char *value = term;
    strsep(&value, "=");
    if (value && text_equals(term, "name")) {
        free(pmu->event->name);
        pmu->event->name = mem_string(value);
        return NULL;
    }
    if (value && text_equals(value, "?")) /* a named event leaves this to the user */
        return NULL;
    uint64_t number = 1;
    if (value && !text_to_number(value, &number))
        return error_usage("the value of term '%s' is not a number", term);

    char *named =
        allows_names && !value ? kernel_text("%s/%s/events/%s", pmu->root, pmu->name, term) : NULL;
    struct error *error =
        named ? apply_named_event(pmu, term, named) : apply_number(pmu, term, number);
    free(named);
    return error;
}

static struct error *apply_terms(const struct pmu *pmu, const char *terms, bool allows_names)
{
    char *copy = mem_string(terms);
    struct error *error = NULL;
    for (char *next = copy; next && !error;) {
        char *term = strsep(&next, ",");
        term += strspn(term, " ");
        if (*term)
            error = apply_term(pmu, term, allows_names);
    }
    free(copy);
    return error;
}

struct error *pmu_configure(struct linux_event *event, const char *root, const char *pmu,
                            const char *terms)
{
    int64_t type = kernel_number(-1, "%s/%s/type", root, pmu);
    if (type < 0) {
        event->attr.type = PERF_TYPE_RAW;
        event_set_problem(event, error_new("this machine has no PMU named '%s'", pmu));
        return NULL;
    }
    event->attr.type = (uint32_t)type;
    TRY(apply_terms(&(struct pmu){root, pmu, event}, terms, true));

    struct event_part part = {event->attr.type, event->attr.config, {0}};
    kernel_id_ranges(&part.cpus, "%s/%s/cpus", root, pmu);
    if (!part.cpus.count) {
        kernel_id_ranges(&part.cpus, "%s/%s/cpumask", root, pmu);
        event->is_uncore = part.cpus.count > 0;
    }
    if (part.cpus.count)
        vec_push(&event->parts, part);
    return NULL;
}
