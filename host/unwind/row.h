/* How to reach a function's caller from one address in it, and the ways to find that out. */
#ifndef BAREPERF_UNWIND_ROW_H
#define BAREPERF_UNWIND_ROW_H

#include "symbol/binary.h"
#include "unwind/abi.h"

/* The CFA is the caller's stack pointer. */
enum location_kind {
    LOCATION_UNCHANGED,
    LOCATION_UNDEFINED,
    LOCATION_AT_CFA,        /* in memory at the CFA + offset */
    LOCATION_CFA,           /* the CFA + offset */
    LOCATION_REGISTER,      /* `source` + offset */
    LOCATION_AT_EXPRESSION, /* in memory, where the expression says */
    LOCATION_EXPRESSION,
};

struct location {
    uint8_t kind;
    uint8_t source;
    uint8_t target; /* the register that this gives the caller's value of */
    uint32_t expression_size;
    union {
        int64_t offset;
        const uint8_t *expression;
    };
};

enum rule_kind {
    RULE_STEP,
    RULE_GUESS,     /* a step by the frame pointer, with nothing to show that there is one */
    RULE_ROOT,      /* the stack ends here */
    RULE_STUCK,     /* this is code, but nothing says how to leave it */
    RULE_NO_RETURN, /* the row has only a CFA, since the function drops its return address */
    RULE_NOT_CODE,  /* so the address is wrong */
    RULE_PLANTED,   /* no call leads here: a scheduler put it under a new task */
};

struct row {
    struct location cfa;
    struct location return_address; /* undefined at a root */
    struct location registers[REGISTER_COUNT];
    bool is_signal_frame; /* the return address is that of an interrupted instruction */
    bool is_signed;       /* by pointer authentication */
    bool keeps_record; /* the frame pointer points at this frame's, though the CFA is not by it */
    bool leaves_stack; /* the caller's frame may be on another stack */
    bool is_go;
    bool is_scheduler; /* Go's: beyond the next change of stacks, the frames may be stale */
};

static inline struct location at_cfa(int64_t offset)
{
    return (struct location){LOCATION_AT_CFA, .offset = offset};
}

static inline struct location register_plus(unsigned source, int64_t offset)
{
    return (struct location){LOCATION_REGISTER, (uint8_t)source, .offset = offset};
}

/* A place in a binary's code. */
struct code_site {
    struct binary *binary;
    const struct abi *abi;
    uint64_t address; /* as linked, of the instruction that runs next */
    bool is_return_address;
};

/* An address inside the function, even after a call that is its last instruction. */
static inline uint64_t site_inside(const struct code_site *site)
{
    return site->address - site->is_return_address;
}

#define CODE(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

bool site_starts_with(const struct code_site *site, struct bytes pattern);

enum rule_kind row_from_go(const struct code_site *site, const struct go_function *function,
                           struct row *row);

/* Each of these returns whether it could fill in the row. */

bool row_from_call_frames(const struct frame_entry *entry, uint64_t address, struct row *row);
bool row_from_arm_index(const struct code_site *site, struct row *row);
/* Recognises the code that a Linux signal handler returns to. */
bool row_from_signal_return(const struct code_site *site, struct row *row);
/* Recognises an x86 stub, or a function's first or last instructions. */
bool row_from_x86_edges(const struct code_site *site, struct row *row);
/* Follows the instructions themselves, on x86-64. */
bool row_from_x86_code(const struct code_site *site, struct row *row);

enum scan_effort {
    SCAN_PROLOGUE, /* only a way from the function's start that passes no call */
    SCAN_EPILOGUE, /* only a way to a return that passes no call */
    SCAN_ANY,
};

/* Follows the instructions themselves, on ARM, AArch64 and RISC-V. */
bool row_from_code(const struct code_site *site, enum scan_effort effort, struct row *row);
void row_from_frame_pointer(const struct abi *abi, struct row *row);
/* Whether it is in CPython's main loop, which JIT code calls only from a trampoline of -X perf. */
bool is_in_python_loop(const struct code_site *site);

/*
 * RISC-V functions built with -msave-restore start with "jal t0, __riscv_save_N", which makes their
 * frame. libgcc's rows for it are wrong at its first and last instructions.
 */
void correct_save_helper(const struct code_site *site, struct row *row);
/* How far from a return address its callee's t0 points, if that starts so; else 0. */
int64_t save_helper_link(const struct code_site *caller);

/* For a return address: whether Thumb's instruction for a system call ends there. */
bool follows_thumb_svc(const struct code_site *site);

/* Whether a call ends at the site, on ARM, AArch64 and RISC-V. `callee` is 0 if it is indirect. */
bool call_before(const struct code_site *site, uint64_t *callee);
/* x86 cannot be decoded backwards, so this may see a call where there is none. */
bool x86_call_may_precede(const struct code_site *site);

#endif
