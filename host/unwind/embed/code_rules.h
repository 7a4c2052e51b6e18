/* The rule of the unwind table for every instruction and every return address of an image. */
#ifndef BAREPERF_UNWIND_EMBED_CODE_RULES_H
#define BAREPERF_UNWIND_EMBED_CODE_RULES_H

#include "bareperf_table.h"
#include "unwind/row.h"

/* As format/bareperf_table.h describes it. It has no padding, so rules compare as bytes. */
struct table_rule {
    uint32_t kind, size;
    uint32_t return_slot, fp_slot, link_slot;
};

enum {
    MAX_RUN_BYTES = 4096
};

/* Instructions that share a rule. The addresses between two runs are never looked up. */
struct rule_run {
    uint64_t first, last;
    struct table_rule rule;
};

/* Where a call returns to, or a function that a scheduler may have planted under a task. */
struct return_site {
    uint64_t address;
    struct table_rule rule;
    bool is_planted;
};

struct code_rules {
    VEC(struct rule_run) runs; /* both by rising address */
    VEC(struct return_site) returns;
    uint64_t code_bytes;
    size_t function_count;
    size_t scanned_count; /* functions without call-frame information */
    /* Functions with a call or an instruction that has no rule. Names last as the binary does. */
    text_list unknown_calls, unknown_instructions;
};

static inline bool table_rules_equal(const struct table_rule *one, const struct table_rule *other)
{
    return memcmp(one, other, sizeof *one) == 0;
}

/* The most that a rule's fields hold. */
static inline uint32_t table_max_size(unsigned word_size)
{
    return (1U << (4 * word_size - BAREPERF_RULE_KIND_BITS)) - 1;
}

static inline uint32_t table_max_slot(unsigned word_size)
{
    return (1U << 2 * word_size) - 1;
}

/* `frame_register` is the one register, besides sp and the link, that the target's walk has. */
struct error *code_rules_find(struct binary *binary, unsigned frame_register,
                              struct code_rules *rules);
void code_rules_free(struct code_rules *rules);

#endif
