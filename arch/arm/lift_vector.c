/* NEON arithmetic. Capstone names the operation; the class of the encoding gives the types. */
#include "arch/arm/lift.h"

static const struct {
    unsigned id, form;
} forms[] = {
    {ARM_INS_VADD, OP_ADD},
    {ARM_INS_VSUB, OP_SUBTRACT},
    {ARM_INS_VMUL, OP_MULTIPLY},
    {ARM_INS_VMLA, OP_MULTIPLY | ACCUMULATES},
    {ARM_INS_VMLS, OP_MULTIPLY | ACCUMULATES | NEGATES},
    {ARM_INS_VQDMULH, OP_MULTIPLY_FRACTIONS},
    {ARM_INS_VQRDMULH, OP_MULTIPLY_FRACTIONS | ROUNDS},
    {ARM_INS_VFMA, OP_MULTIPLY | FUSED},
    {ARM_INS_VFMS, OP_MULTIPLY | FUSED | NEGATES},
    {ARM_INS_VHADD, OP_ADD | HALVES},
    {ARM_INS_VRHADD, OP_ADD | HALVES | ROUNDS},
    {ARM_INS_VHSUB, OP_SUBTRACT | HALVES},
    {ARM_INS_VQADD, OP_ADD | SATURATES},
    {ARM_INS_VQSUB, OP_SUBTRACT | SATURATES},
    {ARM_INS_VABD, OP_DIFFERENCE},
    {ARM_INS_VABA, OP_DIFFERENCE | ACCUMULATES},
    {ARM_INS_VMAX, OP_MAXIMUM},
    {ARM_INS_VMIN, OP_MINIMUM},
    {ARM_INS_VPADD, OP_ADD | PAIRWISE},
    {ARM_INS_VPMAX, OP_MAXIMUM | PAIRWISE},
    {ARM_INS_VPMIN, OP_MINIMUM | PAIRWISE},
    {ARM_INS_VPADDL, OP_ADD | PAIRWISE | LONG},
    {ARM_INS_VPADAL, OP_ADD | PAIRWISE | LONG | ACCUMULATES},
    {ARM_INS_VCEQ, OP_EQUAL},
    {ARM_INS_VCGT, OP_GREATER},
    {ARM_INS_VCGE, OP_AT_LEAST},
    {ARM_INS_VCLT, OP_GREATER | SWAPPED},
    {ARM_INS_VCLE, OP_AT_LEAST | SWAPPED},
    {ARM_INS_VTST, OP_TEST},
    {ARM_INS_VMVN, OP_NOT},
    {ARM_INS_VNEG, OP_NEGATE},
    {ARM_INS_VABS, OP_ABSOLUTE},
    {ARM_INS_VCNT, OP_COUNT_ONES},
    {ARM_INS_VCLZ, OP_LEADING_ZEROS},
    {ARM_INS_VREV16, OP_REVERSE},
    {ARM_INS_VREV32, OP_REVERSE},
    {ARM_INS_VREV64, OP_REVERSE},
    {ARM_INS_VSWP, OP_MOVE | SWAPPED},
    {ARM_INS_VZIP, OP_ZIP},
    {ARM_INS_VUZP, OP_UNZIP},
    {ARM_INS_VTRN, OP_TRANSPOSE},
    {ARM_INS_VSHL, OP_SHIFT_LEFT},
    {ARM_INS_VSLI, OP_SHIFT_LEFT | INSERTS},
    {ARM_INS_VSHR, OP_SHIFT_RIGHT},
    {ARM_INS_VRSHR, OP_SHIFT_RIGHT | ROUNDS},
    {ARM_INS_VSRA, OP_SHIFT_RIGHT | ACCUMULATES},
    {ARM_INS_VRSRA, OP_SHIFT_RIGHT | ROUNDS | ACCUMULATES},
    {ARM_INS_VSRI, OP_SHIFT_RIGHT | INSERTS},
    {ARM_INS_VMOVL, OP_MOVE | LONG},
    {ARM_INS_VSHLL, OP_SHIFT_LEFT | LONG},
    {ARM_INS_VADDL, OP_ADD | LONG},
    {ARM_INS_VADDW, OP_ADD | WIDE},
    {ARM_INS_VSUBL, OP_SUBTRACT | LONG},
    {ARM_INS_VSUBW, OP_SUBTRACT | WIDE},
    {ARM_INS_VMULL, OP_MULTIPLY | LONG},
    {ARM_INS_VMLAL, OP_MULTIPLY | LONG | ACCUMULATES},
    {ARM_INS_VMLSL, OP_MULTIPLY | LONG | ACCUMULATES | NEGATES},
    {ARM_INS_VABDL, OP_DIFFERENCE | LONG},
    {ARM_INS_VABAL, OP_DIFFERENCE | LONG | ACCUMULATES},
    {ARM_INS_VMOVN, OP_MOVE | NARROW},
    {ARM_INS_VQMOVN, OP_MOVE | NARROW | SATURATES},
    {ARM_INS_VQMOVUN, OP_MOVE | NARROW | SATURATES | TO_UNSIGNED},
    {ARM_INS_VSHRN, OP_SHIFT_RIGHT | NARROW | UNSIGNED},
    {ARM_INS_VRSHRN, OP_SHIFT_RIGHT | NARROW | ROUNDS | UNSIGNED},
    {ARM_INS_VQSHRN, OP_SHIFT_RIGHT | NARROW | SATURATES},
    {ARM_INS_VQRSHRN, OP_SHIFT_RIGHT | NARROW | SATURATES | ROUNDS},
    {ARM_INS_VQSHRUN, OP_SHIFT_RIGHT | NARROW | SATURATES | TO_UNSIGNED},
    {ARM_INS_VQRSHRUN, OP_SHIFT_RIGHT | NARROW | SATURATES | TO_UNSIGNED | ROUNDS},
    {ARM_INS_VADDHN, OP_ADD | NARROW | HALVES},
    {ARM_INS_VRADDHN, OP_ADD | NARROW | HALVES | ROUNDS},
    {ARM_INS_VSUBHN, OP_SUBTRACT | NARROW | HALVES},
    {ARM_INS_VRSUBHN, OP_SUBTRACT | NARROW | HALVES | ROUNDS},
    {ARM_INS_VCVT, OP_FROM_INTEGER},
};

