/* What the commands that read recordings share: their flags, and loading a profile by them. */
#ifndef BAREPERF_CLI_ANALYSIS_H
#define BAREPERF_CLI_ANALYSIS_H

#include "cli/flags.h"
#include "profile/query.h"

/* Start from all zeros, and end with analysis_free(). */
struct analysis {
    text_list paths;
    struct symbol_options symbols;
    struct filter filter;
    const char *event_name;
    uint64_t most_frames; /* of a stack; 0 for all */
    bool omits_inlines, weighs_values;

    text_list warnings; /* for notice_keep_warnings() */
    source_list sources;
    struct span_windows *windows; /* the filter's */
    struct profile profile;
};

/* For a struct analysis: -i; --elf, --symbols and the like; the filters, --event and --no-inline.
 */
extern const struct flag analysis_input_flags[];
extern const struct flag analysis_symbol_flags[];
extern const struct flag analysis_filter_flags[];
extern const struct flag analysis_depth_flags[]; /* --max-stack */

flag_setter flag_sort_keys; /* struct sort_keys */

/* A time with its unit, such as 1.5ms. */
struct error *analysis_read_duration(const char *text, uint64_t *nanoseconds);

/* Opens the paths, or perf.data if there are none. */
struct error *analysis_open(struct analysis *analysis);
/* Opens them if need be, and finds the spans that the filter asks for. */
struct error *analysis_find_spans(struct analysis *analysis);
/*
 * Opens them if need be, builds analysis.profile, and warns of what is wrong with it. The flags
 * supply the options' filter, and may turn their inlines off.
 */
struct error *analysis_load(struct analysis *analysis, struct profile_options options);
/*
 * The event that --event names, or else the first that has samples; NO_ID if there are no events.
 */
struct error *analysis_event(const struct analysis *analysis, uint32_t *event);
/* Fails if the path, which may be NULL, names one of the inputs. */
struct error *analysis_check_output(const struct analysis *analysis, const char *path);
/* That, and then out_open(). */
struct error *analysis_open_output(const struct analysis *analysis, const char *path,
                                   struct out *out);
void analysis_free(struct analysis *analysis);

#endif
