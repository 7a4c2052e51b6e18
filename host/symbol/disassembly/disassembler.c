#include "symbol/disassembly/disassembler.h"

#include "symbol/capstone_library.h"
#include "symbol/disassembly/riscv.h"
#include "symbol/disassembly/x86.h"

struct capstone_mode {
    csh handle;
    cs_insn *instruction; /* NULL if the mode is not open */
};

struct disassembler {
    enum arch arch;
    enum x86_syntax syntax;
    struct capstone_library capstone;
    struct capstone_mode wide, thumb;
};

static struct error *open_capstone(struct disassembler *self, cs_arch arch, cs_mode mode,
                                   struct capstone_mode *opened)
{
    TRY(capstone_library_load(&self->capstone));
    if (self->capstone.cs_open(arch, mode, &opened->handle) != CS_ERR_OK)
        return error_new("this build of Capstone cannot decode ARM instructions");
    self->capstone.cs_option(opened->handle, CS_OPT_DETAIL, CS_OPT_ON);
    opened->instruction = self->capstone.cs_malloc(opened->handle);
    return opened->instruction ? NULL : error_new("out of memory");
}

static struct error *open_decoders(struct disassembler *self)
{
    switch (self->arch) {
    case ARCH_ARM:
        TRY(open_capstone(self, CS_ARCH_ARM, CS_MODE_ARM, &self->wide));
        return open_capstone(self, CS_ARCH_ARM, CS_MODE_THUMB, &self->thumb);
    case ARCH_CORTEX_M:
        return open_capstone(self, CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_MCLASS | CS_MODE_V8,
                             &self->thumb);
    case ARCH_AARCH64:
        return open_capstone(self, CS_ARCH_ARM64, CS_MODE_ARM, &self->wide);
    case ARCH_X86:
    case ARCH_X86_64:
    case ARCH_RISCV32:
    case ARCH_RISCV64:
        return NULL;
    default:
        return error_new("there is no disassembler for its architecture");
    }
}

struct error *disassembler_new(enum arch arch, enum x86_syntax syntax,
                               struct disassembler **disassembler)
{
    struct disassembler *self = mem_new(struct disassembler);
    self->arch = arch;
    self->syntax = syntax;
    struct error *error = open_decoders(self);
    if (error)
        disassembler_free(self);
    else
        *disassembler = self;
    return error;
}

static void close_capstone(struct disassembler *self, struct capstone_mode *mode)
{
    if (!mode->instruction)
        return;
    self->capstone.cs_free(mode->instruction, 1);
    self->capstone.cs_close(&mode->handle);
}

void disassembler_free(struct disassembler *disassembler)
{
    close_capstone(disassembler, &disassembler->wide);
    close_capstone(disassembler, &disassembler->thumb);
    free(disassembler);
}

static bool is_relative_branch(const cs_insn *instruction)
{
    const cs_detail *detail = instruction->detail;
    bool branches = memchr(detail->groups, CS_GRP_JUMP, detail->groups_count) ||
                    memchr(detail->groups, CS_GRP_CALL, detail->groups_count);
    const char *mnemonic = instruction->mnemonic;
    bool has_label = mnemonic[0] == 'b' || strstr(mnemonic, "bz") || strstr(mnemonic, "bnz");
    return branches && has_label && strchr(instruction->op_str, '#');
}

static struct decoded decode_arm(struct disassembler *self, struct bytes code, uint64_t address,
                                 bool is_thumb, struct out *text)
{
    is_thumb = self->thumb.instruction && (is_thumb || !self->wide.instruction);
    const struct capstone_mode *mode = is_thumb ? &self->thumb : &self->wide;
    cs_insn *instruction = mode->instruction;
    struct bytes rest = code;
    if (!self->capstone.cs_disasm_iter(mode->handle, &rest.data, &rest.size, &address,
                                       instruction)) {
        bool is_narrow = is_thumb && (code.size < 2 || code.data[1] < 0xe8);
        return disassembler_decode_data(code, is_narrow ? 2 : 4, text);
    }
    out_format(text, "%s%s%s", instruction->mnemonic, instruction->op_str[0] ? " " : "",
               instruction->op_str);
    struct decoded decoded = {.size = instruction->size,
                              .has_target = is_relative_branch(instruction)};
    if (decoded.has_target)
        decoded.target = strtoull(strrchr(instruction->op_str, '#') + 1, NULL, 0);
    return decoded;
}

struct decoded disassembler_decode(struct disassembler *disassembler, struct bytes code,
                                   uint64_t address, bool is_thumb, struct out *text)
{
    enum arch arch = disassembler->arch;
    if (arch == ARCH_X86 || arch == ARCH_X86_64) {
        struct decoded decoded =
            x86_decode(code, address, arch == ARCH_X86_64, disassembler->syntax, text);
        return decoded.size ? decoded : disassembler_decode_data(code, 1, text);
    }
    if (arch != ARCH_RISCV32 && arch != ARCH_RISCV64)
        return decode_arm(disassembler, code, address, is_thumb, text);
    struct decoded decoded = riscv_decode(code, address, arch == ARCH_RISCV64, text);
    return decoded.size ? decoded
                        : disassembler_decode_data(code, (code.data[0] & 3) == 3 ? 4 : 2, text);
}

struct decoded disassembler_decode_data(struct bytes code, unsigned size, struct out *text)
{
    struct cursor cursor = cursor_over(code.data, code.size, false);
    if (size == 4 && code.size >= 4)
        out_format(text, ".word 0x%08x", cursor_u32(&cursor));
    else if (size >= 2 && code.size >= 2)
        out_format(text, ".short 0x%04x", cursor_u16(&cursor));
    else
        out_format(text, ".byte 0x%02x", cursor_u8(&cursor));
    return (struct decoded){.size = (unsigned)cursor.offset};
}
