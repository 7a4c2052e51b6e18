#include "record/halt/firmware.h"

#include "read/chain.h"
#include "symbol/vector_table.h"
#include "unwind/instruction.h"
#include "unwind/row_finder.h"

static struct error *find_arch(struct firmware *firmware)
{
    const struct elf_file *file = binary_file(firmware->binary);
    const struct abi *abi = abi_of(file->arch);
    if (!abi || abi->link == NO_REGISTER || file->is_big_endian)
        return error_new("%s is not little-endian firmware for ARM, AArch64 or RISC-V", file->path);
    vector_table vectors = {0};
    if (file->arch == ARCH_ARM)
        vectors = vector_table_read(firmware->binary);
    firmware->arch = vectors.count ? ARCH_CORTEX_M : file->arch;
    vec_free(&vectors);
    return NULL;
}

/* The first look-up reads the symbols and the call-frame information, which no halt should wait
 * for. */
static void prepare_unwinder(struct firmware *firmware)
{
    firmware->unwinder = unwinder_new(firmware->recording, firmware->symbolizer);
    uint64_t entry = binary_file(firmware->binary)->entry;
    binary_function(firmware->binary, entry, &(struct extent){0});
    binary_variable(firmware->binary, entry, &(struct extent){0});
    binary_frame_entry(firmware->binary, entry, &(struct frame_entry){0});
    binary_code_kind(firmware->binary, entry);
}

struct error *firmware_open(struct firmware *firmware, const char *path)
{
    *firmware = (struct firmware){.recording = mem_new(struct recording)};
    firmware->recording->name = path;
    uint32_t object = history_map_firmware(&firmware->recording->history, 0, NULL);
    vec_push(&firmware->options.elf_paths, path);
    TRY(symbolizer_new(firmware->recording, &firmware->options, &firmware->symbolizer));
    const char *why = NULL;
    firmware->binary = symbolizer_binary(firmware->symbolizer, object, &why);
    if (!firmware->binary)
        return error_new("%s: %s", path, why);
    TRY(find_arch(firmware));
    prepare_unwinder(firmware);
    return NULL;
}

void firmware_close(struct firmware *firmware)
{
    unwinder_free(firmware->unwinder);
    if (firmware->symbolizer)
        symbolizer_free(firmware->symbolizer);
    recording_close(firmware->recording);
    vec_free(&firmware->options.elf_paths);
    id_map_free(&firmware->exception_enders);
}

static struct code_site site_at(struct firmware *firmware, uint64_t address, bool is_return_address)
{
    return (struct code_site){firmware->binary, abi_of(firmware->arch), address, is_return_address};
}

bool firmware_sleeps_at(struct firmware *firmware, uint64_t pc)
{
    /* WFI and WFE. A halt ends the wait, so the PC is that of the next instruction. */
    static const struct {
        enum arch arch;
        bool is_thumb;
        uint8_t size;
        const char *code;
    } waits[] = {
        {ARCH_ARM, true, 2, "\x30\xbf"},
        {ARCH_ARM, true, 2, "\x20\xbf"},
        {ARCH_ARM, true, 4, "\xaf\xf3\x03\x80"},
        {ARCH_ARM, true, 4, "\xaf\xf3\x02\x80"},
        {ARCH_ARM, false, 4, "\x03\xf0\x20\xe3"},
        {ARCH_ARM, false, 4, "\x02\xf0\x20\xe3"},
        {ARCH_AARCH64, false, 4, "\x7f\x20\x03\xd5"},
        {ARCH_AARCH64, false, 4, "\x5f\x20\x03\xd5"},
        {ARCH_RISCV32, false, 4, "\x73\x00\x50\x10"},
        {ARCH_RISCV64, false, 4, "\x73\x00\x50\x10"},
    };
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        struct code_site site = site_at(firmware, pc - waits[i].size, false);
        if (site.abi->arch == waits[i].arch &&
            site_starts_with(&site,
                             (struct bytes){(const uint8_t *)waits[i].code, waits[i].size}) &&
            binary_code_kind(site.binary, site.address) ==
                (waits[i].is_thumb ? CODE_THUMB : CODE_NATIVE))
            return true;
    }
    return false;
}

static uint64_t function_at(const struct code_site *site)
{
    struct extent function;
    return binary_function(site->binary, site_inside(site), &function) ? function.start : 0;
}

uint64_t firmware_root_of(struct firmware *firmware, const struct sample *sample)
{
    if (sample->stack_end != STACK_WHOLE)
        return 0;
    struct code_site site = {0};
    for (struct chain_step step = {0}; chain_next(sample, &step);)
        site = site_at(firmware, step.address, step.is_return_address);
    return site.binary ? function_at(&site) : 0;
}

