/* In place of target/core/table.c, which needs a real image: it follows the tests' frame records.
 */
#include "core/table.h"

uint32_t bareperf_table_walk(const struct bareperf_regs *regs, uintptr_t *entries, uint32_t limit,
                             enum bareperf_cut *cut)
{
    const uintptr_t *record = (const uintptr_t *)regs->fp;
    uint32_t depth = 0;

    for (; record != NULL && depth < limit; record = (const uintptr_t *)record[0])
        entries[depth++] = record[1];
    *cut = record != NULL ? BAREPERF_CUT_BY_DEPTH : BAREPERF_NOT_CUT;
    return depth;
}

const uint8_t *bareperf_table_build_id(uint32_t *size)
{
    *size = 0;
    return NULL;
}
