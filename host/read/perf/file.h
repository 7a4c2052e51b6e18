/* An opened perf.data, shared by the parts of its reader. */
#ifndef BAREPERF_READ_PERF_FILE_H
#define BAREPERF_READ_PERF_FILE_H

#include "read/perf/heap_records.h"
#include "read/perf/layout.h"
#include "read/perf/sideband.h"
#include "read/perf/simpleperf.h"
#include "read/perf/spe.h"
#include "read/perf/timeline.h"
#include "read/reader.h"

struct perf_source {
    struct perf_event_attr attr; /* the members that reading needs, in the host's order */
    struct perf_layout layout;
    const char *name;       /* NULL until the file gives one */
    uint32_t earlier_count; /* the events of the files that were joined before its own */
    uint32_t shown_as;      /* its samples' event in the recording */
};

/* A run of records: the data section, a file of the folder form, or decompressed records. */
struct perf_part {
    struct bytes mapping;
    bool owns_mapping;
    size_t start, end;
    uint64_t position; /* of its first byte among all parts */
};

struct perf_slice {
    size_t part, start, end;
    size_t first_increase;
    uint32_t section; /* at its start */
};

struct perf_file {
    struct recording *recording;
    bool is_big_endian, is_pipe, is_folder;
    bool is_unfinished; /* so a cut record at the end needs no warning of its own */
    bool has_switches, has_sections;
    bool is_ours;              /* bareperf recorded it */
    size_t joined_event_count; /* events of earlier joined files, which later ones may repeat */
    bool has_time;             /* without it, a record's position stands for its time */
    VEC(struct perf_source) events;
    struct id_map event_of_id, joined_event_of_hash;
    struct id_map name_of_tracepoint; /* from its config to an id in the history's names */
    VEC(struct perf_part) parts;
    VEC(struct perf_slice) slices;
    VEC(uint64_t) increases; /* of each counter that a sample read, since its last reading */
    struct perf_build_ids build_ids;
    struct perf_spe spe;                  /* its slices follow the others, and its event likewise */
    struct perf_tracepoints *tracepoints; /* or NULL */
    struct simpleperf simpleperf;
    struct perf_heap heap;
    struct perf_timeline timeline;
};

static inline struct cursor perf_cursor(const struct perf_file *file, struct bytes bytes)
{
    return cursor_over(bytes.data, bytes.size, file->is_big_endian);
}

/* The index of the record's event, or NO_ID. */
static inline uint32_t perf_event_of(const struct perf_file *file, const struct perf_record *record)
{
    if (file->events.count <= 1)
        return file->events.count ? 0 : NO_ID;
    uint64_t id = perf_record_id(&file->events.items[0].layout, record);
    return id ? id_map_get(&file->event_of_id, id) : 0;
}

/* Whether a sample stands for one sample of each counter that it read, as perf takes it. */
static inline bool perf_reads_counters(const struct perf_layout *layout)
{
    return (layout->sample_type & PERF_SAMPLE_READ) && (layout->read_format & PERF_FORMAT_ID);
}

/* header.c: adds the events, the features and the first part. */
bool perf_recognises(struct bytes input);
struct error *perf_read_header(struct perf_file *file);
/* `ids` holds the kernel's ids for the event. */
struct error *perf_add_event(struct perf_file *file, struct cursor attr, struct cursor ids);
/* At the header of another pipe-form file, whose events may repeat those so far. */
void perf_begin_joined_file(struct perf_file *file);
/* An entry of the table that named events before perf 3.11. */
void perf_read_event_type(struct perf_file *file, struct cursor entry);

/* features.c: takes what it can from a damaged feature, and skips an unknown one. */
void perf_read_feature(struct perf_file *file, uint64_t feature, struct cursor data);

/* scan.c: walks every part once, to fill the history and find the slices. */
struct error *perf_scan(struct perf_file *file);
/* The section of the samples after this record. */
uint32_t perf_section_after(const struct perf_record *record, uint32_t section);
/* Moves past data that follows a record without being counted in its size, and returns it. */
struct cursor perf_take_attachment(struct cursor *records, const struct perf_record *record);

#endif
