#include "cli/analysis.h"

#include "base/notice.h"
#include "base/text.h"
#include "cli/measure_flags.h"
#include "profile/stack_limit.h"
#include "profile/timing/span_windows.h"

#include <ctype.h>
#include <sys/stat.h>

/* Seconds with up to nine decimals, read exactly: a double cannot hold a machine's uptime in ns. */
static bool read_seconds(const char **text, uint64_t *nanoseconds)
{
    uint64_t value = 0;
    for (; isdigit((uint8_t) * *text); ++*text) {
        if (value >= UINT64_MAX / 10000000000U)
            return false;
        value = value * 10 + (uint64_t)(**text - '0');
    }
    bool has_fraction = **text == '.';
    *text += has_fraction;
    for (int place = 0; place < 9; place++) {
        bool has_digit = has_fraction && isdigit((uint8_t) * *text);
        value = value * 10 + (has_digit ? (uint64_t)(*(*text)++ - '0') : 0);
    }
    *nanoseconds = value;
    return true;
}

static struct error *flag_time_span(void *target, const char *value)
{
    struct filter *filter = target;
    const char *next = value;
    filter->has_time = true;
    filter->last_time = UINT64_MAX;
    if (!read_seconds(&next, &filter->first_time) || *next++ != ',' ||
        (*next && !read_seconds(&next, &filter->last_time)) || *next)
        return error_usage("'%s' is not START,END in seconds, as `script` prints them", value);
    if (filter->first_time > filter->last_time)
        return error_usage("'%s' ends before it starts", value);
    return NULL;
}

struct error *analysis_read_duration(const char *text, uint64_t *nanoseconds)
{
    static const struct {
        const char *name;
        uint64_t per_second;
    } units[] = {{"s", 1}, {"ms", 1000}, {"us", 1000000}, {"\u00b5s", 1000000}, {"ns", 1000000000}};
    const char *unit = text;
    uint64_t billionths;
    bool is_number = isdigit((uint8_t)text[text[0] == '.']) && read_seconds(&unit, &billionths);
    for (size_t i = 0; is_number && i < COUNT_OF(units); i++) {
        if (text_equals(unit + (*unit == ' '), units[i].name)) {
            *nanoseconds = billionths / units[i].per_second;
            return NULL;
        }
    }
    return error_usage("'%s' is not a time with a unit, such as 800ns, 50us, 1.5ms or 2s", text);
}

static struct error *flag_span_limit(void *target, const char *value)
{
    struct filter *filter = target;
    filter->has_span_limit = true;
    return analysis_read_duration(value, &filter->span_limit);
}

static struct error *add_sort_key(struct sort_keys *keys, const char *name)
{
    name = text_equals(name, "sym") ? "symbol" : text_equals(name, "task") ? "comm" : name;
    size_t key;
    TRY(flag_choice(name, sort_key_names, KEY_COUNT, &key));
    if (!sort_keys_have(keys, (enum sort_key)key))
        keys->items[keys->count++] = (enum sort_key)key;
    return NULL;
}

struct error *flag_sort_keys(void *target, const char *value)
{
    struct sort_keys *keys = target;
    text_list names = {0};
    struct error *error = flag_names(&names, value);
    keys->count = 0;
    for (size_t i = 0; !error && i < names.count; i++)
        error = add_sort_key(keys, names.items[i]);
    vec_free(&names);
    return error;
}

#define AT(member) FLAG_AT(struct analysis, member)

const struct flag analysis_input_flags[] = {
    {'i', "input", "FILE", flag_each_text, AT(paths),
     "a recording of any format, or - for a pipe (perf.data); repeat to merge"},
    {0},
};

const struct flag analysis_symbol_flags[] = {
    {0, "elf", "FILE", flag_each_text, AT(symbols.elf_paths),
     "the firmware, or a program that is not where the recording says; may be repeated"},
    {0, "symbols", "FILE", flag_text, AT(symbols.listing_path), "an nm listing, in place of --elf"},
    {0, "sysroot|symfs", "DIR", flag_text, AT(symbols.sysroot),
     "where the recorded machine's files are"},
    {'k', "vmlinux", "FILE", flag_text, AT(symbols.vmlinux_path), "the recorded kernel"},
    {0, "kallsyms", "FILE", flag_text, AT(symbols.kallsyms_path),
     "a copy of the recorded machine's /proc/kallsyms"},
    {0, "ignore-build-id", NULL, flag_true, AT(symbols.ignores_build_id),
     "use a file although it is from another build"},
    {0, "no-demangle", NULL, flag_true, AT(symbols.keeps_mangled_names),
     "leave C++ and Rust names mangled"},
    {'v', "verbose", NULL, flag_true, AT(symbols.is_verbose), "list the files tried for symbols"},
    {0},
};

