#include "symbol/disassembly/riscv.h"

/*
 * The first form that matches is used, so pseudo-instructions come before their general form.
 *
 * In a template, % and a letter stand for: d s t, the integer registers rd, rs1 and rs2; D S T R,
 * the float registers, with rs3; i o, the immediates of I and S type; u, of U type; b j, the
 * targets of B and J type; h, a shift; c, a CSR; z, rs1 as a number; f, the float format; r, the
 * rounding mode; a, an atomic's width and ordering; p q, a fence's two sets.
 */
struct form {
    uint32_t mask, match;
    const char *template;
};

#define RD 0x00000f80U
#define RS1 0x000f8000U
#define RS2 0x01f00000U
#define IMMEDIATE 0xfff00000U
#define FUNCT3 0x00007000U

/* Each gives a mask and a match. The fields in `fixed` must hold `value`. */
#define WITH(mask, match, fixed, value) (mask) | (fixed), (uint32_t)(match) | (value)
#define OP(opcode, fixed, value) WITH(0x7f, opcode, fixed, value)
#define I_WITH(opcode, f3, fixed, value) WITH(0x707f, (f3) << 12 | (opcode), fixed, value)
#define I(opcode, f3) I_WITH(opcode, f3, 0, 0)
#define R_WITH(opcode, f3, f7, fixed, value)                                                       \
    I_WITH(opcode, f3, 0xfe000000 | (fixed), (uint32_t)(f7) << 25 | (value))
#define R(opcode, f3, f7) R_WITH(opcode, f3, f7, 0, 0)
#define UNARY(opcode, f3, f12) I_WITH(opcode, f3, IMMEDIATE, (uint32_t)(f12) << 20)
#define SHIFT(opcode, f3, f6) I_WITH(opcode, f3, 0xfc000000, (uint32_t)(f6) << 26)
#define ATOMIC(f5) OP(OP_ATOMIC, 0xf8006000, (uint32_t)(f5) << 27 | 0x2000)
#define FLOAT_WITH(f5, fixed, value)                                                               \
    OP(OP_FLOAT, 0xf8000000 | (fixed), (uint32_t)(f5) << 27 | (value))
#define FLOAT(f5) FLOAT_WITH(f5, 0, 0)
#define FLOAT_3(f5, f3) FLOAT_WITH(f5, FUNCT3, (f3) << 12)
#define CONVERT(f5, rs2) FLOAT_WITH(f5, RS2, (rs2) << 20)
#define EXACTLY(word) UINT32_MAX, word

