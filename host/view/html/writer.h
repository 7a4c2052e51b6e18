/* What the parts of a page's data share. The data is one JSON object, which the script loads. */
#ifndef BAREPERF_VIEW_HTML_WRITER_H
#define BAREPERF_VIEW_HTML_WRITER_H

#include "profile/overview.h"
#include "view/html/packed.h"
#include "view/html/page.h"

struct page_writer {
    struct json json;
    struct out scratch;
    struct names texts; /* those that packed tables refer to */
};

struct page_writer page_begin(struct out *out);
void page_end(struct page_writer *writer);

/* The page shows a name as the terminal does. */
void page_write_text(struct page_writer *writer, const char *key, const char *text);
void page_write_texts(struct page_writer *writer, const char *key, const text_list *texts);
/* Quoted for a shell. */
void page_write_word(struct page_writer *writer, const char *key, const char *text);
/* An index in the page's `texts`. NULL is the empty text. */
uint32_t page_text_id(struct page_writer *writer, const char *text);

void page_write_flags(struct page_writer *writer, const html_flags *flags);
/* Opens an event's object, and writes its name and unit. */
void page_begin_event(struct page_writer *writer, const char *key, const struct event *event);
/* Its functions, and its nodes in the order of flame_order(). */
void page_write_flame(struct page_writer *writer, const struct flame *flame, const uint32_t *order);

/* profile_data.c and diff_data.c: the whole object, for each kind of page. */
void page_write_profile(const struct html_page *page, struct out *out);
void page_write_diff(const struct html_diff *page, struct out *out);

/* summary_data.c: what no filter of the page changes. */
void page_write_summary(struct page_writer *writer, const struct html_page *page);
/* code_data.c: instructions and sources. Returns each site's instruction, to free(). */
uint32_t *page_write_code(struct page_writer *writer, const struct overview *overview,
                          const struct html_options *options);
/* timeline_data.c: intervals, latency tables and the heap's size. It may add tasks. */
void page_write_timeline(struct page_writer *writer, struct overview *overview,
                         const struct timing *timing);
/* The time that those cover. `first` is above `last` if there are none. */
struct time_span page_timeline_extent(const struct html_page *page);

#endif
