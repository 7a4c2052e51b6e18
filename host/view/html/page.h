/* The whole profile as one HTML file that needs no network. */
#ifndef BAREPERF_VIEW_HTML_PAGE_H
#define BAREPERF_VIEW_HTML_PAGE_H

#include "c2c/report.h"
#include "profile/profile.h"

struct html_page {
    const struct profile *profile; /* with keeps_samples and keeps_timeline */
    uint32_t event;                /* shown first */
    bool weighs_samples;
    const char *title;
    const text_list *warnings;
    const struct c2c_report *contention; /* or NULL */
};

void html_write_page(const struct html_page *page, struct out *out);

#endif
