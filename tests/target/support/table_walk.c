/* In place of target/core/table.c, which needs a real image: it follows the tests' frame records.
 */
#include "core/table.h"

uint32_t bareperf_table_walk(const struct bareperf_regs *regs, const struct bareperf_stack *last,
                             uint32_t limit, struct bareperf_stack *found)
{
    const uintptr_t *record = (const uintptr_t *)regs->fp;

    (void)last;
    for (found->depth = 0; record != NULL && found->depth < limit;
         record = (const uintptr_t *)record[0])
        found->entries[found->depth++].value = record[1];
    found->cut = record != NULL ? BAREPERF_CUT_BY_DEPTH : BAREPERF_NOT_CUT;
    return 0;
}

const uint8_t *bareperf_table_build_id(uint32_t *size)
{
    *size = 0;
    return NULL;
}
