/* The spellings that all of the views share. What these write is not yet inert. */
#ifndef BAREPERF_VIEW_C2C_WORDS_H
#define BAREPERF_VIEW_C2C_WORDS_H

#include "base/out.h"
#include "c2c/report.h"
#include "profile/profile.h"

const char *verdict_words(const struct c2c_line *line);
/* The variable or the type that a line belongs to; "" if neither is known. */
const char *line_owner(const struct c2c_line *line);

/* As "0-3,6". */
void write_id_ranges(struct out *out, const id_list *ids);
/* The function, or else the offset in its object. */
void write_site_symbol(struct out *out, const struct code_site *site);
/* As "queue.c:42"; nothing if it is unknown. */
void write_site_source(struct out *out, const struct code_site *site);

#endif
