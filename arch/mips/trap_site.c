/* Unicorn overwrites the pc at every MIPS exception but a system call. The registers are still
 * those of the instruction that raised it, so that is one which would raise it again. */
#include "arch/mips/trap_site.h"

#include "base/bytes.h"

enum { SPECIAL = 0, REGIMM = 1, ADDI = 8, COP1 = 0x11, COP1X = 0x13 };

struct operands {
    unsigned opcode, function, rs_field, rt_field;
    int64_t rs, rt, immediate;
};

static bool is_misaligned(const struct operands *op)
{
    static const uint8_t sizes[64] = {
        [0x21] = 2, [0x23] = 4, [0x25] = 2, [0x29] = 2, [0x2b] = 4, [0x30] = 4,
        [0x31] = 4, [0x35] = 8, [0x38] = 4, [0x39] = 4, [0x3d] = 8,
    };
    static const uint8_t indexed_sizes[64] = {[0] = 4, [1] = 8, [8] = 4, [9] = 8};
    bool indexed = op->opcode == COP1X;
    unsigned size = indexed ? indexed_sizes[op->function] : sizes[op->opcode];
    return size && (op->rs + (indexed ? op->rt : op->immediate)) & (size - 1);
}

static bool trap_condition_holds(const struct operands *op)
{
    enum { FIRST_TRAP = 0x30, FIRST_IMMEDIATE_TRAP = 8, GE = 0, GEU, LT, LTU, EQ, NE = 6 };
    if (op->opcode != SPECIAL && op->opcode != REGIMM)
        return false;
    bool immediate = op->opcode == REGIMM;
    int64_t a = op->rs, b = immediate ? op->immediate : op->rt;
    const bool holds[] = {[GE] = a >= b, [GEU] = (uint32_t)a >= (uint32_t)b,
                          [LT] = a < b,  [LTU] = (uint32_t)a < (uint32_t)b,
                          [EQ] = a == b, [NE] = a != b};
    unsigned test = immediate ? op->rt_field - FIRST_IMMEDIATE_TRAP : op->function - FIRST_TRAP;
    return test <= NE && holds[test];
}

static bool overflows(const struct operands *op)
{
    enum { ADD = 0x20, SUB = 0x22 };
    int64_t result = 0;
    if (op->opcode == ADDI)
        result = op->rs + op->immediate;
    else if (op->opcode == SPECIAL && (op->function == ADD || op->function == SUB))
        result = op->function == ADD ? op->rs + op->rt : op->rs - op->rt;
    return result != (int32_t)result;
}

static bool would_raise(enum gp_trap_kind kind, uint32_t word, const struct gp_cpu *cpu)
{
    enum { CTC1 = 6, FIRST_FORMAT = 16 };
    struct operands op = {.opcode = gp_bits(word, 26, 6),
                          .function = gp_bits(word, 0, 6),
                          .rs_field = gp_bits(word, 21, 5),
                          .rt_field = gp_bits(word, 16, 5),
                          .immediate = gp_sign_extend(word, 16)};
    op.rs = (int32_t)cpu->reg[op.rs_field];
    op.rt = (int32_t)cpu->reg[op.rt_field];
    switch (kind) {
    case GP_TRAP_MISALIGNED:
        return is_misaligned(&op);
    case GP_TRAP_BREAKPOINT:
        return trap_condition_holds(&op);
    case GP_TRAP_OVERFLOW:
        return overflows(&op);
    case GP_TRAP_FLOAT:
        return op.opcode == COP1 && (op.rs_field == CTC1 || op.rs_field >= FIRST_FORMAT);
    default:
        return false;
    }
}

unsigned gp_mips_find_trap(const struct gp_arch *arch, enum gp_trap_kind kind,
                           const struct gp_trap_site *site)
{
    unsigned index = 0;
    /* What always traps ends its block. */
    while (
        index + 1 < site->count &&
        !would_raise(kind, gp_get_integer(site->bytes + 4 * index, 4, arch->big_endian), site->cpu))
        index++;
    return index;
}
