/* Scalar floating point, in single and double precision. */
#include "arch/arm64/lift.h"

static unsigned float_size(uint32_t word)
{
    return bit(word, 22) ? DOUBLE : WORD;
}

static gp_value get_float(struct gp_instruction *ir, uint32_t word, unsigned field)
{
    return get_v(ir, float_size(word), register_at(word, field));
}

static bool set_float(struct gp_instruction *ir, uint32_t word, gp_value value)
{
    return set_v(ir, float_size(word), register_at(word, RD), value);
}

static struct gp_arm_operation begin(struct gp_instruction *ir, uint32_t word, unsigned form)
{
    if ((form & OP_BASE) > OP_ABSOLUTE)
        require_plain_mode(ir, GP_ARM64_FPCR);
    return (struct gp_arm_operation){.ir = ir, .form = form, .lane = float_size(word)};
}

static bool compute(struct gp_instruction *ir, uint32_t word, unsigned form)
{
    if (!form)
        return false;
    struct gp_arm_operation op = begin(ir, word, form);
    op.n = get_float(ir, word, RN);
    op.m = (form & OP_BASE) >= OP_ADD ? get_float(ir, word, RM) : GP_IR_NONE;
    op.d = form & FUSED ? get_float(ir, word, RA) : GP_IR_NONE;
    return set_float(ir, word, gp_arm_float(&op));
}

static bool one_source(struct gp_instruction *ir, uint32_t word)
{
    static const unsigned forms[16] = {
        OP_MOVE,
        OP_ABSOLUTE,
        OP_NEGATE,
        OP_SQUARE_ROOT,
        [8] = OP_ROUND | TO_NEAREST,
        OP_ROUND | UPWARDS,
        OP_ROUND | DOWNWARDS,
        OP_ROUND | TO_ZERO,
        OP_ROUND | TIES_AWAY,
        [14] = OP_ROUND | SIGNALS_INEXACT,
        OP_ROUND,
    };
    return compute(ir, word, forms[gp_bits(word, 15, 4)]);
}

/* The forms of fmax and fmin differ only over NaNs, which are deferred. */
static bool two_sources(struct gp_instruction *ir, uint32_t word)
{
    static const unsigned forms[16] = {OP_MULTIPLY, OP_DIVIDE,  OP_ADD,
                                       OP_SUBTRACT, OP_MAXIMUM, OP_MINIMUM,
                                       OP_MAXIMUM,  OP_MINIMUM, OP_MULTIPLY | NEGATES};
    return compute(ir, word, forms[gp_bits(word, 12, 4)]);
}

static bool three_sources(struct gp_instruction *ir, uint32_t word)
{
    return compute(ir, word,
                   OP_MULTIPLY | FUSED | (bit(word, 21) ? NEGATES_D : 0) |
                       (bit(word, 21) != bit(word, 15) ? NEGATES : 0));
}

static bool change_precision(struct gp_instruction *ir, uint32_t word)
{
    unsigned from = float_size(word), to = WORD + DOUBLE - from;
    require_plain_mode(ir, GP_ARM64_FPCR);
    return set_v(ir, to, register_at(word, RD),
                 gp_ir_convert(ir, GP_IR_FCONVERT, to, get_float(ir, word, RN), from));
}

static struct gp_arm_flags compare_with(struct gp_instruction *ir, uint32_t word, gp_value b)
{
    require_plain_mode(ir, GP_ARM64_FPCR);
    return gp_arm_compare_floats(ir, float_size(word), get_float(ir, word, RN), b);
}

static bool compare(struct gp_instruction *ir, uint32_t word)
{
    gp_value b = bit(word, 3) ? gp_ir_constant(ir, 0) : get_float(ir, word, RM);
    gp_arm_set_flags(ir, GP_ARM64_FLAGS, compare_with(ir, word, b));
    return true;
}

static bool conditional_compare(struct gp_instruction *ir, uint32_t word)
{
    return gp_arm64_set_flags_if(ir, word, compare_with(ir, word, get_float(ir, word, RM)));
}

static bool conditional_select(struct gp_instruction *ir, uint32_t word)
{
    gp_value holds = gp_arm_condition(ir, GP_ARM64_FLAGS, gp_bits(word, 12, 4));
    return set_float(ir, word,
                     gp_ir_select(ir, float_size(word), holds, get_float(ir, word, RN),
                                  get_float(ir, word, RM)));
}

