/* The arithmetic flags, in the form that registers.h gives them. */
#include "arch/ia32/lift.h"

static gp_value combine(struct gp_instruction *ir, enum gp_ir_code code, unsigned flag,
                        unsigned other)
{
    return gp_ir_binary(ir, code, 1, gp_ir_get(ir, flag), gp_ir_get(ir, other));
}

static gp_value plain_condition(struct gp_instruction *ir, enum gp_ia32_condition condition)
{
    switch (condition) {
    case IF_OVERFLOW:
        return combine(ir, GP_IR_XOR, GP_IA32_SF, GP_IA32_LESS);
    case IF_BELOW:
        return gp_ir_get(ir, GP_IA32_CF);
    case IF_EQUAL:
        return gp_ir_get(ir, GP_IA32_ZF);
    case IF_BELOW_OR_EQUAL:
        return combine(ir, GP_IR_OR, GP_IA32_CF, GP_IA32_ZF);
    case IF_SIGN:
        return gp_ir_get(ir, GP_IA32_SF);
    case IF_LESS:
        return gp_ir_get(ir, GP_IA32_LESS);
    case IF_LESS_OR_EQUAL:
        return combine(ir, GP_IR_OR, GP_IA32_LESS, GP_IA32_ZF);
    default: {
        gp_value ones = gp_ir_unary(ir, GP_IR_POPCOUNT, 1, gp_ir_get(ir, GP_IA32_PARITY));
        return gp_ir_with(ir, GP_IR_EQ, 1, gp_ir_with(ir, GP_IR_AND, 1, ones, 1), 0);
    }
    }
}

gp_value gp_ia32_condition(struct gp_ia32_lifting *in, unsigned condition)
{
    gp_value plain = plain_condition(in->ir, condition & ~1u);
    return condition & 1 ? gp_ir_with(in->ir, GP_IR_XOR, 1, plain, 1) : plain;
}

struct gp_ia32_flags gp_ia32_logic_flags(struct gp_ia32_lifting *in, unsigned size, gp_value result)
{
    gp_value clear = gp_ir_constant(in->ir, 0);
    gp_value sign = gp_ir_binary(in->ir, GP_IR_LTS, size, result, clear);
    return (struct gp_ia32_flags){.carry = clear,
                                  .zero = gp_ir_binary(in->ir, GP_IR_EQ, size, result, clear),
                                  .sign = sign,
                                  .less = sign,
                                  .parity = result,
                                  .adjust = clear};
}

/* SF != OF says that the sum, were it not cut to size, is negative. */
static gp_value sum_is_negative(struct gp_instruction *ir, unsigned size, gp_value left,
                                gp_value right)
{
    const struct gp_ir_op *term = &ir->ops[right];
    if (term->code == GP_IR_CONSTANT && term->number & gp_low_bits(8 * size - 1))
        return gp_ir_with(ir, GP_IR_LTS, size, left, -term->number);
    gp_value sum = gp_ir_binary(ir, GP_IR_ADD, QWORD, gp_ir_sign_extend(ir, QWORD, left, size),
                                gp_ir_sign_extend(ir, QWORD, right, size));
    return gp_ir_with(ir, GP_IR_LTS, QWORD, sum, 0);
}

struct gp_ia32_flags gp_ia32_sum_flags(struct gp_ia32_lifting *in, enum gp_ir_code code,
                                       unsigned size, gp_value left, gp_value right)
{
    struct gp_instruction *ir = in->ir;
    gp_value result = gp_ir_binary(ir, code, size, left, right);
    struct gp_ia32_flags flags = gp_ia32_logic_flags(in, size, result);
    flags.adjust =
        gp_ir_binary(ir, GP_IR_XOR, 1, gp_ir_binary(ir, GP_IR_XOR, 1, left, right), result);
    if (code == GP_IR_ADD) {
        flags.carry = gp_ir_binary(ir, GP_IR_LTU, size, result, right);
        flags.less = sum_is_negative(ir, size, left, right);
    } else {
        flags.carry = gp_ir_binary(ir, GP_IR_LTU, size, left, right);
        flags.zero = gp_ir_binary(ir, GP_IR_EQ, size, left, right);
        flags.less = gp_ir_binary(ir, GP_IR_LTS, size, left, right);
    }
    return flags;
}

struct gp_ia32_flags gp_ia32_order_flags(struct gp_ia32_lifting *in, gp_value zero, gp_value carry)
{
    struct gp_ia32_flags flags = gp_ia32_logic_flags(in, 1, gp_ir_constant(in->ir, 1));
    flags.zero = zero;
    flags.carry = carry;
    return flags;
}

static void set_flag(struct gp_instruction *ir, unsigned flag, gp_value value, gp_value condition)
{
    if (value && condition)
        value = gp_ir_select(ir, 1, condition, value, gp_ir_get(ir, flag));
    if (value)
        gp_ir_set(ir, 1, flag, value);
}

void gp_ia32_set_flags_if(struct gp_ia32_lifting *in, struct gp_ia32_flags flags,
                          gp_value condition)
{
    const struct gp_ir_op *op = &in->ir->ops[condition];
    if (op->code == GP_IR_CONSTANT) {
        if (!op->number)
            return;
        condition = GP_IR_NONE;
    }
    set_flag(in->ir, GP_IA32_CF, flags.carry, condition);
    set_flag(in->ir, GP_IA32_ZF, flags.zero, condition);
    set_flag(in->ir, GP_IA32_SF, flags.sign, condition);
    set_flag(in->ir, GP_IA32_LESS, flags.less, condition);
    set_flag(in->ir, GP_IA32_PARITY, flags.parity, condition);
    set_flag(in->ir, GP_IA32_ADJUST, flags.adjust, condition);
}

void gp_ia32_set_flags(struct gp_ia32_lifting *in, struct gp_ia32_flags flags)
{
    gp_ia32_set_flags_if(in, flags, GP_IR_NONE);
}
