/* The shapes of vector instructions: how lanes are paired, widened and narrowed round the base
 * operation. */
#include "arch/arm_shared/lanes.h"

static bool is_signed(const struct gp_arm_operation *op)
{
    return !(op->form & UNSIGNED);
}

static gp_value widen(const struct gp_arm_operation *op, gp_value a)
{
    struct gp_instruction *ir = op->ir;
    gp_value fill = lanes_constant(ir, BYTE, 0);
    if (is_signed(op))
        fill = gp_ir_lanes(ir, GP_IR_LTS, op->lane, a, fill);
    return gp_arm_permute(ir, OP_ZIP, op->lane, QUAD, a, fill, op->upper);
}

/* Each wide lane of n is split into a wide lane of n and one of m. */
static void split_pairs(struct gp_arm_operation *op)
{
    enum gp_ir_code down = is_signed(op) ? GP_IR_SAR : GP_IR_SHR;
    unsigned bits = op->lane * 8;
    op->lane *= 2;
    op->m = shift_lanes(op->ir, down, op->lane, op->n, bits);
    op->n = shift_lanes(op->ir, down, op->lane,
                        shift_lanes(op->ir, GP_IR_SHL, op->lane, op->n, bits), bits);
}

static gp_value base_operation(const struct gp_arm_operation *op)
{
    return op->form & FLOAT ? gp_arm_float_lanes(op) : gp_arm_integer_lanes(op);
}

static gp_value fold_lanes(struct gp_arm_operation op)
{
    if (op.form & LONG) {
        split_pairs(&op);
        op.n = base_operation(&op);
    }
    while (op.size > op.lane) {
        op.size /= 2;
        op.m = gp_arm_mirror(op.ir, op.n, op.size);
        op.n = base_operation(&op);
    }
    return op.n;
}

static gp_value saturate_to_half(const struct gp_arm_operation *wide, gp_value value)
{
    struct gp_instruction *ir = wide->ir;
    bool signed_result = is_signed(wide) && !(wide->form & TO_UNSIGNED);
    uint64_t highest = gp_low_bits(wide->lane * 4 - signed_result);
    struct gp_arm_operation limit = *wide;
    limit.form = OP_MINIMUM | (wide->form & UNSIGNED);
    limit.n = value;
    limit.m = lanes_constant(ir, wide->lane, highest);
    gp_value result = gp_arm_integer_lanes(&limit);
    if (is_signed(wide)) {
        limit.form = OP_MAXIMUM;
        limit.n = result;
        limit.m = lanes_constant(ir, wide->lane, signed_result ? ~highest : 0);
        result = gp_arm_integer_lanes(&limit);
    }
    gp_arm_note_saturated_lanes(wide, bitwise(ir, GP_IR_XOR, result, value));
    return result;
}

static gp_value narrow(const struct gp_arm_operation *op)
{
    struct gp_instruction *ir = op->ir;
    struct gp_arm_operation wide = *op;
    wide.lane *= 2;
    wide.size *= 2;
    wide.form &= ~(HALVES | SATURATES);
    gp_value value = gp_arm_integer_lanes(&wide);
    if (op->form & SATURATES)
        value = saturate_to_half(&wide, value);
    if (op->form & HALVES && op->form & ROUNDS)
        value = gp_ir_lanes(ir, GP_IR_ADD, wide.lane, value,
                            lanes_constant(ir, wide.lane, UINT64_C(1) << (op->lane * 8 - 1)));
    value = gp_arm_permute(ir, OP_UNZIP, op->lane, QUAD, value, value, !!(op->form & HALVES));
    return op->upper ? gp_arm_permute(ir, OP_ZIP, DOUBLE, QUAD, op->d, value, 0) : value;
}

