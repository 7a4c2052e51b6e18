/*
 * Rows for Go, from its own table. Its call-frame information is absent once it is stripped, omits
 * the frame pointer, and is wrong in the functions that move to another stack.
 */
#include "base/text.h"
#include "unwind/row.h"

/* Where a goroutine that has been stopped may already be running on another thread. */
static bool has_let_goroutine_go(const char *name)
{
    return text_equals(name, "runtime.schedule") || text_equals(name, "runtime.goschedImpl") ||
           text_equals(name, "runtime.preemptPark");
}

/* Up to Go 1.20 a frame is made by "sub; mov %rbp,n(%rsp); lea", and since then by "push; mov". */
static bool is_saving_x86_fp(const struct code_site *site)
{
    return site_starts_with(site, CODE("\x48\x89\x2c\x24")) ||
           site_starts_with(site, CODE("\x48\x89\x6c\x24")) ||
           site_starts_with(site, CODE("\x48\x89\xac\x24"));
}

/* In a prologue or an epilogue, where rbp is the caller's although the frame has a size. */
static bool is_at_x86_edge(const struct code_site *site)
{
    const struct bytes edges[] = {
        CODE("\x48\x8d\x2c\x24"),
        CODE("\x48\x8d\x6c\x24"),
        CODE("\x48\x8d\xac\x24"),
        CODE("\x48\x89\xe5"),
    };
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        if (site_starts_with(site, edges[i]))
            return true;
    }
    struct bytes code = elf_file_loaded(binary_file(site->binary), site->address);
    size_t size = site_starts_with(site, CODE("\x48\x81\xc4")) ? 7 : 4;
    bool frees_frame = size == 7 || site_starts_with(site, CODE("\x48\x83\xc4")) ||
                       site_starts_with(site, CODE("\x48\x83\xec\x80"));
    return is_saving_x86_fp(site) || (frees_frame && code.size > size && code.data[size] != 0x5d);
}

static void describe_x86_frame(const struct code_site *site, int64_t size, struct row *row)
{
    const struct abi *abi = site->abi;
    int64_t word = abi->word_size;
    row->cfa = register_plus(abi->sp, size + word);
    row->return_address = at_cfa(-word);
    if (abi->arch != ARCH_X86_64 || !size)
        return;
    row->keeps_record = site->is_return_address || !is_at_x86_edge(site);
    if (row->keeps_record || !is_saving_x86_fp(site))
        row->registers[abi->fp] = at_cfa(-2 * word);
}

/* The link is saved at the bottom of a frame, and on AArch64 the frame pointer just under it. */
static void describe_linked_frame(const struct code_site *site, int64_t size, struct row *row)
{
    const struct abi *abi = site->abi;
    row->cfa = register_plus(abi->sp, size);
    row->return_address = size ? at_cfa(-size) : register_plus(abi->link, 0);
    if (abi->arch != ARCH_AARCH64 || !size)
        return;
    row->keeps_record = true;
    /* What lies under a leaf's stack pointer is not copied, but a Go caller's fp is known. */
    row->registers[abi->fp] = site->is_return_address
                                  ? at_cfa(-size - abi->word_size)
                                  : (struct location){LOCATION_CFA, .offset = -abi->word_size};
}

/* [[rsp + g] + 8] - [rsp + depth] + above, in DWARF: the top of the goroutine's stack, less a
 * depth. */
#define GOROUTINE_CFA(g, depth, above)                                                             \
    CODE("\x77" g "\x06\x23\x08\x06\x77" depth "\x06\x1c\x23" above)

/*
 * C code may hide the frame pointer, but asmcgocall notes its way back on the system stack. The
 * instructions after its call show where.
 */
static bool describe_call_of_c(const struct code_site *site, int64_t size, struct row *row)
{
    enum {
        REACH = 32
    };
    const struct {
        struct bytes code, frameless, framed;
    } layouts[] = {
        {CODE("\x48\x8b\x7c\x24\x30\x48\x8b\x77\x08\x48\x2b\x74\x24\x28"),
         GOROUTINE_CFA("\x30", "\x28", "\x08"), GOROUTINE_CFA("\x30", "\x28", "\x10")},
        {CODE("\x48\x8b\x7c\x24\x08\x48\x8b\x77\x08\x48\x2b\x34\x24"),
         GOROUTINE_CFA("\x08", "\x00", "\x08"), GOROUTINE_CFA("\x08", "\x00", "\x10")},
    };
    struct bytes code = elf_file_loaded(binary_file(site->binary), site->address);
    if (!site->is_return_address || code.size < REACH || (size && size != site->abi->word_size))
        return false;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (!memmem(code.data, REACH, layouts[i].code.data, layouts[i].code.size))
            continue;
        struct bytes cfa = size ? layouts[i].framed : layouts[i].frameless;
        describe_x86_frame(site, size, row);
        row->cfa = (struct location){LOCATION_EXPRESSION, .expression_size = (uint32_t)cfa.size,
                                     .expression = cfa.data};
        return true;
    }
    return false;
}

/* The stack pointer says nothing here, but the frame pointer still leads back to the old stack. */
static bool describe_switch(const struct code_site *site, int64_t size, struct row *row)
{
    const struct abi *abi = site->abi;
    if (abi->arch == ARCH_X86_64) {
        if (!describe_call_of_c(site, size, row))
            row_from_frame_pointer(abi, row);
    } else if (abi->arch == ARCH_AARCH64 && size > 0) {
        describe_linked_frame(&(struct code_site){.abi = abi, .is_return_address = true}, size,
                              row);
        row->cfa = register_plus(abi->fp, abi->word_size + size);
    } else {
        return false;
    }
    row->keeps_record = row->leaves_stack = true;
    return true;
}

static bool may_have_switched(const struct code_site *site, const struct go_function *function,
                              int32_t size)
{
    /* clone's child starts on an empty stack, with its parent's frame pointer. */
    if (!function->writes_sp || text_equals(function->name, "runtime.clone"))
        return size < 0;
    if (site->is_return_address)
        return true;
    return site->address != function->start &&
           !(site->abi->arch == ARCH_X86_64 && size > 0 && is_at_x86_edge(site));
}

enum rule_kind row_from_go(const struct code_site *site, const struct go_function *function,
                           struct row *row)
{
    int32_t size = go_frame_size(binary_go_table(site->binary), function, site_inside(site));
    enum rule_kind kind = RULE_STEP;
    /* Go ends its own tracebacks at a signal handler, but the kernel's frame leads on. */
    if ((function->is_top_frame && !text_equals(function->name, "runtime.sigtramp")) ||
        text_equals(function->name, "runtime.mcall"))
        kind = RULE_ROOT;
    else if (may_have_switched(site, function, size))
        kind = describe_switch(site, size, row) ? RULE_STEP : RULE_STUCK;
    else if (site->abi->link == NO_REGISTER)
        describe_x86_frame(site, size, row);
    else
        describe_linked_frame(site, size, row);
    row->is_go = true;
    row->is_scheduler = has_let_goroutine_go(function->name);
    /* The runtime makes it look as if the interrupted instruction had called this. */
    row->is_signal_frame = text_equals(function->name, "runtime.asyncPreempt");
    return kind;
}
