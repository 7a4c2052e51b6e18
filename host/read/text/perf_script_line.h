/*
 * The two kinds of line that `perf script` prints. Its -F flag can leave out any field:
 *
 *   COMM [PID/]TID [CPU] SECONDS: PERIOD EVENT: [DETAIL] [FRAME]     a heading
 *           ADDRESS SYMBOL+0xOFFSET (OBJECT)                         a frame
 *
 * Parsing cuts a line into strings, and only if it succeeds.
 */
#ifndef BAREPERF_READ_TEXT_PERF_SCRIPT_LINE_H
#define BAREPERF_READ_TEXT_PERF_SCRIPT_LINE_H

#include "read/sample.h"

struct script_frame {
    uint64_t address, symbol_offset;
    const char *symbol, *object; /* either may be NULL */
    bool is_inlined;
    bool is_convincing; /* laid out as hardly any other text is */
};

struct script_heading {
    const char *comm, *event; /* either may be NULL */
    uint32_t pid, tid, cpu;   /* NO_ID if absent */
    bool has_time, has_period;
    uint64_t time, period;
    char *rest; /* the detail and the frame */
    /* Whether it has enough fields to be told from any other line, with no frames after it. */
    bool is_sure;
};

/* `line` must start with the blanks that a frame's does. */
bool script_parse_frame(char *line, struct script_frame *frame);
bool script_parse_heading(char *line, struct script_heading *heading);
/* Takes the frame off the end of a heading's `rest`, if it has one. */
bool script_split_frame(char **rest, struct script_frame *frame);

#endif