/* The upper half of twice the product. Only the lowest number, squared, overflows. */
static gp_value multiply_fractions(const struct gp_arm_operation *op)
{
    struct gp_instruction *ir = op->ir;
    struct gp_arm_operation product = *op, shift = *op;
    product.form = OP_MULTIPLY | LONG;
    shift.form = OP_SHIFT_RIGHT | NARROW | UNSIGNED | (op->form & ROUNDS);
    shift.amount = op->lane * 8 - 1;
    product.size = shift.size = DOUBLE;
    for (unsigned done = 0; done < op->size; done += DOUBLE) {
        product.upper = shift.upper = done;
        shift.n = gp_arm_vector(product);
        shift.d = gp_arm_vector(shift);
    }
    gp_value overflows = gp_ir_lanes(ir, GP_IR_EQ, op->lane, shift.d,
                                     lanes_constant(ir, op->lane, UINT64_C(1) << shift.amount));
    gp_arm_note_saturated_lanes(op, overflows);
    return bitwise(ir, GP_IR_XOR, shift.d, overflows);
}

/* Leaves n and m as the base operation takes them. */
static void arrange(struct gp_arm_operation *op)
{
    gp_value n = op->n, m = op->m;
    if (op->form & SWAPPED) {
        op->n = m;
        op->m = n;
    } else if (op->form & PAIRWISE && op->form & LONG) {
        split_pairs(op);
    } else if (op->form & PAIRWISE) {
        op->n = gp_arm_permute(op->ir, OP_UNZIP, op->lane, op->size, n, m, 0);
        op->m = gp_arm_permute(op->ir, OP_UNZIP, op->lane, op->size, n, m, 1);
    } else if (op->form & (LONG | WIDE) && !(op->form & FLOAT)) {
        op->n = op->form & LONG ? widen(op, n) : n;
        op->m = (op->form & OP_BASE) >= OP_ADD ? widen(op, m) : GP_IR_NONE;
        op->lane *= 2;
        op->size *= 2;
    }
}

gp_value gp_arm_vector(struct gp_arm_operation op)
{
    if (op.form & ACROSS)
        return fold_lanes(op);
    if ((op.form & OP_BASE) == OP_MULTIPLY_FRACTIONS)
        return multiply_fractions(&op);
    arrange(&op);
    if (op.form & FLOAT)
        return gp_arm_float_lanes(&op);
    if (op.form & NARROW)
        return narrow(&op);
    gp_value result = gp_arm_integer_lanes(&op);
    if (op.form & ACCUMULATES)
        result =
            gp_ir_lanes(op.ir, op.form & NEGATES ? GP_IR_SUB : GP_IR_ADD, op.lane, op.d, result);
    return result;
}

gp_value gp_arm_vector_immediate(struct gp_instruction *ir, bool op, unsigned cmode,
                                 unsigned eight_bits, gp_value d)
{
    enum { HALVES_FROM = 8, ONES_BELOW_FROM = 12, BYTES = 14, FLOATS = 15 };
    if (cmode == FLOATS)
        return lanes_constant(ir, WORD << op, gp_arm_float_immediate(WORD << op, eight_bits));
    if (cmode == BYTES) {
        uint64_t masks = 0;
        for (unsigned i = 0; i < DOUBLE; i++)
            masks |= (uint64_t)bit(eight_bits, i) * UINT8_MAX << i * 8;
        return op ? lanes_constant(ir, DOUBLE, masks) : lanes_constant(ir, BYTE, eight_bits);
    }
    bool ones_below = cmode >= ONES_BELOW_FROM;
    unsigned lane = cmode >= HALVES_FROM && !ones_below ? HALF : WORD;
    unsigned shift = 8 * (ones_below ? 1 + (cmode & 1) : cmode / 2 % lane);
    uint64_t value = (uint64_t)eight_bits << shift | (ones_below ? gp_low_bits(shift) : 0);
    gp_value constant = lanes_constant(ir, lane, op ? ~value : value);
    return cmode & 1 && !ones_below ? bitwise(ir, op ? GP_IR_AND : GP_IR_OR, d, constant)
                                    : constant;
}
