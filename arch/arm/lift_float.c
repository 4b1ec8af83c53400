/* Scalar floating point (VFP). From the bits, as Capstone has one name for many conversions, and
 * its versions differ over the rest. */
#include "arch/arm/lift.h"

static gp_value get_m(struct gp_instruction *ir, uint32_t word, unsigned size)
{
    return gp_ir_get_bank(ir, size, place_m(word, size));
}

static gp_value get_d(struct gp_instruction *ir, uint32_t word)
{
    return gp_ir_get_bank(ir, float_size(word), place_d(word, float_size(word)));
}

static bool set_d(struct gp_instruction *ir, uint32_t word, unsigned size, gp_value value)
{
    gp_ir_set_bank(ir, size, place_d(word, size), value);
    return true;
}

/* Even a move depends on the mode, which may hold a vector length. */
static struct gp_arm_operation begin(struct gp_instruction *ir, uint32_t word, unsigned form)
{
    require_plain_mode(ir, GP_ARM_FLOAT_CONTROL);
    return (struct gp_arm_operation){.ir = ir, .form = form, .lane = float_size(word)};
}

static bool two_sources(struct gp_instruction *ir, uint32_t word)
{
    enum { MLA = OP_MULTIPLY | ACCUMULATES, FMA = OP_MULTIPLY | FUSED };
    static const unsigned forms[8][2] = {
        {MLA, MLA | NEGATES},                         /* vmla, vmls */
        {MLA | NEGATES_D, MLA | NEGATES_D | NEGATES}, /* vnmls, vnmla */
        {OP_MULTIPLY, OP_MULTIPLY | NEGATES},         /* vmul, vnmul */
        {OP_ADD, OP_SUBTRACT},                        /* vadd, vsub */
        {OP_DIVIDE},                                  /* vdiv */
        {FMA | NEGATES_D, FMA | NEGATES_D | NEGATES}, /* vfnms, vfnma */
        {FMA, FMA | NEGATES},                         /* vfma, vfms */
    };
    unsigned form = forms[bit(word, 23) << 2 | gp_bits(word, 20, 2)][bit(word, 6)];
    if (!form)
        return false;
    struct gp_arm_operation op = begin(ir, word, form);
    op.n = gp_ir_get_bank(ir, op.lane, place_n(word, op.lane));
    op.m = get_m(ir, word, op.lane);
    op.d = form & (ACCUMULATES | FUSED) ? get_d(ir, word) : GP_IR_NONE;
    return set_d(ir, word, op.lane, gp_arm_float(&op));
}

static bool one_source(struct gp_instruction *ir, uint32_t word)
{
    static const unsigned forms[2][2] = {{OP_MOVE, OP_ABSOLUTE}, {OP_NEGATE, OP_SQUARE_ROOT}};
    struct gp_arm_operation op = begin(ir, word, forms[bit(word, 16)][bit(word, 7)]);
    op.n = get_m(ir, word, op.lane);
    return set_d(ir, word, op.lane, gp_arm_float(&op));
}

static bool immediate(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = begin(ir, word, OP_MOVE).lane,
             bits = gp_bits(word, 16, 4) << 4 | gp_bits(word, 0, 4);
    return set_d(ir, word, size, gp_ir_constant(ir, gp_arm_float_immediate(size, bits)));
}

static bool compare(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = begin(ir, word, OP_SUBTRACT).lane;
    gp_value b = bit(word, 16) ? gp_ir_constant(ir, 0) : get_m(ir, word, size);
    gp_arm_set_flags(ir, GP_ARM_FLOAT_FLAGS, gp_arm_compare_floats(ir, size, get_d(ir, word), b));
    return true;
}

static bool change_precision(struct gp_instruction *ir, uint32_t word)
{
    unsigned from = begin(ir, word, OP_MOVE).lane, to = WORD + DOUBLE - from;
    return set_d(ir, word, to, gp_ir_convert(ir, GP_IR_FCONVERT, to, get_m(ir, word, from), from));
}

static bool from_integer(struct gp_instruction *ir, uint32_t word)
{
    struct gp_arm_operation op = begin(ir, word, OP_FROM_INTEGER | (bit(word, 7) ? 0 : UNSIGNED));
    op.integer_size = WORD;
    op.n = get_m(ir, word, WORD);
    return set_d(ir, word, op.lane, gp_arm_float(&op));
}

static bool to_integer(struct gp_instruction *ir, uint32_t word)
{
    struct gp_arm_operation op = begin(ir, word,
                                       OP_TO_INTEGER | (bit(word, 16) ? 0 : UNSIGNED) |
                                           (bit(word, 7) ? TO_ZERO : TO_NEAREST));
    op.integer_size = WORD;
    op.n = get_m(ir, word, op.lane);
    return set_d(ir, word, WORD, gp_arm_float(&op));
}

/* In place, with a 32-bit integer. */
static bool fixed_point(struct gp_instruction *ir, uint32_t word)
{
    bool to_fixed = bit(word, 18), is_unsigned = bit(word, 16);
    struct gp_arm_operation op = begin(ir, word,
                                       (to_fixed ? OP_TO_INTEGER | TO_ZERO : OP_FROM_INTEGER) |
                                           (is_unsigned ? UNSIGNED : 0));
    op.integer_size = WORD;
    op.amount = 32 - (gp_bits(word, 0, 4) << 1 | bit(word, 5));
    op.n = get_d(ir, word);
    gp_value result = gp_arm_float(&op);
    return set_d(ir, word, op.lane,
                 to_fixed ? gp_arm_extend(ir, op.lane, result, WORD, !is_unsigned) : result);
}

const struct gp_arm_encoding gp_arm_float_arithmetic[] = {
    {0x0fb00ef0, 0x0eb00a00, immediate},        /* vmov.f64 d0, #1.0 */
    {0x0fbe0e50, 0x0eb00a40, one_source},       /* vmov, vabs, vneg, vsqrt */
    {0x0fbf0e50, 0x0eb40a40, compare},          /* vcmp, vcmpe */
    {0x0fbf0e7f, 0x0eb50a40, compare},          /* the same, with zero */
    {0x0fbf0ed0, 0x0eb70ac0, change_precision}, /* vcvt.f64.f32 */
    {0x0fbf0e50, 0x0eb80a40, from_integer},     /* vcvt.f64.s32 */
    {0x0fbe0e50, 0x0ebc0a40, to_integer},       /* vcvt.s32.f64, vcvtr */
    {0x0fba0ed0, 0x0eba0ac0, fixed_point},      /* vcvt.f64.s32 d0, d0, #4 */
    {0x0f000e10, 0x0e000a00, two_sources},      /* vadd, vmla, vfma, ... */
    {},
};
