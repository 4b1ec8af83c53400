/* Extension, bit fields, reversal and saturation. */
#include "arch/arm/lift.h"

/* `how` is a size in bytes, with these. */
enum { SIZE = 0xf, SIGNED = 0x10, SUBTRACTS = 0x20, DOUBLES = 0x40 };

void gp_arm_note_saturation(struct gp_instruction *ir, gp_value condition)
{
    enum { Q_BIT = 27 };
    gp_ir_set(ir, WORD, GP_ARM_OTHER_STATUS,
              gp_ir_binary(ir, GP_IR_OR, WORD, gp_ir_get(ir, GP_ARM_OTHER_STATUS),
                           gp_ir_with(ir, GP_IR_SHL, WORD, condition, Q_BIT)));
}

static void extend(const struct gp_arm_step *step)
{
    gp_value value = gp_arm_extend(step->ir, WORD, shifted_last_operand(step), step->how & SIZE,
                                   step->how & SIGNED);
    if (step->detail->op_count == 3)
        value = gp_ir_binary(step->ir, GP_IR_ADD, WORD, get_operand(step, 1), value);
    set_operand(step, 0, value);
}

/* `how` is the mask of what the first source gives. */
static void pack(const struct gp_arm_step *step)
{
    set_operand(step, 0,
                gp_arm_merge(step->ir, gp_ir_constant(step->ir, step->how), get_operand(step, 1),
                             shifted_last_operand(step)));
}

static void extract_field(const struct gp_arm_step *step)
{
    unsigned lowest = step->operands[2].imm, count = step->operands[3].imm;
    set_operand(step, 0,
                lowest + count > 32 ? gp_ir_unknown(step->ir)
                                    : gp_arm_extract_field(step->ir, WORD, get_operand(step, 1),
                                                           lowest, count, step->how & SIGNED));
}

/* From the bits, as Capstone makes up a field where the top is below the bottom. */
static void insert_field(const struct gp_arm_step *step)
{
    struct gp_instruction *ir = step->ir;
    uint32_t word = step->word;
    unsigned top = gp_bits(word, is_thumb(ir) ? 0 : 16, 5);
    unsigned lowest =
        is_thumb(ir) ? gp_bits(word, 12, 3) << 2 | gp_bits(word, 6, 2) : gp_bits(word, 7, 5);
    gp_value value =
        step->operands[1].type == ARM_OP_REG ? get_operand(step, 1) : gp_ir_constant(ir, 0);
    set_operand(step, 0,
                top < lowest ? gp_ir_unknown(ir)
                             : gp_arm_insert_field(ir, WORD, get_operand(step, 0), value, lowest,
                                                   top + 1 - lowest));
}

static void unary(const struct gp_arm_step *step)
{
    set_operand(step, 0, gp_ir_unary(step->ir, step->how, WORD, get_operand(step, 1)));
}

static void reverse_bits(const struct gp_arm_step *step)
{
    set_operand(step, 0, gp_arm_reverse_bits(step->ir, WORD, get_operand(step, 1)));
}

static void reverse_halves(const struct gp_arm_step *step)
{
    gp_value swapped = gp_ir_unary(step->ir, GP_IR_BYTE_SWAP, WORD, get_operand(step, 1));
    set_operand(step, 0, gp_ir_with(step->ir, step->how, WORD, swapped, 16));
}

static gp_value clamp(struct gp_instruction *ir, unsigned size, gp_value value, int64_t lowest,
                      int64_t highest)
{
    gp_value low = gp_ir_constant(ir, lowest), high = gp_ir_constant(ir, highest);
    value = gp_ir_select(ir, size, gp_ir_binary(ir, GP_IR_LTS, size, value, low), low, value);
    return gp_ir_select(ir, size, gp_ir_binary(ir, GP_IR_LTS, size, high, value), high, value);
}

static void saturate(const struct gp_arm_step *step)
{
    bool is_signed = step->how & SIGNED;
    int64_t highest = gp_low_bits(step->operands[1].imm - is_signed);
    gp_value value = shifted_last_operand(step);
    gp_value result = clamp(step->ir, WORD, value, is_signed ? ~highest : 0, highest);
    gp_arm_note_saturation(step->ir, gp_ir_binary(step->ir, GP_IR_NE, WORD, result, value));
    set_operand(step, 0, result);
}

static void saturating_add(const struct gp_arm_step *step)
{
    struct gp_instruction *ir = step->ir;
    gp_value a = gp_ir_sign_extend(ir, DOUBLE, get_operand(step, 1), WORD);
    gp_value b = gp_ir_sign_extend(ir, DOUBLE, get_operand(step, 2), WORD);
    gp_value doubled = step->how & DOUBLES ? gp_ir_with(ir, GP_IR_SHL, DOUBLE, b, 1) : GP_IR_NONE;
    if (doubled)
        b = clamp(ir, DOUBLE, doubled, INT32_MIN, INT32_MAX);
    gp_value sum = gp_ir_binary(ir, step->how & SUBTRACTS ? GP_IR_SUB : GP_IR_ADD, DOUBLE, a, b);
    gp_value result = clamp(ir, DOUBLE, sum, INT32_MIN, INT32_MAX);
    gp_value saturated = gp_ir_binary(ir, GP_IR_NE, DOUBLE, result, sum);
    if (doubled)
        saturated = gp_ir_binary(ir, GP_IR_OR, BYTE, saturated,
                                 gp_ir_binary(ir, GP_IR_NE, DOUBLE, b, doubled));
    gp_arm_note_saturation(ir, saturated);
    set_operand(step, 0, result);
}

const struct gp_arm_row gp_arm_media_rows[] = {
    {ARM_INS_UXTB, BYTE, extend},
    {ARM_INS_UXTH, HALF, extend},
    {ARM_INS_SXTB, BYTE | SIGNED, extend},
    {ARM_INS_SXTH, HALF | SIGNED, extend},
    {ARM_INS_UXTAB, BYTE, extend},
    {ARM_INS_UXTAH, HALF, extend},
    {ARM_INS_SXTAB, BYTE | SIGNED, extend},
    {ARM_INS_SXTAH, HALF | SIGNED, extend},
    {ARM_INS_PKHBT, 0x0000ffff, pack},
    {ARM_INS_PKHTB, 0xffff0000, pack},
    {ARM_INS_UBFX, 0, extract_field},
    {ARM_INS_SBFX, SIGNED, extract_field},
    {ARM_INS_BFI, 0, insert_field},
    {ARM_INS_BFC, 0, insert_field},
    {ARM_INS_CLZ, GP_IR_CLZ, unary},
    {ARM_INS_REV, GP_IR_BYTE_SWAP, unary},
    {ARM_INS_REV16, GP_IR_ROR, reverse_halves},
    {ARM_INS_REVSH, GP_IR_SAR, reverse_halves},
    {ARM_INS_RBIT, 0, reverse_bits},
    {ARM_INS_USAT, 0, saturate},
    {ARM_INS_SSAT, SIGNED, saturate},
    {ARM_INS_QADD, 0, saturating_add},
    {ARM_INS_QSUB, SUBTRACTS, saturating_add},
    {ARM_INS_QDADD, DOUBLES, saturating_add},
    {ARM_INS_QDSUB, DOUBLES | SUBTRACTS, saturating_add},
    {},
};
