/* Multiplication and division. */
#include "arch/arm/lift.h"

enum {
    SIGNED = 1,
    ADDS = 2,
    SUBTRACTS = 4,
    ADDS_BOTH = 8, /* each half of the destination, by itself */
    TO_CLOSEST = 0x10,
    /* Which halfword of the first and of the second factor, if not the whole word. */
    BOTTOM_1 = 0x20,
    TOP_1 = 0x40,
    BOTTOM_2 = BOTTOM_1 << 2,
    TOP_2 = TOP_1 << 2,
    OF_HALVES = BOTTOM_2 | TOP_2,
    /* The product of the other two halfwords is added to that, or taken from it. */
    PLUS_OTHERS = 0x200,
    MINUS_OTHERS = 0x400,
    DUAL = SIGNED | BOTTOM_1 | BOTTOM_2,
    EXCHANGED = SIGNED | BOTTOM_1 | TOP_2,
};

static gp_value factor(const struct gp_arm_step *step, unsigned index, unsigned part)
{
    gp_value value = get_operand(step, index);
    if (part & TOP_1)
        value = gp_ir_with(step->ir, GP_IR_SHR, WORD, value, 16);
    if (!(step->how & SIGNED))
        return value;
    return gp_ir_sign_extend(step->ir, DOUBLE, value, part & (BOTTOM_1 | TOP_1) ? HALF : WORD);
}

static gp_value product_of(const struct gp_arm_step *step, unsigned size, unsigned first,
                           unsigned parts)
{
    gp_value a = factor(step, first, parts), b = factor(step, first + 1, parts >> 2);
    return gp_ir_binary(step->ir, GP_IR_MUL, size, a, b);
}

static gp_value product(const struct gp_arm_step *step, unsigned size, unsigned first)
{
    gp_value result = product_of(step, size, first, step->how);
    if (!(step->how & (PLUS_OTHERS | MINUS_OTHERS)))
        return result;
    return gp_ir_binary(step->ir, step->how & PLUS_OTHERS ? GP_IR_ADD : GP_IR_SUB, size, result,
                        product_of(step, size, first, ~step->how));
}

static gp_value accumulate(const struct gp_arm_step *step, unsigned size, gp_value total,
                           gp_value value)
{
    return gp_ir_binary(step->ir, step->how & ADDS ? GP_IR_ADD : GP_IR_SUB, size, total, value);
}

static void set_flags(const struct gp_arm_step *step, unsigned size, gp_value result)
{
    if (step->sets_flags && !(step->how & OF_HALVES))
        gp_arm_set_flags(step->ir, GP_ARM_FLAGS, gp_arm_result_flags(step->ir, size, result));
}

static void multiply(const struct gp_arm_step *step)
{
    gp_value result = product(step, WORD, 1);
    if (step->how & (ADDS | SUBTRACTS))
        result = accumulate(step, WORD, get_operand(step, 3), result);
    set_flags(step, WORD, result);
    set_operand(step, 0, result);
}

static void multiply_long(const struct gp_arm_step *step)
{
    struct gp_instruction *ir = step->ir;
    gp_value result = product(step, DOUBLE, 2);
    if (step->how & ADDS) {
        gp_value high =
            gp_ir_with(ir, GP_IR_SHL, DOUBLE, get_operand(step, 1), step->how & ADDS_BOTH ? 0 : 32);
        result =
            accumulate(step, DOUBLE, accumulate(step, DOUBLE, high, get_operand(step, 0)), result);
    }
    set_flags(step, DOUBLE, result);
    set_operand(step, 0, result);
    set_operand(step, 1, gp_ir_with(ir, GP_IR_SHR, DOUBLE, result, 32));
}

static void multiply_halves(const struct gp_arm_step *step)
{
    struct gp_instruction *ir = step->ir;
    gp_value result = product(step, DOUBLE, 1);
    if (!(step->how & (BOTTOM_1 | TOP_1)))
        result = gp_ir_with(ir, GP_IR_SAR, DOUBLE, result, 16);
    if (step->how & PLUS_OTHERS) /* the one sum that overflows */
        gp_ir_defer(ir, gp_ir_with(ir, GP_IR_EQ, DOUBLE, result, UINT64_C(1) << 31));
    if (step->how & ADDS) {
        result = accumulate(step, DOUBLE, gp_ir_sign_extend(ir, DOUBLE, get_operand(step, 3), WORD),
                            result);
        gp_arm_note_saturation(ir, gp_ir_binary(ir, GP_IR_NE, DOUBLE, result,
                                                gp_ir_sign_extend(ir, DOUBLE, result, WORD)));
    }
    set_operand(step, 0, result);
}

static void multiply_high(const struct gp_arm_step *step)
{
    struct gp_instruction *ir = step->ir;
    gp_value result = product(step, DOUBLE, 1);
    if (step->how & (ADDS | SUBTRACTS))
        result = accumulate(step, DOUBLE,
                            gp_ir_with(ir, GP_IR_SHL, DOUBLE, get_operand(step, 3), 32), result);
    if (step->how & SUBTRACTS && operand_register(step, 3) == PC)
        result = gp_ir_unknown(ir);
    if (step->how & TO_CLOSEST)
        result = gp_ir_with(ir, GP_IR_ADD, DOUBLE, result, UINT64_C(1) << 31);
    set_operand(step, 0, gp_ir_with(ir, GP_IR_SHR, DOUBLE, result, 32));
}

