/*
 * A heap's changes in perf.data. All kinds of record are PERF_TOOL_EVENT_UPDATE, which perf and
 * earlier releases pass over. After the kind and an event's id come LEB128 numbers; those marked
 * with ± are signed. The id tells the records of joined files apart.
 *
 * PERF_UPDATE_HEAP_CALLS adds to a tree of calls, which are numbered from 1:
 *     the first call's number, and how many follow
 *     for each: its number less its caller's, and ± its return address less its caller's
 * Caller 0 has address 0, and stands for the root. A cut stack starts with a call at address 0.
 *
 * PERF_UPDATE_HEAP_CHANGES:
 *     the sampling interval in bytes, or 0 if all was recorded
 *     entries, each a tag and ± its time less the last entry's, then as below
 * An address is ± its distance from the record's last one.
 *
 * PERF_UPDATE_HEAP_COMPLETE comes last, and holds nothing. Without it, releases may be missing.
 */
#ifndef BAREPERF_READ_PERF_HEAP_FORMAT_H
#define BAREPERF_READ_PERF_HEAP_FORMAT_H

enum perf_heap_update {
    PERF_UPDATE_HEAP_CALLS = 0x62700020,
    PERF_UPDATE_HEAP_CHANGES = 0x62700021,
    PERF_UPDATE_HEAP_COMPLETE = 0x62700022,
};

enum perf_heap_tag {
    PERF_HEAP_PADDING,    /* ends the record */
    PERF_HEAP_TASK,       /* heap, pid, tid: of the entries that follow */
    PERF_HEAP_ALLOCATION, /* address, size, call; if sampled, the bytes and calls it stands for */
    PERF_HEAP_FAILURE,    /* likewise, without an address */
    PERF_HEAP_RELEASE,    /* address */
    PERF_HEAP_LOSS,
    PERF_HEAP_END,
};

#endif
