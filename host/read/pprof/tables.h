/* A pprof profile's strings and tables, which its samples refer to by number. */
#ifndef BAREPERF_READ_PPROF_TABLES_H
#define BAREPERF_READ_PPROF_TABLES_H

#include "read/converted.h"

struct pprof_location {
    struct bytes message;
    /* Its given frames, innermost first: as a leaf, and as a caller. Made on first use. */
    id_list frames[2];
};

struct pprof_mapping {
    uint32_t object; /* or NO_ID */
    uint64_t shift;  /* an address less its offset in the object */
};

struct pprof_function {
    const char *name, *file;
};

struct pprof_tables {
    struct converter *converter;
    struct recording *recording;
    text_list strings;
    VEC(struct pprof_mapping) mappings;
    VEC(struct pprof_function) functions;
    VEC(struct pprof_location) locations;
    struct id_map mapping_by_id, function_by_id, location_by_id;
    const char *fault; /* the first kind of thing that was referred to but is missing */
};

void pprof_tables_read(struct pprof_tables *tables, struct converter *converter,
                       struct recording *recording);
const char *pprof_string(struct pprof_tables *tables, uint64_t index);
/* Adds the location's frames to a chain of given frames. */
void pprof_add_frames(struct pprof_tables *tables, uint64_t location, address_list *chain);
void pprof_tables_free(struct pprof_tables *tables);

#endif
