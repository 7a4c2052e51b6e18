/* The records that describe the target, its events, tasks and mappings, and what sampling costs. */
#ifndef BAREPERF_CORE_METADATA_H
#define BAREPERF_CORE_METADATA_H

#include "core/writer.h"

/* At the start of a section, all of it falls due. */
void bareperf_metadata_start(struct bareperf_writer *writer);

/* For each new chunk. Every few chunks it falls due again, so that a reader can join late. */
void bareperf_metadata_age(struct bareperf_writer *writer);

/* 0 for NULL. */
uint32_t bareperf_text_length(const char *text, uint32_t limit);

/* These need room for a record. */
void bareperf_metadata_put_next(struct bareperf_writer *writer);
void bareperf_put_cost(struct bareperf_writer *writer);
void bareperf_put_task_name(struct bareperf_writer *writer);
/* Likewise for any task. With BAREPERF_STACK_RECORDS. */
void bareperf_put_name_of(struct bareperf_writer *writer, uint32_t task, const char *name,
                          bool is_idle);

/*
 * Describes the mapping that holds the address, unless the reader has it already. There is still
 * room afterwards, or it returns false and ends the chunk. With BAREPERF_MAPPINGS.
 */
bool bareperf_describe_address(struct bareperf_writer *writer, uintptr_t address);

#endif