static unsigned form_of(unsigned id)
{
    for (size_t i = 0; i < GP_COUNT(forms); i++)
        if (forms[i].id == id)
            return forms[i].form;
    return OP_NONE;
}

static bool changes_width(const struct gp_arm_operation *op)
{
    return op->form & (LONG | WIDE | NARROW) && !(op->form & PAIRWISE);
}

/* The size of an operand that is a quadword under any of those traits. */
static unsigned size_under(const struct gp_arm_operation *op, unsigned traits)
{
    return changes_width(op) && op->form & traits ? QUAD : op->size;
}

static void read_n(struct gp_arm_operation *op, unsigned place)
{
    op->n = get_vector(op->ir, size_under(op, WIDE | NARROW), place);
}

static void take_sign(struct gp_arm_operation *op, bool is_unsigned)
{
    op->form |= is_unsigned && !(op->form & TO_UNSIGNED) ? UNSIGNED : 0;
}

static bool take_floats(struct gp_arm_operation *op, bool single)
{
    op->form |= FLOAT;
    op->lane = WORD;
    return single;
}

static bool two_sources(struct gp_arm_operation *op, uint32_t word)
{
    take_sign(op, bit(word, 24));
    read_n(op, place_n(word, DOUBLE));
    op->m = get_vector(op->ir, size_under(op, NARROW), place_m(word, DOUBLE));
    if ((op->form & OP_BASE) == OP_SHIFT_LEFT)
        op->form = (op->form & UNSIGNED) | OP_SHIFT_BY_LANE | SWAPPED;
    return true;
}

static bool two_floats(struct gp_arm_operation *op, uint32_t word)
{
    return two_sources(op, word) && take_floats(op, !bit(word, 20));
}

static bool polynomial(struct gp_arm_operation *, uint32_t)
{
    return false;
}

static bool logic(struct gp_arm_operation *op, uint32_t word)
{
    op->form = OP_LOGIC;
    op->amount = bit(word, 24) << 2 | gp_bits(word, 20, 2);
    return two_sources(op, word);
}

static bool by_element(struct gp_arm_operation *op, uint32_t word)
{
    unsigned place = op->lane == HALF ? gp_bits(word, 0, 3) * DOUBLE + bit(word, 3) * HALF
                                      : gp_bits(word, 0, 4) * DOUBLE;
    if (changes_width(op))
        take_sign(op, bit(word, 24));
    else
        op->size = bit(word, 24) ? QUAD : DOUBLE;
    read_n(op, place_n(word, DOUBLE));
    op->m = splat(op->ir, op->lane, gp_ir_get_bank(op->ir, op->lane, place + bit(word, 5) * WORD));
    bool is_float = bit(word, 8) && (op->form & OP_BASE) == OP_MULTIPLY;
    return is_float ? take_floats(op, op->lane == WORD) : op->lane > BYTE;
}

static bool convert(struct gp_arm_operation *op, uint32_t word)
{
    if (bit(word, 8))
        op->form = (op->form & UNSIGNED) | OP_TO_INTEGER | TO_ZERO;
    return take_floats(op, op->lane == WORD);
}

static bool shift_by_constant(struct gp_arm_operation *op, uint32_t word)
{
    unsigned field = bit(word, 7) << 6 | gp_bits(word, 16, 6), base = op->form & OP_BASE;
    if (field < 8)
        return false;
    unsigned bits = 1U << (31 - __builtin_clz(field));
    op->lane = bits / 8;
    op->amount = base == OP_SHIFT_LEFT ? field - bits : 2 * bits - field;
    take_sign(op, bit(word, 24));
    read_n(op, place_m(word, DOUBLE));
    return base != OP_FROM_INTEGER || (bit(word, 9) && convert(op, word));
}

