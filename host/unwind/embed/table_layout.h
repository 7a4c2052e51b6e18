/* Packs rules into the regions of format/bareperf_table.h. */
#ifndef BAREPERF_UNWIND_EMBED_TABLE_LAYOUT_H
#define BAREPERF_UNWIND_EMBED_TABLE_LAYOUT_H

#include "base/out.h"
#include "unwind/embed/code_rules.h"

/* Appends to `table`, which has the header and lies at `address`. Returns how many regions. */
uint32_t table_layout_write(const struct code_rules *rules, uint64_t address, unsigned word_size,
                            struct out *table);

#endif
