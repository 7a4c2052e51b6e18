/* One function's own samples, by instruction and by source line. */
#ifndef BAREPERF_PROFILE_ANNOTATION_H
#define BAREPERF_PROFILE_ANNOTATION_H

#include "profile/query.h"
#include "symbol/disassembly/disassembler.h"

#include <time.h>

typedef VEC(struct spot) spot_list;

struct annotated_line {
    const char *file;
    uint64_t number;
    const char *text; /* NULL if the file cannot be read */
    struct total total;
};

struct annotated_instruction {
    uint64_t address; /* as linked; without the code, the offset in the object */
    const char *text; /* NULL without the code */
    struct total total;
    uint32_t line;            /* index, or NO_ID */
    uint32_t target;          /* of a jump within the function: an index; else NO_ID */
    const char *callee;       /* of a call or jump to another function, or NULL */
    const char *inlined_from; /* the innermost inlined function, or NULL */
    bool is_target;
};

struct annotation {
    const char *name, *function; /* as in struct frame */
    const char *object;
    struct event event;
    struct total total, event_total;
    VEC(struct annotated_instruction) instructions; /* by address */
    TABLE(struct annotated_line) lines;             /* in order of first use */
    text_list notes;                                /* what is missing or doubtful, and why */
    id_list instruction_of_spot;                    /* see annotation_of_spots() */
    time_t built;                                   /* when its file was written, or 0 */
    struct archive *archive;                        /* which may hold its sources, or NULL */
    struct names names;
};

/*
 * For the real function of `frame`, and the samples that the table counts. The profile needs
 * keeps_spots. With no samples, the total is 0 and there is nothing else. `source_folder` may be
 * NULL: see source_file_read().
 */
void annotation_build(struct annotation *annotation, const struct row_table *table,
                      const struct frame *frame, const char *source_folder, enum x86_syntax syntax);
/*
 * The same for given spots of that function, which are in order of offset, and without the text of
 * the sources. Each spot has its entry in `instruction_of_spot`. Without the code, it lists only
 * the sampled addresses and their lines, which is much quicker.
 */
void annotation_of_spots(struct annotation *annotation, const struct profile *profile,
                         const struct frame *frame, const spot_list *spots, enum x86_syntax syntax,
                         bool with_code);
void annotation_free(struct annotation *annotation);

#endif