const struct flag analysis_filter_flags[] = {
    {'e', "event", "NAME", flag_text, AT(event_name), "only this event"},
    {'c', "comm|comms|task", "NAMES", flag_names, AT(filter.tasks), "only these tasks"},
    {0, "pid", "IDS", flag_ids, AT(filter.pids), "only these processes"},
    {0, "tid", "IDS", flag_ids, AT(filter.tids), "only these task ids"},
    {'C', "cpu", "IDS", flag_ids, AT(filter.cpus), "only these CPUs, such as 0,2-3"},
    {0, "section", "IDS", flag_ids, AT(filter.sections), "only these sections"},
    {0, "time", "START,END", flag_time_span, AT(filter),
     "only this time, in seconds as `script` prints them; either end may be left out"},
    {0, "span", "NAME", flag_each_text, AT(filter.spans),
     "only what a task did inside this span; may be repeated"},
    {0, "slower-than", "TIME", flag_span_limit, AT(filter),
     "only inside the instances of spans that took longer, such as 2ms"},
    {'d', "dso|dsos", "NAMES", flag_names, AT(filter.objects), "only samples in these objects"},
    {'S', "symbol", "NAMES", flag_names, AT(filter.functions), "only samples in these functions"},
    {0, "through", "NAMES", flag_names, AT(filter.through),
     "only samples with one of these functions anywhere in their stack"},
    {0, "by-value", NULL, flag_true, AT(weighs_values),
     "weigh samples by the amount that they carry: a board's mem-alloc by bytes"},
    {0, "no-inline", NULL, flag_true, AT(omits_inlines), "leave inlined calls out of stacks"},
    {0, "inline", NULL, flag_false, AT(omits_inlines), NULL},
    {0},
};

const struct flag analysis_depth_flags[] = {
    {0, "max-stack", "N", flag_positive, AT(most_frames),
     "keep only the N innermost frames of each stack"},
    {0},
};

struct error *analysis_open(struct analysis *analysis)
{
    if (!analysis->paths.count)
        vec_push(&analysis->paths, "perf.data");
    for (size_t i = analysis->sources.count; i < analysis->paths.count; i++)
        TRY(sources_add(&analysis->sources, analysis->paths.items[i], &analysis->symbols));
    return NULL;
}

struct error *analysis_find_spans(struct analysis *analysis)
{
    struct filter *filter = &analysis->filter;
    TRY(analysis_open(analysis));
    if (!analysis->windows && (filter->spans.count || filter->has_span_limit))
        TRY(span_windows_new(&analysis->sources, filter, &analysis->windows));
    filter->windows = analysis->windows;
    return NULL;
}

static bool has_amounts(const struct profile *profile)
{
    vec_each(event, &profile->events) {
        if (event->about.value_unit != UNIT_EVENTS)
            return true;
    }
    return false;
}

struct error *analysis_load(struct analysis *analysis, struct profile_options options)
{
    TRY(analysis_find_spans(analysis));
    options.filter = analysis->filter;
    options.weighs_values = analysis->weighs_values;
    options.with_inlines &= !analysis->omits_inlines;
    TRY(profile_build(&analysis->profile, &analysis->sources, &options));
    uint32_t event;
    TRY(analysis_event(analysis, &event));
    vec_each(listed, &analysis->profile.events) {
        if (analysis->windows)
            TRY(span_windows_check_fields(analysis->windows, listed->fields));
    }
    if (analysis->weighs_values && !has_amounts(&analysis->profile))
        return error_new("--by-value needs an event whose samples carry an amount, such as a "
                         "board's mem-alloc, and the recording has none");
    profile_warn(&analysis->profile);
    if (analysis->most_frames)
        profile_limit_stacks(&analysis->profile, analysis->most_frames);
    return NULL;
}

struct error *analysis_event(const struct analysis *analysis, uint32_t *event)
{
    const struct profile *profile = &analysis->profile;
    if (!analysis->event_name) {
        *event = profile->events.count ? 0 : NO_ID;
        for (uint32_t i = (uint32_t)profile->events.count; i-- > 0;)
            *event = profile->events.items[i].total.samples ? i : *event;
        return NULL;
    }
    *event = profile_find_event(profile, analysis->event_name);
    if (*event != NO_ID)
        return NULL;
    struct out names = {0};
    vec_each(listed, &profile->events)
        out_format(&names, "%s%s", names.size ? ", " : "", listed->about.name);
    struct error *error = error_new("the recording has no event '%s'; it has %s",
                                    analysis->event_name, out_string(&names));
    out_abandon(&names);
    return error;
}

static bool is_input(const struct analysis *analysis, const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    const struct symbol_options *symbols = &analysis->symbols;
    text_list inputs = {0};
    vec_append(&inputs, analysis->paths.items, analysis->paths.count);
    vec_append(&inputs, symbols->elf_paths.items, symbols->elf_paths.count);
    vec_push(&inputs, symbols->listing_path);
    vec_push(&inputs, symbols->vmlinux_path);
    vec_push(&inputs, symbols->kallsyms_path);
    bool is_found = false;
    vec_each(name, &inputs) {
        struct stat other;
        is_found |= *name && stat(*name, &other) == 0 && other.st_dev == file.st_dev &&
                    other.st_ino == file.st_ino;
    }
    vec_free(&inputs);
    return is_found;
}

struct error *analysis_check_output(const struct analysis *analysis, const char *path)
{
    if (path && is_input(analysis, path))
        return error_usage("the output would replace %s, which is an input", path);
    return NULL;
}

struct error *analysis_open_output(const struct analysis *analysis, const char *path,
                                   struct out *out)
{
    TRY(analysis_check_output(analysis, path));
    return out_open(out, path);
}

void analysis_free(struct analysis *analysis)
{
    profile_free(&analysis->profile);
    span_windows_free(analysis->windows);
    sources_close(&analysis->sources);
    filter_free(&analysis->filter);
    vec_free(&analysis->symbols.elf_paths);
    vec_free(&analysis->paths);
    notice_free_kept(&analysis->warnings);
}