static bool immediate(struct gp_instruction *ir, uint32_t word)
{
    return set_float(
        ir, word,
        gp_ir_constant(ir, gp_arm_float_immediate(float_size(word), gp_bits(word, 13, 8))));
}

static bool convert(struct gp_instruction *ir, uint32_t word, unsigned form)
{
    struct gp_arm_operation op = begin(ir, word, form | (bit(word, 16) ? UNSIGNED : 0));
    op.integer_size = operand_size(word);
    op.amount = bit(word, 21) ? 0 : 64 - gp_bits(word, 10, 6);
    if (op.amount > op.integer_size * 8)
        return false;
    op.n = form == OP_FROM_INTEGER ? get_x(ir, word, RN) : get_float(ir, word, RN);
    gp_value result = gp_arm_float(&op);
    return form == OP_FROM_INTEGER ? set_float(ir, word, result)
                                   : set_x(ir, op.integer_size, word, RD, result);
}

static bool from_integer(struct gp_instruction *ir, uint32_t word)
{
    return convert(ir, word, OP_FROM_INTEGER);
}

static bool to_integer(struct gp_instruction *ir, uint32_t word)
{
    static const unsigned roundings[] = {TO_NEAREST, UPWARDS, DOWNWARDS, TO_ZERO};
    return convert(ir, word,
                   OP_TO_INTEGER | (bit(word, 18) ? TIES_AWAY : roundings[gp_bits(word, 19, 2)]));
}

static bool move_general(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = operand_size(word), upper = bit(word, 19), reg = register_at(word, RD);
    if (!bit(word, 16))
        return set_x(ir, size, word, RD, get_element(ir, size, register_at(word, RN), upper));
    gp_value value = get_x(ir, word, RN);
    return upper ? set_v(ir, QUAD, reg, set_lane(ir, size, get_v(ir, QUAD, reg), 1, value))
                 : set_v(ir, size, reg, value);
}

/* Of half precision, and fjcvtzs. */
static bool other_to_general(struct gp_instruction *ir, uint32_t word)
{
    enum { FROM_GENERAL = 1 << 2 | 1 << 3 | 1 << 7 }; /* by opcode */
    return bit(FROM_GENERAL, gp_bits(word, 16, 3)) ? leave_to_unicorn(ir, GP_FLOW_NEXT)
                                                   : set_x(ir, DOUBLE, word, RD, gp_ir_unknown(ir));
}

const struct gp_arm_encoding gp_arm64_float[] = {
    {0xffa00c00, 0x1e200800, two_sources},         /* fadd, fmul, fmax, ... */
    {0xff800000, 0x1f000000, three_sources},       /* fmadd, fmsub, fnmadd, fnmsub */
    {0xfffffc00, 0x1e22c000, change_precision},    /* fcvt d0, s0 */
    {0xfffffc00, 0x1e624000, change_precision},    /* fcvt s0, d0 */
    {0xffb87c00, 0x1e204000, one_source},          /* fmov, fabs, fsqrt, frintm, ... */
    {0xffa0fc07, 0x1e202000, compare},             /* fcmp, fcmpe */
    {0xffa00c00, 0x1e200400, conditional_compare}, /* fccmp, fccmpe */
    {0xffa00c00, 0x1e200c00, conditional_select},  /* fcsel */
    {0xffa01fe0, 0x1e201000, immediate},           /* fmov d0, #1.0 */
    {0xfffefc00, 0x1e260000, move_general},        /* fmov w0, s0 */
    {0xfffefc00, 0x9e660000, move_general},        /* fmov x0, d0 */
    {0xfffefc00, 0x9eae0000, move_general},        /* fmov x0, v0.d[1] */
    {0x7fbefc00, 0x1e220000, from_integer},        /* scvtf, ucvtf */
    {0x7fbe0000, 0x1e020000, from_integer},        /* the same, fixed-point */
    {0x7fa6fc00, 0x1e200000, to_integer},          /* fcvtzs, fcvtmu, ... */
    {0x7fbefc00, 0x1e240000, to_integer},          /* fcvtas, fcvtau */
    {0x7fbe0000, 0x1e180000, to_integer},          /* fcvtzs, fcvtzu, fixed-point */
    {0x7f20fc00, 0x1e200000, other_to_general},
    {0x7f200000, 0x1e000000, other_to_general},
    {},
};
