#include "cli/page_flags.h"

#include "cli/analysis.h"

static bool is_filter(const struct flag *given)
{
    for (const struct flag *flag = analysis_filter_flags; flag->set; flag++) {
        if (flag->name == given->name)
            return flag->offset - offsetof(struct analysis, filter) < sizeof(struct filter);
    }
    return false;
}

static bool is_listed(const char *const *names, const char *name, size_t length)
{
    while (*names && (strlen(*names) != length || memcmp(*names, name, length) != 0))
        names++;
    return *names;
}

html_flags page_flags(const struct command *command, char *const *words, const char *const *omitted)
{
    html_flags flags = {0};
    given_flags all = flags_given(command, words);
    vec_each(given, &all) {
        const char *name = given->flag.name;
        size_t length = name ? strcspn(name, "|") : 0;
        if (name && !is_listed(omitted, name, length))
            vec_push(&flags,
                     (struct html_flag){name, length, given->value, is_filter(&given->flag)});
    }
    vec_free(&all);
    return flags;
}