static void divide(const struct gp_arm_step *step)
{
    set_operand(
        step, 0,
        gp_arm_divide(step->ir, WORD, get_operand(step, 1), get_operand(step, 2), step->how));
}

const struct gp_arm_row gp_arm_multiply_rows[] = {
    {ARM_INS_MUL, 0, multiply},
    {ARM_INS_MLA, ADDS, multiply},
    {ARM_INS_MLS, SUBTRACTS, multiply},
    {ARM_INS_UMULL, 0, multiply_long},
    {ARM_INS_SMULL, SIGNED, multiply_long},
    {ARM_INS_UMLAL, ADDS, multiply_long},
    {ARM_INS_SMLAL, SIGNED | ADDS, multiply_long},
    {ARM_INS_UMAAL, ADDS | ADDS_BOTH, multiply_long},
    {ARM_INS_SMLALBB, SIGNED | ADDS | BOTTOM_1 | BOTTOM_2, multiply_long},
    {ARM_INS_SMLALBT, SIGNED | ADDS | BOTTOM_1 | TOP_2, multiply_long},
    {ARM_INS_SMLALTB, SIGNED | ADDS | TOP_1 | BOTTOM_2, multiply_long},
    {ARM_INS_SMLALTT, SIGNED | ADDS | TOP_1 | TOP_2, multiply_long},
    {ARM_INS_SMULBB, SIGNED | BOTTOM_1 | BOTTOM_2, multiply_halves},
    {ARM_INS_SMULBT, SIGNED | BOTTOM_1 | TOP_2, multiply_halves},
    {ARM_INS_SMULTB, SIGNED | TOP_1 | BOTTOM_2, multiply_halves},
    {ARM_INS_SMULTT, SIGNED | TOP_1 | TOP_2, multiply_halves},
    {ARM_INS_SMULWB, SIGNED | BOTTOM_2, multiply_halves},
    {ARM_INS_SMULWT, SIGNED | TOP_2, multiply_halves},
    {ARM_INS_SMLABB, SIGNED | ADDS | BOTTOM_1 | BOTTOM_2, multiply_halves},
    {ARM_INS_SMLABT, SIGNED | ADDS | BOTTOM_1 | TOP_2, multiply_halves},
    {ARM_INS_SMLATB, SIGNED | ADDS | TOP_1 | BOTTOM_2, multiply_halves},
    {ARM_INS_SMLATT, SIGNED | ADDS | TOP_1 | TOP_2, multiply_halves},
    {ARM_INS_SMLAWB, SIGNED | ADDS | BOTTOM_2, multiply_halves},
    {ARM_INS_SMLAWT, SIGNED | ADDS | TOP_2, multiply_halves},
    {ARM_INS_SMMUL, SIGNED, multiply_high},
    {ARM_INS_SMMULR, SIGNED | TO_CLOSEST, multiply_high},
    {ARM_INS_SMMLA, SIGNED | ADDS, multiply_high},
    {ARM_INS_SMMLAR, SIGNED | ADDS | TO_CLOSEST, multiply_high},
    {ARM_INS_SMMLS, SIGNED | SUBTRACTS, multiply_high},
    {ARM_INS_SMMLSR, SIGNED | SUBTRACTS | TO_CLOSEST, multiply_high},
    {ARM_INS_SMUAD, DUAL | PLUS_OTHERS, multiply_halves},
    {ARM_INS_SMUADX, EXCHANGED | PLUS_OTHERS, multiply_halves},
    {ARM_INS_SMUSD, DUAL | MINUS_OTHERS, multiply_halves},
    {ARM_INS_SMUSDX, EXCHANGED | MINUS_OTHERS, multiply_halves},
    {ARM_INS_SMLAD, DUAL | PLUS_OTHERS | ADDS, multiply_halves},
    {ARM_INS_SMLADX, EXCHANGED | PLUS_OTHERS | ADDS, multiply_halves},
    {ARM_INS_SMLSD, DUAL | MINUS_OTHERS | ADDS, multiply_halves},
    {ARM_INS_SMLSDX, EXCHANGED | MINUS_OTHERS | ADDS, multiply_halves},
    {ARM_INS_SMLALD, DUAL | PLUS_OTHERS | ADDS, multiply_long},
    {ARM_INS_SMLALDX, EXCHANGED | PLUS_OTHERS | ADDS, multiply_long},
    {ARM_INS_SMLSLD, DUAL | MINUS_OTHERS | ADDS, multiply_long},
    {ARM_INS_SMLSLDX, EXCHANGED | MINUS_OTHERS | ADDS, multiply_long},
    {ARM_INS_UDIV, 0, divide},
    {ARM_INS_SDIV, SIGNED, divide},
    {},
};
