/* Numbered notes under a table, so that a long reason is given once. All zeros is none. */
#ifndef BAREPERF_VIEW_FOOTNOTES_H
#define BAREPERF_VIEW_FOOTNOTES_H

#include "base/names.h"
#include "base/text.h"

struct footnotes {
    struct names texts;
};

static inline size_t footnote_number(struct footnotes *footnotes, const char *text)
{
    return names_id(&footnotes->texts, text, strlen(text)) + 1;
}

/* Writes the notes and frees them. */
static inline void footnotes_finish(struct footnotes *footnotes, struct out *out, size_t width)
{
    const text_list *texts = &footnotes->texts.texts;
    for (size_t i = 0; i < texts->count; i++) {
        out_format(out, "%s[%zu] ", i ? "" : "\n", i + 1);
        out_wrapped(out, texts->items[i], strlen(i < 9 ? "[9] " : "[10] "), width);
    }
    names_free(&footnotes->texts);
}

#endif
