/* The TUI of `report` and `top`, on an open screen. */
#ifndef BAREPERF_VIEW_TUI_REPORT_BROWSER_H
#define BAREPERF_VIEW_TUI_REPORT_BROWSER_H

#include "view/tui/outline.h"
#include "view/tui/page.h"

/* Set the first members, leave the rest zero, and call report_browser_show(). */
struct report_browser {
    const char *title;
    struct report_style style;
    const text_list *warnings;
    bool is_live;
    const char *advice; /* shown while there are no samples; or NULL */

    struct page page;
    const struct profile *profile;
    struct outline outline;
    struct filter zoom;
    char *sought;
    bool is_paused;
    struct names names; /* what the zoom needs beyond a profile's life */
};

/* Changes to a new profile, which has keeps_spots, and keeps the user's place. The old one must
 * still exist. */
void report_browser_show(struct report_browser *browser, const struct profile *profile);
/* Draws, and deals with one key. Returns 'q' when the user leaves, or a key that it ignores. */
int report_browser_step(struct report_browser *browser);
/* Whether the user is reading rows that a new profile would take away. */
bool report_browser_is_held(const struct report_browser *browser);
void report_browser_free(struct report_browser *browser);

/* All of the above, for a profile that does not change. */
void browse_report(const char *title, const struct profile *profile,
                   const struct report_style *style, const text_list *warnings);

#endif
