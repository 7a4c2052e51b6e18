/*
 * The unwind table, which `bareperf embed` writes into an image and target/core/table.c reads.
 * Numbers are in the target's byte order, and a word is as wide as its addresses.
 *
 *   header     struct bareperf_table_header
 *   address    a word, padded to 8 bytes: where the header is linked, which tells it from a copy
 *   regions    a struct bareperf_table_region for each stretch of code, largest first
 *   and for each region its rules, calls, pages and rows
 *
 * A rule says how to leave a frame. Calls give the rules for return addresses, and rows those for
 * interrupted instructions. Both are sorted, and each holds from the end of the one before up to
 * its own last address. Addresses count from the region's start, and are divided into pages. A page
 * names the first call and the first row that end in it or after it. One more page follows the
 * last.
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
    uint64_t start, size;
    uint64_t rules, calls, pages, rows; /* their addresses */
};

struct bareperf_table_page {
    uint16_t call, row;
};

/* A call has 32 bits: its last address, with a Thumb bit, shifted left over its rule's number. */
#define BAREPERF_CALL_RULE_BITS 8

struct bareperf_table_row {
    uint8_t last; /* within its page */
    uint8_t rule;
};

/* In a call, in the place of a rule: no call leads here, so a scheduler put it under a task. */
#define BAREPERF_CALL_PLANTED 0U

/*
 * A rule takes one word. Its first half holds a size in words, shifted left over the kind, and its
 * other quarters are two slots: the return address's and the caller's fp's. The caller's sp is the
 * base register plus the size. A slot counts words down from there, and is 0 if the value is still
 * in its register. Where the base is sp, no slot is greater than the size.
 */
#define BAREPERF_RULE_KIND_BITS 3

enum bareperf_rule_kind {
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
     * numbers of two earlier rules. The second is for the row's last `size` bytes, which are all in
     * the row's page, and the first is for the others.
     */
    BAREPERF_RULE_PAIR,
};

#endif
