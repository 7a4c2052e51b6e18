#include "unwind/python_trampoline.h"

enum {
    X86_64_SP = 7
};

/* On x86-64 it is "sub $8,%rsp; call; add $8,%rsp; ret", which leaves the frame pointer alone. */
static const struct rule trampoline = {
    .kind = RULE_GUESS,
    .cfa = {.kind = LOCATION_REGISTER, .source = X86_64_SP, .offset = 16},
    .return_address = {.kind = LOCATION_AT_CFA, .offset = -8},
};

const struct rule *python_trampoline_rule(struct unwinder *unwinder, const struct walk *walk)
{
    const struct abi *abi = walk->abi;
    /* Some builds' trampolines keep a frame record, so the usual guess is right for them. */
    bool has_record =
        (walk->known & register_bit(abi->fp)) && walk->value[abi->fp] == walk->value[abi->sp];
    if (abi->arch != ARCH_X86_64 || has_record)
        return NULL;
    const uint64_t *last = &unwinder->chain[unwinder->length - 1];
    bool is_return_address = last[-1] < CHAIN_FIRST_MARKER;
    const struct rule *callee =
        rule_cache_find(&unwinder->cache, &unwinder->scope, *last, is_return_address);
    return is_in_python_loop(&callee->site) ? &trampoline : NULL;
}
