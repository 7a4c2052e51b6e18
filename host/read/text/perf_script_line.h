/*
 * The kinds of line that `perf script` prints. Its -F flag can leave out any field:
 *
 *   COMM [PID/]TID [CPU] MISC DATE SECONDS: PERIOD EVENT: DETAIL FRAME TRAILER     a heading
 *           ADDRESS SYMBOL+0xOFFSET (OBJECT)                                       a frame
 *     FILE:LINE (inlined) TRAILER                                                  its source
 *
 * The detail is a tracepoint's fields, a data address, a weight and the like. The trailer is
 * registers, branches, instruction bytes, a physical address and page sizes. After a stack, it has
 * a line of its own. perf pads most fields to a known width, which tells one number from another.
 *
 * Parsing cuts a line into strings, and only if it succeeds.
 */
#ifndef BAREPERF_READ_TEXT_PERF_SCRIPT_LINE_H
#define BAREPERF_READ_TEXT_PERF_SCRIPT_LINE_H

#include "read/sample.h"

enum {
    ADDRESS_COLUMNS = 16,
    TAB_COLUMNS = 8,
};

struct script_frame {
    uint64_t address, symbol_offset;
    const char *symbol, *object; /* either may be NULL */
    bool is_inlined;
    bool is_convincing; /* laid out as hardly any other text is */
};

struct script_source {
    const char *file; /* NULL if perf did not know it */
    uint32_t line;
    bool is_inlined;
};

struct script_heading {
    const char *comm, *event; /* either may be NULL */
    uint32_t pid, tid, cpu;   /* NO_ID if absent */
    bool has_time, has_period, has_frame;
    uint64_t time, period;
    const char *detail;
    struct script_frame frame;
    /* Whether it has enough fields to be told from any other line, with no frames after it. */
    bool is_sure;
};

/* perf_script_heading.c. `trailing_blanks` is how many were removed from the line's end. */
bool script_parse_heading(char *line, size_t trailing_blanks, struct script_heading *heading);

/* perf_script_frame.c. `line` must start with the blanks that a frame's does, if it has any. */
bool script_parse_frame(char *line, struct script_frame *frame);
/* Cuts the frame off what follows a heading's event. `blanks_before` it count as its own. */
bool script_split_frame(char *rest, size_t blanks_before, const char *event,
                        struct script_frame *frame);
bool script_parse_source(char *line, struct script_source *source);
/* Whether what is left of a line, from this word on, is registers, branches or instructions. */
bool script_starts_trailer(const char *word, size_t length);
bool script_is_trailer(const char *line);

#endif