// clang-format off
static const struct form forms[] = {
    {OP(OP_LUI, 0, 0), "lui %d, %u"},                 {OP(OP_AUIPC, 0, 0), "auipc %d, %u"},
    {OP(OP_JAL, RD, 0), "j %j"},                      {OP(OP_JAL, RD, 1 << 7), "jal %j"},
    {OP(OP_JAL, 0, 0), "jal %d, %j"},                 {EXACTLY(0x8067), "ret"},
    {I_WITH(OP_JALR, 0, RD | IMMEDIATE, 0), "jr %s"},
    {I_WITH(OP_JALR, 0, RD | IMMEDIATE, 1 << 7), "jalr %s"},
    {I(OP_JALR, 0), "jalr %d, %i(%s)"},

    {I_WITH(OP_BRANCH, 0, RS2, 0), "beqz %s, %b"},    {I_WITH(OP_BRANCH, 1, RS2, 0), "bnez %s, %b"},
    {I_WITH(OP_BRANCH, 4, RS2, 0), "bltz %s, %b"},    {I_WITH(OP_BRANCH, 4, RS1, 0), "bgtz %t, %b"},
    {I_WITH(OP_BRANCH, 5, RS1, 0), "blez %t, %b"},    {I_WITH(OP_BRANCH, 5, RS2, 0), "bgez %s, %b"},
    {I(OP_BRANCH, 0), "beq %s, %t, %b"},              {I(OP_BRANCH, 1), "bne %s, %t, %b"},
    {I(OP_BRANCH, 4), "blt %s, %t, %b"},              {I(OP_BRANCH, 5), "bge %s, %t, %b"},
    {I(OP_BRANCH, 6), "bltu %s, %t, %b"},             {I(OP_BRANCH, 7), "bgeu %s, %t, %b"},

    {I(OP_LOAD, 0), "lb %d, %i(%s)"},                 {I(OP_LOAD, 1), "lh %d, %i(%s)"},
    {I(OP_LOAD, 2), "lw %d, %i(%s)"},                 {I(OP_LOAD, 3), "ld %d, %i(%s)"},
    {I(OP_LOAD, 4), "lbu %d, %i(%s)"},                {I(OP_LOAD, 5), "lhu %d, %i(%s)"},
    {I(OP_LOAD, 6), "lwu %d, %i(%s)"},
    {I(OP_STORE, 0), "sb %t, %o(%s)"},                {I(OP_STORE, 1), "sh %t, %o(%s)"},
    {I(OP_STORE, 2), "sw %t, %o(%s)"},                {I(OP_STORE, 3), "sd %t, %o(%s)"},

    {EXACTLY(OP_IMMEDIATE), "nop"},                   {I_WITH(OP_IMMEDIATE, 0, RS1, 0), "li %d, %i"},
    {UNARY(OP_IMMEDIATE, 0, 0), "mv %d, %s"},         {UNARY(OP_IMMEDIATE, 3, 1), "seqz %d, %s"},
    {UNARY(OP_IMMEDIATE, 4, 0xfff), "not %d, %s"},    {UNARY(OP_IMMEDIATE_32, 0, 0), "sext.w %d, %s"},
    {I(OP_IMMEDIATE, 0), "addi %d, %s, %i"},          {I(OP_IMMEDIATE, 2), "slti %d, %s, %i"},
    {I(OP_IMMEDIATE, 3), "sltiu %d, %s, %i"},         {I(OP_IMMEDIATE, 4), "xori %d, %s, %i"},
    {I(OP_IMMEDIATE, 6), "ori %d, %s, %i"},           {I(OP_IMMEDIATE, 7), "andi %d, %s, %i"},
    {SHIFT(OP_IMMEDIATE, 1, 0), "slli %d, %s, %h"},   {SHIFT(OP_IMMEDIATE, 5, 0), "srli %d, %s, %h"},
    {SHIFT(OP_IMMEDIATE, 5, 0x10), "srai %d, %s, %h"},
    {I(OP_IMMEDIATE_32, 0), "addiw %d, %s, %i"},      {R(OP_IMMEDIATE_32, 1, 0), "slliw %d, %s, %h"},
    {R(OP_IMMEDIATE_32, 5, 0), "srliw %d, %s, %h"},   {R(OP_IMMEDIATE_32, 5, 0x20), "sraiw %d, %s, %h"},

    {R_WITH(OP_REGISTER, 0, 0x20, RS1, 0), "neg %d, %t"},
    {R_WITH(OP_REGISTER, 3, 0, RS1, 0), "snez %d, %t"},
    {R_WITH(OP_REGISTER_32, 0, 0x20, RS1, 0), "negw %d, %t"},
    {R(OP_REGISTER, 0, 0), "add %d, %s, %t"},         {R(OP_REGISTER, 0, 0x20), "sub %d, %s, %t"},
    {R(OP_REGISTER, 1, 0), "sll %d, %s, %t"},         {R(OP_REGISTER, 2, 0), "slt %d, %s, %t"},
    {R(OP_REGISTER, 3, 0), "sltu %d, %s, %t"},        {R(OP_REGISTER, 4, 0), "xor %d, %s, %t"},
    {R(OP_REGISTER, 5, 0), "srl %d, %s, %t"},         {R(OP_REGISTER, 5, 0x20), "sra %d, %s, %t"},
    {R(OP_REGISTER, 6, 0), "or %d, %s, %t"},          {R(OP_REGISTER, 7, 0), "and %d, %s, %t"},
    {R(OP_REGISTER_32, 0, 0), "addw %d, %s, %t"},     {R(OP_REGISTER_32, 0, 0x20), "subw %d, %s, %t"},
    {R(OP_REGISTER_32, 1, 0), "sllw %d, %s, %t"},     {R(OP_REGISTER_32, 5, 0), "srlw %d, %s, %t"},
    {R(OP_REGISTER_32, 5, 0x20), "sraw %d, %s, %t"},

    /* M */
    {R(OP_REGISTER, 0, 1), "mul %d, %s, %t"},         {R(OP_REGISTER, 1, 1), "mulh %d, %s, %t"},
    {R(OP_REGISTER, 2, 1), "mulhsu %d, %s, %t"},      {R(OP_REGISTER, 3, 1), "mulhu %d, %s, %t"},
    {R(OP_REGISTER, 4, 1), "div %d, %s, %t"},         {R(OP_REGISTER, 5, 1), "divu %d, %s, %t"},
    {R(OP_REGISTER, 6, 1), "rem %d, %s, %t"},         {R(OP_REGISTER, 7, 1), "remu %d, %s, %t"},
    {R(OP_REGISTER_32, 0, 1), "mulw %d, %s, %t"},     {R(OP_REGISTER_32, 4, 1), "divw %d, %s, %t"},
    {R(OP_REGISTER_32, 5, 1), "divuw %d, %s, %t"},    {R(OP_REGISTER_32, 6, 1), "remw %d, %s, %t"},
    {R(OP_REGISTER_32, 7, 1), "remuw %d, %s, %t"},

    /* A */
    {OP(OP_ATOMIC, 0xf8006000 | RS2, 0x10002000), "lr%a %d, (%s)"},
    {ATOMIC(0x03), "sc%a %d, %t, (%s)"},              {ATOMIC(0x01), "amoswap%a %d, %t, (%s)"},
    {ATOMIC(0x00), "amoadd%a %d, %t, (%s)"},          {ATOMIC(0x04), "amoxor%a %d, %t, (%s)"},
    {ATOMIC(0x0c), "amoand%a %d, %t, (%s)"},          {ATOMIC(0x08), "amoor%a %d, %t, (%s)"},
    {ATOMIC(0x10), "amomin%a %d, %t, (%s)"},          {ATOMIC(0x14), "amomax%a %d, %t, (%s)"},
    {ATOMIC(0x18), "amominu%a %d, %t, (%s)"},         {ATOMIC(0x1c), "amomaxu%a %d, %t, (%s)"},

    /* Fences, Zicsr and the privileged instructions */
    {EXACTLY(0x8330000f), "fence.tso"},               {EXACTLY(0x100f), "fence.i"},
    {I_WITH(OP_FENCE, 0, 0xf0000000 | RS1 | RD, 0), "fence %p, %q"},
    {EXACTLY(0x00000073), "ecall"},                   {EXACTLY(0x00100073), "ebreak"},
    {EXACTLY(0x10200073), "sret"},                    {EXACTLY(0x30200073), "mret"},
    {EXACTLY(0x10500073), "wfi"},                     {R_WITH(OP_SYSTEM, 0, 9, RD, 0), "sfence.vma %s, %t"},
    {I_WITH(OP_SYSTEM, 2, RS1, 0), "csrr %d, %c"},    {I_WITH(OP_SYSTEM, 1, RD, 0), "csrw %c, %s"},
    {I(OP_SYSTEM, 1), "csrrw %d, %c, %s"},            {I(OP_SYSTEM, 2), "csrrs %d, %c, %s"},
    {I(OP_SYSTEM, 3), "csrrc %d, %c, %s"},            {I(OP_SYSTEM, 5), "csrrwi %d, %c, %z"},
    {I(OP_SYSTEM, 6), "csrrsi %d, %c, %z"},           {I(OP_SYSTEM, 7), "csrrci %d, %c, %z"},

    /* F and D */
    {I(OP_LOAD_FLOAT, 2), "flw %D, %i(%s)"},          {I(OP_LOAD_FLOAT, 3), "fld %D, %i(%s)"},
    {I(OP_STORE_FLOAT, 2), "fsw %T, %o(%s)"},         {I(OP_STORE_FLOAT, 3), "fsd %T, %o(%s)"},
    {OP(0x43, 0, 0), "fmadd.%f %D, %S, %T, %R%r"},    {OP(0x47, 0, 0), "fmsub.%f %D, %S, %T, %R%r"},
    {OP(0x4b, 0, 0), "fnmsub.%f %D, %S, %T, %R%r"},   {OP(0x4f, 0, 0), "fnmadd.%f %D, %S, %T, %R%r"},
    {FLOAT(0), "fadd.%f %D, %S, %T%r"},               {FLOAT(1), "fsub.%f %D, %S, %T%r"},
    {FLOAT(2), "fmul.%f %D, %S, %T%r"},               {FLOAT(3), "fdiv.%f %D, %S, %T%r"},
    {CONVERT(0x0b, 0), "fsqrt.%f %D, %S%r"},          {FLOAT_3(4, 0), "fsgnj.%f %D, %S, %T"},
    {FLOAT_3(4, 1), "fsgnjn.%f %D, %S, %T"},          {FLOAT_3(4, 2), "fsgnjx.%f %D, %S, %T"},
    {FLOAT_3(5, 0), "fmin.%f %D, %S, %T"},            {FLOAT_3(5, 1), "fmax.%f %D, %S, %T"},
    {FLOAT_3(0x14, 0), "fle.%f %d, %S, %T"},          {FLOAT_3(0x14, 1), "flt.%f %d, %S, %T"},
    {FLOAT_3(0x14, 2), "feq.%f %d, %S, %T"},
    {UNARY(OP_FLOAT, 0, 0x420), "fcvt.d.s %D, %S"},   {UNARY(OP_FLOAT, 0, 0xd20), "fcvt.d.w %D, %s"},
    {UNARY(OP_FLOAT, 0, 0xd21), "fcvt.d.wu %D, %s"},  {CONVERT(8, 1), "fcvt.%f.d %D, %S%r"},
    {CONVERT(0x18, 0), "fcvt.w.%f %d, %S%r"},         {CONVERT(0x18, 1), "fcvt.wu.%f %d, %S%r"},
    {CONVERT(0x18, 2), "fcvt.l.%f %d, %S%r"},         {CONVERT(0x18, 3), "fcvt.lu.%f %d, %S%r"},
    {CONVERT(0x1a, 0), "fcvt.%f.w %D, %s%r"},         {CONVERT(0x1a, 1), "fcvt.%f.wu %D, %s%r"},
    {CONVERT(0x1a, 2), "fcvt.%f.l %D, %s%r"},         {CONVERT(0x1a, 3), "fcvt.%f.lu %D, %s%r"},
    {UNARY(OP_FLOAT, 0, 0xe00), "fmv.x.w %d, %S"},    {UNARY(OP_FLOAT, 0, 0xe20), "fmv.x.d %d, %S"},
    {UNARY(OP_FLOAT, 0, 0xf00), "fmv.w.x %D, %s"},    {UNARY(OP_FLOAT, 0, 0xf20), "fmv.d.x %D, %s"},
    {FLOAT_WITH(0x1c, RS2 | FUNCT3, 1 << 12), "fclass.%f %d, %S"},

    /* Zba */
    {R(OP_REGISTER, 2, 0x10), "sh1add %d, %s, %t"},   {R(OP_REGISTER_32, 2, 0x10), "sh1add.uw %d, %s, %t"},
    {R(OP_REGISTER, 4, 0x10), "sh2add %d, %s, %t"},   {R(OP_REGISTER_32, 4, 0x10), "sh2add.uw %d, %s, %t"},
    {R(OP_REGISTER, 6, 0x10), "sh3add %d, %s, %t"},   {R(OP_REGISTER_32, 6, 0x10), "sh3add.uw %d, %s, %t"},
    {R(OP_REGISTER_32, 0, 4), "add.uw %d, %s, %t"},   {SHIFT(OP_IMMEDIATE_32, 1, 2), "slli.uw %d, %s, %h"},

    /* Zbb */
    {R(OP_REGISTER, 7, 0x20), "andn %d, %s, %t"},     {R(OP_REGISTER, 6, 0x20), "orn %d, %s, %t"},
    {R(OP_REGISTER, 4, 0x20), "xnor %d, %s, %t"},
    {R(OP_REGISTER, 4, 5), "min %d, %s, %t"},         {R(OP_REGISTER, 5, 5), "minu %d, %s, %t"},
    {R(OP_REGISTER, 6, 5), "max %d, %s, %t"},         {R(OP_REGISTER, 7, 5), "maxu %d, %s, %t"},
    {R(OP_REGISTER, 1, 0x30), "rol %d, %s, %t"},      {R(OP_REGISTER_32, 1, 0x30), "rolw %d, %s, %t"},
    {R(OP_REGISTER, 5, 0x30), "ror %d, %s, %t"},      {R(OP_REGISTER_32, 5, 0x30), "rorw %d, %s, %t"},
    {SHIFT(OP_IMMEDIATE, 5, 0x18), "rori %d, %s, %h"}, {R(OP_IMMEDIATE_32, 5, 0x30), "roriw %d, %s, %h"},
    {UNARY(OP_IMMEDIATE, 1, 0x600), "clz %d, %s"},    {UNARY(OP_IMMEDIATE_32, 1, 0x600), "clzw %d, %s"},
    {UNARY(OP_IMMEDIATE, 1, 0x601), "ctz %d, %s"},    {UNARY(OP_IMMEDIATE_32, 1, 0x601), "ctzw %d, %s"},
    {UNARY(OP_IMMEDIATE, 1, 0x602), "cpop %d, %s"},   {UNARY(OP_IMMEDIATE_32, 1, 0x602), "cpopw %d, %s"},
    {UNARY(OP_IMMEDIATE, 1, 0x604), "sext.b %d, %s"}, {UNARY(OP_IMMEDIATE, 1, 0x605), "sext.h %d, %s"},
    {UNARY(OP_REGISTER, 4, 0x080), "zext.h %d, %s"},  {UNARY(OP_REGISTER_32, 4, 0x080), "zext.h %d, %s"},
    {UNARY(OP_IMMEDIATE, 5, 0x698), "rev8 %d, %s"},   {UNARY(OP_IMMEDIATE, 5, 0x6b8), "rev8 %d, %s"},
    {UNARY(OP_IMMEDIATE, 5, 0x287), "orc.b %d, %s"},

    /* Zbs */
    {R(OP_REGISTER, 1, 0x24), "bclr %d, %s, %t"},     {SHIFT(OP_IMMEDIATE, 1, 0x12), "bclri %d, %s, %h"},
    {R(OP_REGISTER, 5, 0x24), "bext %d, %s, %t"},     {SHIFT(OP_IMMEDIATE, 5, 0x12), "bexti %d, %s, %h"},
    {R(OP_REGISTER, 1, 0x34), "binv %d, %s, %t"},     {SHIFT(OP_IMMEDIATE, 1, 0x1a), "binvi %d, %s, %h"},
    {R(OP_REGISTER, 1, 0x14), "bset %d, %s, %t"},     {SHIFT(OP_IMMEDIATE, 1, 0x0a), "bseti %d, %s, %h"},
};

