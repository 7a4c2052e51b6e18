/*
 * The unwind table, which `bareperf embed` writes into an image and target/core/table.c reads.
 * Numbers are in the target's byte order, and a word is as wide as its addresses.
 *
 *   header     struct bareperf_table_header
 *   address    a word, padded to 8 bytes: where the header is linked, which tells it from a copy
 *   regions    a struct bareperf_table_region for each stretch of code, largest first
 *   and for each region its rules, pages and rows
 *
 * A rule says how to leave a frame. It is found by a key: the address of an instruction that is
 * about to run, which is even, or one less than a return address, which is odd.
 *
 * A region's keys are divided into pages of 256. A row gives the rule for the keys after those of
 * the row before, up to its own last key, and belongs to the page of that key. `pages` has the
 * 16-bit index of each page's first row, and one more for the end.
 */
#ifndef BAREPERF_TABLE_H
#define BAREPERF_TABLE_H

#include <stdint.h>

#define BAREPERF_TABLE_MAGIC                                                                       \
    {                                                                                              \
        0x89, 'b', 'p', 't', 'a', 'b', 'l', 'e'                                                    \
    }
#define BAREPERF_TABLE_VERSION 1
#define BAREPERF_TABLE_PAGE 256U

struct bareperf_table_header {
    /* The compiler fills in these. */
    uint8_t magic[8];
    uint32_t room; /* BAREPERF_TABLE_SIZE */
    uint8_t version;
    uint8_t frame_register; /* the DWARF number of bareperf_regs.fp */

    /* These are 0 until the table is embedded. Ends are exclusive. */
    uint8_t unused;
    uint8_t id_size;
    uint8_t id[20]; /* the GNU build id, or else a checksum of the image */
    uint32_t region_count;
    uint64_t code_start, code_end;
    uint64_t stack_start, stack_end; /* the main stack lies in this memory; 0 if unknown */
};

#define BAREPERF_TABLE_REGIONS_AT (sizeof(struct bareperf_table_header) + 8)

struct bareperf_table_region {
    uint64_t first_key;
    uint32_t key_count;
    uint32_t rules, pages, rows; /* in bytes from the header */
};

struct bareperf_table_row {
    uint8_t last_key; /* within the page */
    uint8_t rule;
};

/*
 * A rule takes one word. Its first half holds a size in words, shifted left over the kind, and its
 * other quarters are two slots: the return address's and the caller's fp's. The caller's sp is the
 * base register plus the size. A slot counts words down from there, and is 0 if the value is still
 * in its register. Where the base is sp, no slot is greater than the size.
 */
#define BAREPERF_RULE_KIND_BITS 3

enum bareperf_rule_kind {
    /* With a size and slots of 0 at a return address, no call leads there: it is a task's root. */
    BAREPERF_RULE_FROM_SP,
    BAREPERF_RULE_FROM_FP,
    /* From sp, to code that was interrupted. The next rule's first slot is its link register's. */
    BAREPERF_RULE_TRAP,
    /* From sp, but the return address is not kept. A root, if the frame is the stack's last. */
    BAREPERF_RULE_NO_RETURN,
    BAREPERF_RULE_ROOT,
    BAREPERF_RULE_UNKNOWN,
    /*
     * Two rows in one, for the prologues and epilogues that many functions share. The slots are the
     * numbers of two earlier rules. The second is for the row's last `size` keys, which are all in
     * the row's page, and the first is for the others.
     */
    BAREPERF_RULE_PAIR,
};

#endif