/* Start-up code too may return from an exception, to get to a lower level. */
static bool ends_exception(struct firmware *firmware, const struct code_site *site)
{
    struct extent function;
    if (!binary_function(site->binary, site_inside(site), &function))
        return false;
    uint32_t *answer = id_map_at(&firmware->exception_enders, function.start);
    if (*answer == NO_ID)
        *answer = !site_may_be_root(site) &&
                  function_traits_of(site->binary, site->abi, &function).ends_exception;
    return *answer;
}

/* Many kernels' entry code calls the dispatcher, and then jumps to code that all entries share. */
static bool goes_on_to_end_exception(struct firmware *firmware, const struct code_site *site)
{
    enum {
        MOST_INSTRUCTIONS = 16
    };
    struct extent function;
    if (!site->is_return_address || site_may_be_root(site) ||
        !binary_function(site->binary, site_inside(site), &function))
        return false;
    /* That may be written as a call, though it never returns. */
    bool is_assembly = !binary_frame_entry(site->binary, function.start, &(struct frame_entry){0});
    uint64_t address = site->address;
    for (int i = 0; i < MOST_INSTRUCTIONS && address < function.end; i++) {
        struct instruction next = decode_at(site, site_is_thumb(site), address);
        bool is_leaving = next.operation == OP_BRANCH || (next.operation == OP_CALL && is_assembly);
        if (is_leaving && next.condition == ALWAYS) {
            struct code_site target = site_at(firmware, address + (uint64_t)next.offset, false);
            return ends_exception(firmware, &target);
        }
        if (next.operation == OP_JUMP || instruction_writes_pc(site->abi, &next))
            break;
        address += next.size;
    }
    return false;
}

bool firmware_enters_handler_at(struct firmware *firmware, const struct registers *registers)
{
    /* Where the vector of an IRQ lies in the table, and the table's alignment or stride. */
    enum {
        ARM_VECTOR = 0x18,
        ARM_VECTORS = 0x20,
        AARCH64_VECTOR = 0x80,
        AARCH64_VECTORS = 0x200,
    };
    const uint64_t first_exc_return = 0xffffff00;
    uint64_t pc = registers->pc;
    struct code_site site = site_at(firmware, pc, false);
    struct instruction next = decode_at(&site, site_is_thumb(&site), pc);
    if (!next.size || (next.operation == OP_BRANCH && !next.offset))
        return false;
    switch (registers->arch) {
    case ARCH_CORTEX_M:
        return function_at(&site) == pc && registers->value[ARM_LR] >= first_exc_return;
    case ARCH_ARM:
        return pc % ARM_VECTORS == ARM_VECTOR &&
               !binary_frame_entry(site.binary, pc, &(struct frame_entry){0});
    case ARCH_AARCH64:
        return pc % AARCH64_VECTORS == AARCH64_VECTOR &&
               !binary_frame_entry(site.binary, pc, &(struct frame_entry){0});
    default:
        return function_at(&site) == pc && ends_exception(firmware, &site);
    }
}

/* Whether a function has a jump through a register that is no return. */
static bool jumps_through_pointer(struct firmware *firmware, uint64_t start)
{
    enum {
        LONGEST_DISPATCHER = 512
    };
    struct extent function;
    for (struct code_site site = site_at(firmware, start, false);
         site.address - start < LONGEST_DISPATCHER;) {
        struct instruction next = instruction_at(&site, &function);
        if (!next.size || function.start != start)
            break;
        if (next.operation == OP_JUMP && next.base != site.abi->link && next.base != NO_REGISTER)
            return true;
        site.address += next.size;
    }
    return false;
}

/* Whether the call before `site` got to `function` through a pointer, if only by a tail call. */
static bool calls_through_pointer(struct firmware *firmware, const struct code_site *site,
                                  uint64_t function)
{
    uint64_t callee;
    return site->is_return_address && call_before(site, &callee) &&
           (!callee || (callee != function && jumps_through_pointer(firmware, callee)));
}

uint64_t firmware_handler_of(struct firmware *firmware, const struct sample *sample)
{
    enum {
        /* Further in than this, a call through a pointer is the handler's own. */
        DEEPEST_DISPATCHER = 4
    };
    uint64_t entered = 0;
    uint64_t dispatched = 0;
    unsigned dispatcher_depth = 0;
    bool is_found = false;
    for (struct chain_step step = {0}; !is_found && chain_next(sample, &step);) {
        is_found = step.count > 1 && !step.is_return_address;
        if (is_found)
            break;
        struct code_site site = site_at(firmware, step.address, step.is_return_address);
        dispatcher_depth++;
        if (calls_through_pointer(firmware, &site, entered)) {
            dispatched = entered;
            dispatcher_depth = 0;
        }
        entered = function_at(&site);
        bool is_outermost = step.next == sample->chain_length;
        is_found = ends_exception(firmware, &site) ||
                   (is_outermost && goes_on_to_end_exception(firmware, &site));
    }
    if (!is_found)
        return 0;
    return dispatched && dispatcher_depth <= DEEPEST_DISPATCHER ? dispatched : entered;
}