static const char *const integer_names[] = {
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0",  "a1",  "a2", "a3", "a4", "a5",
    "a6",   "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
};

static const char *const float_names[] = {
    "ft0", "ft1", "ft2", "ft3", "ft4",  "ft5",  "ft6", "ft7", "fs0",  "fs1", "fa0",
    "fa1", "fa2", "fa3", "fa4", "fa5",  "fa6",  "fa7", "fs2", "fs3",  "fs4", "fs5",
    "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
};

static const struct {
    uint32_t number;
    const char *name;
} control_registers[] = {
    {0x001, "fflags"},   {0x002, "frm"},    {0x003, "fcsr"},     {0x100, "sstatus"}, {0x104, "sie"},
    {0x140, "sscratch"}, {0x141, "sepc"},   {0x142, "scause"},   {0x143, "stval"},   {0x144, "sip"},
    {0x180, "satp"},     {0x300, "mstatus"}, {0x304, "mie"},     {0x305, "mtvec"},   {0x340, "mscratch"},
    {0x341, "mepc"},     {0x342, "mcause"}, {0x343, "mtval"},    {0x344, "mip"},     {0xb00, "mcycle"},
    {0xb02, "minstret"}, {0xc00, "cycle"},  {0xc01, "time"},     {0xc02, "instret"}, {0xf14, "mhartid"},
};
// clang-format on

