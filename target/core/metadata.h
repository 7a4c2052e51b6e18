/* The records that describe the target, its events, tasks and mappings, and what sampling costs. */
#ifndef BAREPERF_CORE_METADATA_H
#define BAREPERF_CORE_METADATA_H

#include "core/writer.h"

/* At the start of a section, all of it falls due. */
void bareperf_metadata_start(struct bareperf_writer *writer);

/* For each new chunk. Every few chunks it falls due again, so that a reader can join late. */
void bareperf_metadata_age(struct bareperf_writer *writer);

/* These need room for a record. */
void bareperf_metadata_put_next(struct bareperf_writer *writer);
void bareperf_put_cost(struct bareperf_writer *writer);
void bareperf_put_task_name(struct bareperf_writer *writer);

/* Holds the running task's id + 1 once it has been named, and 0 if it is free. */
BAREPERF_INLINE uint32_t *bareperf_name_slot(struct bareperf_writer *writer)
{
    uint32_t task = bareperf_cpu_of(writer)->task;

    /* Small ids get a slot each; the upper bits spread ids that are addresses. */
    return &writer->named[(task ^ task >> 4 ^ task >> 8) % BAREPERF_NAMED_TASKS];
}

BAREPERF_INLINE bool bareperf_task_needs_name(struct bareperf_writer *writer)
{
    return BAREPERF_TASKS && bareperf_has_field(writer, BAREPERF_FIELD_TASK) &&
           (*bareperf_name_slot(writer) != bareperf_cpu_of(writer)->task + 1 ||
            BAREPERF_PEEK(writer->names_changed));
}

/*
 * Describes the mapping that holds the address, unless the reader has it already. There is still
 * room afterwards, or it returns false and ends the chunk. With BAREPERF_MAPPINGS.
 */
bool bareperf_describe_address(struct bareperf_writer *writer, uintptr_t address);

#endif
