/* A whole profile, or the difference of two, as one HTML file that needs no network. */
#ifndef BAREPERF_VIEW_HTML_PAGE_H
#define BAREPERF_VIEW_HTML_PAGE_H

#include "c2c/report.h"
#include "profile/profile.h"

struct diff;
struct span_diff;
struct timing;

/* A flag that shaped the data, which a command must repeat in order to give the page's figures. */
struct html_flag {
    const char *name; /* without dashes; NULL for an operand */
    size_t name_length;
    const char *value; /* or NULL */
    bool is_filter;
};

typedef VEC(struct html_flag) html_flags;

struct html_options {
    html_flags flags;
    text_list notes; /* what was said of the recording as it was read */
    bool with_source;
    const char *source_folder; /* or NULL: see source_file_read() */
};

struct html_page {
    const struct profile *profile; /* with keeps_samples, keeps_spots and keeps_timeline */
    const struct timing *timing;   /* with keeps_episodes */
    const struct filter *filter;   /* that both were built with */
    uint32_t event;                /* shown first */
    bool weighs_samples;
    const char *title;
    const text_list *warnings;
    const struct c2c_report *contention; /* or NULL */
    const struct html_options *options;
};

struct html_diff {
    const struct diff *diff; /* which suits diff_flame_build() */
    const struct span_diff *spans;
    const html_flags *flags;
    const text_list *notes, *warnings;
    /* Three indexes: from where the warnings are about each side, and where those end. */
    const size_t *side_warnings;
};

void html_write_page(const struct html_page *page, struct out *out);
void html_write_diff(const struct html_diff *page, struct out *out);

#endif
