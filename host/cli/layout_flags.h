/* The flags with which users of Linux perf shape the text of `report` and `script`. */
#ifndef BAREPERF_CLI_LAYOUT_FLAGS_H
#define BAREPERF_CLI_LAYOUT_FLAGS_H

#include "cli/flags.h"
#include "view/report.h"

/* For a struct report_style: -F, -t, -q, --header and --header-only. */
extern const struct flag report_layout_flags[];
/* For a struct script_style: -F, -G, --header and --header-only. */
extern const struct flag script_layout_flags[];

/* Sets a `const char *`. A typed \t stands for a tab. */
struct error *flag_separator(void *target, const char *value);

/* Takes a word of -g that is about folded chains. False if it is none. */
bool layout_take_graph_word(struct report_style *style, const char *word);
/* After parsing: the fields that are sort keys join those, and the others choose the ranking. */
void layout_apply_fields(struct report_style *style);
/* Whether any of it was asked for, which neither the browser nor JSON can give. */
bool layout_is_chosen(const struct report_style *style);

#endif