#define BITS(high, low, to) riscv_bits(word, high, low, to)

/* Bit 31 is always the sign. */
static int32_t signed_from(uint32_t word, unsigned sign_bit, uint32_t low_bits)
{
    return (int32_t)((word >> 31 ? UINT32_MAX << sign_bit : 0) | low_bits);
}

static int32_t jump_offset(uint32_t word, char letter)
{
    if (letter == 'b')
        return signed_from(word, 12, BITS(7, 7, 11) | BITS(30, 25, 5) | BITS(11, 8, 1));
    return signed_from(word, 20, BITS(19, 12, 12) | BITS(20, 20, 11) | BITS(30, 21, 1));
}

static void write_control_register(uint32_t number, struct out *text)
{
    for (size_t i = 0; i < COUNT_OF(control_registers); i++) {
        if (control_registers[i].number == number) {
            out_text(text, control_registers[i].name);
            return;
        }
    }
    out_format(text, "0x%x", number);
}

static void write_fence_set(uint32_t set, struct out *text)
{
    for (unsigned i = 0; i < 4; i++)
        out_repeat(text, "iorw"[i], set >> (3 - i) & 1);
    out_repeat(text, '0', !set);
}

static void write_operand(uint32_t word, char letter, struct out *text)
{
    static const char *const roundings[] = {", rne", ", rtz", ", rdn", ", rup",
                                            ", rmm", ", 5",   ", 6",   ""};
    static const char *const orderings[] = {"", ".rl", ".aq", ".aqrl"};
    static const char register_letters[] = "dstDSTR";
    static const uint8_t register_fields[] = {7, 15, 20, 7, 15, 20, 27};
    const char *found = strchr(register_letters, letter);
    if (found) {
        uint32_t number = word >> register_fields[found - register_letters] & 31;
        out_text(text, letter >= 'a' ? integer_names[number] : float_names[number]);
    } else if (letter == 'i' || letter == 'o') {
        uint32_t low = letter == 'i' ? BITS(24, 20, 0) : BITS(11, 7, 0);
        out_format(text, "%d", signed_from(word, 11, BITS(30, 25, 5) | low));
    } else if (letter == 'u') {
        out_format(text, "0x%x", word >> 12);
    } else if (letter == 'h' || letter == 'z') {
        out_decimal(text, letter == 'h' ? BITS(25, 20, 0) : BITS(19, 15, 0), 0);
    } else if (letter == 'c') {
        write_control_register(word >> 20, text);
    } else if (letter == 'f') {
        out_char(text, "sdhq"[BITS(26, 25, 0)]);
    } else if (letter == 'r') {
        out_text(text, roundings[BITS(14, 12, 0)]);
    } else if (letter == 'a') {
        out_format(text, ".%c%s", "wd"[BITS(12, 12, 0)], orderings[BITS(26, 25, 0)]);
    } else {
        write_fence_set(letter == 'p' ? BITS(27, 24, 0) : BITS(23, 20, 0), text);
    }
}

struct decoded riscv_decode(struct bytes code, uint64_t address, bool is_64_bit, struct out *text)
{
    struct cursor cursor = cursor_over(code.data, code.size, false);
    uint32_t word = cursor_u16(&cursor);
    word = (word & 3) == 3 ? word | (uint32_t)cursor_u16(&cursor) << 16
                           : riscv_expand(word, is_64_bit);
    const struct form *form = forms;
    while (form < forms + COUNT_OF(forms) && (word & form->mask) != form->match)
        form++;
    if (cursor.overran || form == forms + COUNT_OF(forms))
        return (struct decoded){0};

    struct decoded decoded = {.size = (unsigned)cursor.offset};
    for (const char *next = form->template; *next; next++) {
        if (*next != '%') {
            out_char(text, *next);
        } else if (*++next == 'b' || *next == 'j') {
            decoded.has_target = true;
            decoded.target = address + (uint64_t)(int64_t)jump_offset(word, *next);
            decoded.target &= is_64_bit ? UINT64_MAX : UINT32_MAX;
            out_format(text, "0x%jx", (uintmax_t)decoded.target);
        } else {
            write_operand(word, *next, text);
        }
    }
    return decoded;
}