static bool one_source(struct gp_arm_operation *op, uint32_t word)
{
    enum { REARRANGING, SIGNED_OR_FLOAT, RESIZING, CONVERTING };
    unsigned base = op->form & OP_BASE, group = gp_bits(word, 16, 2);
    op->lane = 1 << gp_bits(word, 18, 2);
    read_n(op, place_m(word, DOUBLE));
    if (op->form & PAIRWISE || group == CONVERTING)
        take_sign(op, bit(word, 7));
    if (op->form & SATURATES)
        take_sign(op, bit(word, 6));
    if (base == OP_FROM_INTEGER)
        return group == CONVERTING && bit(word, 10) && convert(op, word);
    if (base == OP_REVERSE)
        op->amount = DOUBLE >> gp_bits(word, 7, 2);
    if (base == OP_SHIFT_LEFT)
        op->amount = op->lane * 8;
    if (group != SIGNED_OR_FLOAT)
        return true;
    op->m = lanes_constant(op->ir, BYTE, 0);
    return !bit(word, 10) || take_floats(op, op->lane == WORD);
}

static const struct {
    uint32_t mask, match;
    bool (*find_operands)(struct gp_arm_operation *op, uint32_t word);
} classes[] = {
    {0xfe800f10, 0xf2000110, logic},
    {0xff800f10, 0xf3000910, polynomial},
    {0xfe800c00, 0xf2000c00, two_floats},
    {0xfe800000, 0xf2000000, two_sources},
    {0xfe800010, 0xf2800010, shift_by_constant},
    {0xffb00810, 0xf3b00000, one_source},
    {0xfe800f50, 0xf2800e00, polynomial},
    {0xfe800050, 0xf2800000, two_sources}, /* long, wide and narrow */
    {0xfe800050, 0xf2800040, by_element},
};

static bool find_operands(struct gp_arm_operation *op, uint32_t word)
{
    for (size_t i = 0; i < GP_COUNT(classes); i++)
        if ((word & classes[i].mask) == classes[i].match)
            return classes[i].find_operands(op, word);
    return false;
}

/* NEON flushes subnormals to zero in every mode. None can come of operands that are not tiny. */
static void defer_if_tiny(const struct gp_arm_operation *op)
{
    enum { TWO_TO_MINUS_40 = (127 - 40) << 23 };
    struct gp_instruction *ir = op->ir;
    unsigned base = op->form & OP_BASE;
    if (base == OP_NEGATE || base == OP_ABSOLUTE || base == OP_FROM_INTEGER)
        return;
    gp_value operands[] = {op->n, op->m, op->form & (ACCUMULATES | FUSED) ? op->d : GP_IR_NONE},
             tiny = GP_IR_NONE;
    for (size_t i = 0; i < GP_COUNT(operands) && operands[i]; i++) {
        /* Zero wraps round to the largest number. */
        gp_value magnitude =
            bitwise(ir, GP_IR_AND, operands[i], lanes_constant(ir, WORD, INT32_MAX));
        gp_value biased =
            gp_ir_lanes(ir, GP_IR_ADD, WORD, magnitude, lanes_constant(ir, WORD, INT32_MAX));
        gp_value lanes =
            gp_ir_lanes(ir, GP_IR_LTS, WORD, biased,
                        lanes_constant(ir, WORD, (uint32_t)INT32_MAX + TWO_TO_MINUS_40));
        tiny = tiny ? bitwise(ir, GP_IR_OR, tiny, lanes) : lanes;
    }
    gp_ir_defer(ir, any_set(ir, op->size, tiny));
}

/* These write both of their registers, and are unpredictable if those are one. */
static bool exchange(struct gp_arm_operation op, uint32_t word)
{
    unsigned places[] = {place_d(word, DOUBLE), place_m(word, DOUBLE)};
    gp_value old[] = {op.d, op.n};
    op.n = old[0];
    op.m = old[1];
    for (op.amount = 0; op.amount < 2; op.amount++)
        set_vector(op.ir, op.size, places[op.amount],
                   op.form & SWAPPED ? old[!op.amount] : gp_arm_vector(op));
    return places[0] != places[1];
}

bool gp_arm_lift_vector(struct gp_instruction *ir, unsigned id, uint32_t word)
{
    struct gp_arm_operation op = {.ir = ir,
                                  .form = form_of(id),
                                  .lane = 1 << gp_bits(word, 20, 2),
                                  .saturated = GP_ARM_SATURATED};
    op.size = changes_width(&op) ? DOUBLE : vector_size(word);
    if (!find_operands(&op, word) || !(op.form & OP_BASE))
        return false;
    unsigned result_size = size_under(&op, LONG | WIDE), place = place_d(word, DOUBLE);
    op.d = get_vector(ir, result_size, place);
    if (id == ARM_INS_VSWP || (op.form & OP_BASE) >= OP_ZIP)
        return exchange(op, word);
    if (op.form & FLOAT)
        defer_if_tiny(&op);
    set_vector(ir, result_size, place, gp_arm_vector(op));
    return true;
}
