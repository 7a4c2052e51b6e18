/* Machine code as text, for any architecture on any host. */
#ifndef BAREPERF_SYMBOL_DISASSEMBLY_DISASSEMBLER_H
#define BAREPERF_SYMBOL_DISASSEMBLY_DISASSEMBLER_H

#include "base/out.h"
#include "read/sample.h"

struct decoded {
    unsigned size;   /* 0 if the bytes are no instruction that is known */
    bool has_target; /* a direct jump or call */
    bool has_data;   /* an operand relative to x86's rip */
    uint64_t target, data;
};

enum x86_syntax {
    SYNTAX_ATT,
    SYNTAX_INTEL,
};

struct disassembler;

struct error *disassembler_new(enum arch arch, enum x86_syntax syntax,
                               struct disassembler **disassembler);
void disassembler_free(struct disassembler *disassembler);

/*
 * Writes the instruction that starts `code`, which is not empty. Unknown bytes are written as data,
 * so the size is never 0. Give instructions in order, since a Thumb IT governs those after it.
 */
struct decoded disassembler_decode(struct disassembler *disassembler, struct bytes code,
                                   uint64_t address, bool is_thumb, struct out *text);
/* Writes up to `size` bytes, which is 1, 2 or 4, as one little-endian number. */
struct decoded disassembler_decode_data(struct bytes code, unsigned size, struct out *text);

#endif
