/* The table in which Cortex-M firmware lists the handler of each exception. */
#ifndef BAREPERF_SYMBOL_VECTOR_TABLE_H
#define BAREPERF_SYMBOL_VECTOR_TABLE_H

#include "symbol/binary.h"

/* Where each handler starts, by exception number; 0 where there is none. */
typedef VEC(uint64_t) vector_table;

/* Finds it by its contents, at the start of a section. Empty if there is none. */
vector_table vector_table_read(struct binary *binary);

#endif
