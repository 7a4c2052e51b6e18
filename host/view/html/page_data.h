/* The JSON that page/profile.js reads. It is no public format. */
#ifndef BAREPERF_VIEW_HTML_PAGE_DATA_H
#define BAREPERF_VIEW_HTML_PAGE_DATA_H

#include "view/html/page.h"

void html_write_data(const struct html_page *page, struct out *out);

#endif
