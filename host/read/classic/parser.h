/*
 * Takes the classic format apart. Samples have no framing, and nothing says whether an address has
 * a path after it, so a section is read until something makes no sense.
 */
#ifndef BAREPERF_READ_CLASSIC_PARSER_H
#define BAREPERF_READ_CLASSIC_PARSER_H

#include "bareperf_classic.h"
#include "base/cursor.h"

struct classic_address {
    uint32_t value;
    char path[BAREPERF_CLASSIC_MAX_PATH + 2]; /* empty in the layout without paths */
};

/* The section's sample_type says which members were read. */
struct classic_sample {
    uint32_t cpu, tid, pid, event_id, period;
    uint64_t time;
    struct classic_address ip;
    uint32_t depth;
    struct classic_address chain[BAREPERF_CLASSIC_MAX_DEPTH];
};

struct classic_parser {
    struct cursor cursor;
    bool has_paths;
    bool is_in_section;
    struct bareperf_classic_header section;
    size_t largest_sample;
    size_t skipped_bytes, first_skipped; /* the latter is an offset */
    uint64_t damaged_samples;            /* at least: one for each stretch that began as a sample */
    bool is_cut;                         /* the data ends inside a sample */
};

/* Whether a section's header is anywhere in the data. */
bool classic_has_header(struct bytes data);
/* Works out the byte order and the layout of addresses. */
struct classic_parser classic_parser_over(struct bytes data);
/* False at the end. */
bool classic_next(struct classic_parser *parser, struct classic_sample *sample);

#endif
