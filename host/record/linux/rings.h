/*
 * The kernel's ring buffers, one for each CPU, which all events share. Each CPU may also have a
 * side ring, for small records that must not be lost when copies of stacks fill the main one.
 */
#ifndef BAREPERF_RECORD_LINUX_RINGS_H
#define BAREPERF_RECORD_LINUX_RINGS_H

#include "record/linux/descriptors.h"
#include "write/records.h"

struct ring {
    int file;
    uint32_t cpu;
    bool is_side;
    size_t size;                          /* of its data */
    struct perf_event_mmap_page *control; /* the data follows this page */
    char *trace;                          /* see traces.h; or NULL */
    uint64_t tail;
    uint64_t due, head; /* a drain must read up to `due`, and may read up to `head` */
    uint64_t scout;     /* the sink has been told of the samples before this */
    uint64_t time;      /* of the record at the tail */
};

/* All zeros is closed. */
struct rings {
    VEC(struct ring) rings;
    size_t size;      /* of each main one's data */
    int wake_file;    /* readable when a ring is a quarter full */
    bool was_crowded; /* a drain has found a ring more than half full */
    bool has_sides;
    const struct ring *current; /* whose record a sink is being given */
    struct ring **heap;
    struct out joined; /* a record that wraps around the end */
};

/* Settles for smaller rings if the user may not lock so much memory. */
struct error *rings_open(struct rings *rings, const id_list *cpus, uint64_t wanted_size);
struct error *rings_open_with_sides(struct rings *rings, const id_list *cpus, uint64_t wanted_size);
void rings_close(struct rings *rings);

/* Gives an event the fields and the clock that all events in the rings must share. */
void rings_prepare_attr(struct perf_event_attr *attr);
/* Each descriptor must be for one CPU. */
struct error *rings_connect(const struct rings *rings, const descriptor_list *descriptors);
/* Likewise to the side rings, if there are any. */
struct error *rings_connect_to_sides(const struct rings *rings, const descriptor_list *descriptors);
/* Either of those, to start events that already run. A failure is a warning. */
void rings_connect_late(const struct rings *rings, const descriptor_list *descriptors,
                        bool to_sides);

/* Hands over all that was written before the call, in order of time. */
void rings_drain(struct rings *rings, struct record_sink *sink);

#endif
