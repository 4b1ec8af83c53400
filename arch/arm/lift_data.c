/* Arithmetic, logic, moves and shifts: the instructions with a flexible second operand. */
#include "arch/arm/lift.h"

/* `how` is an operation of the IR or one of Capstone's shifts, with these. */
enum {
    OPERATION = 0xff,
    COMPARES = 0x100, /* sets the flags and no register */
    INVERTS = 0x200,
    REVERSES = 0x400,
    WITH_CARRY = 0x800,
};
enum { BITS = 32 };

static gp_value old_carry(struct gp_instruction *ir)
{
    return gp_ir_get(ir, GP_ARM_NZCV + GP_FLAG_C);
}

static gp_value bit_of(struct gp_instruction *ir, gp_value value, unsigned place)
{
    return gp_arm_extract_field(ir, WORD, value, place, 1, false);
}

static gp_value shift_by_constant(struct gp_instruction *ir, gp_value value, arm_shifter type,
                                  unsigned amount, gp_value *carry)
{
    if (carry)
        *carry = bit_of(ir, value, type == ARM_SFT_LSL ? BITS - amount : amount - 1);
    switch (type) {
    case ARM_SFT_LSL:
        return gp_ir_with(ir, GP_IR_SHL, WORD, value, amount);
    case ARM_SFT_LSR:
        return amount < BITS ? gp_ir_with(ir, GP_IR_SHR, WORD, value, amount)
                             : gp_ir_constant(ir, 0);
    case ARM_SFT_ASR:
        return gp_ir_with(ir, GP_IR_SAR, WORD, value, amount < BITS ? amount : BITS - 1);
    case ARM_SFT_ROR:
        return gp_ir_with(ir, GP_IR_ROR, WORD, value, amount);
    default:
        return gp_ir_binary(ir, GP_IR_OR, WORD, gp_ir_with(ir, GP_IR_SHR, WORD, value, 1),
                            gp_ir_with(ir, GP_IR_SHL, WORD, old_carry(ir), BITS - 1));
    }
}

/* Shifts in 64 bits, where amounts of 32 and more need no case of their own. */
static gp_value shift_by_register(struct gp_instruction *ir, gp_value value, arm_shifter type,
                                  gp_value by, gp_value *carry)
{
    enum { MOST = 63 };
    gp_value amount = gp_ir_select(ir, BYTE, gp_ir_with(ir, GP_IR_LEU, BYTE, by, MOST), by,
                                   gp_ir_constant(ir, MOST));
    gp_value result, last_out = GP_IR_NONE;
    if (type == ARM_SFT_ROR) {
        result =
            gp_ir_binary(ir, GP_IR_ROR, WORD, value, gp_ir_with(ir, GP_IR_AND, BYTE, by, BITS - 1));
        last_out = carry ? bit_of(ir, result, BITS - 1) : GP_IR_NONE;
    } else if (type == ARM_SFT_LSL) {
        result = gp_ir_binary(ir, GP_IR_SHL, DOUBLE, value, amount);
        last_out = carry ? gp_arm_extract_field(ir, DOUBLE, result, BITS, 1, false) : GP_IR_NONE;
    } else {
        enum gp_ir_code code = type == ARM_SFT_ASR ? GP_IR_SAR : GP_IR_SHR;
        value = code == GP_IR_SAR ? gp_ir_sign_extend(ir, DOUBLE, value, WORD) : value;
        result = gp_ir_binary(ir, code, DOUBLE, value, amount);
        if (carry) {
            gp_value doubled = gp_ir_with(ir, GP_IR_SHL, DOUBLE, value, 1);
            last_out = bit_of(ir, gp_ir_binary(ir, code, DOUBLE, doubled, amount), 0);
        }
    }
    if (carry)
        *carry = gp_ir_select(ir, BYTE, amount, last_out, old_carry(ir));
    return result;
}

gp_value gp_arm_shift(struct gp_instruction *ir, gp_value value, const cs_arm_op *operand,
                      gp_value *carry)
{
    arm_shifter type = operand->shift.type;
    unsigned amount = type == ARM_SFT_RRX ? 1 : operand->shift.value;
    if (type >= ARM_SFT_ASR_REG)
        return shift_by_register(ir, value, type - ARM_SFT_ASR_REG + ARM_SFT_ASR,
                                 get_r(ir, gp_arm_register_number(amount)), carry);
    return type && amount ? shift_by_constant(ir, value, type, amount, carry) : value;
}

/* Capstone gives a constant's rotation as one more operand, if it is not the usual one. */
static unsigned second_index(const struct gp_arm_step *step)
{
    unsigned last = step->detail->op_count - 1;
    return step->operands[last - 1].type == ARM_OP_IMM ? last - 1 : last;
}

static uint32_t second_constant(const struct gp_arm_step *step)
{
    unsigned index = second_index(step);
    uint32_t value = step->operands[index].imm;
    unsigned rotation = index + 1 < step->detail->op_count ? step->operands[index + 1].imm : 0;
    return value >> rotation | value << (-rotation % BITS);
}

static bool constant_is_rotated(const struct gp_arm_step *step)
{
    if (!is_thumb(step->ir))
        return gp_bits(step->word, 8, 4);
    return step->ir->length == WORD && (bit(step->word, 26) || bit(step->word, 14));
}

static gp_value second_operand(const struct gp_arm_step *step, gp_value *carry)
{
    unsigned index = second_index(step);
    if (step->operands[index].type != ARM_OP_IMM)
        return gp_arm_shift(step->ir, get_operand(step, index), &step->operands[index], carry);
    if (carry && constant_is_rotated(step))
        *carry = gp_ir_constant(step->ir, second_constant(step) >> (BITS - 1));
    return gp_ir_constant(step->ir, second_constant(step));
}

static bool sets_flags(const struct gp_arm_step *step)
{
    return step->sets_flags || step->how & COMPARES;
}

static void jump_to_result(const struct gp_arm_step *step, gp_value result)
{
    struct gp_instruction *ir = step->ir;
    const struct gp_ir_op *source = &ir->ops[result];
    /* With flags, it returns from an exception. */
    bool returns = step->sets_flags || (source->code == GP_IR_GET && source->number == GP_ARM_LR);
    bool is_movw = (step->word & 0x0ff00000) == 0x03000000;
    if (step->sets_flags || is_movw || (is_thumb(ir) && ir->length == WORD))
        result = gp_ir_unknown(ir);
    else if (is_thumb(ir))
        result = gp_ir_with(ir, GP_IR_OR, WORD, result, GP_ARM_THUMB);
    else if (source->code != GP_IR_ADDRESS)
        result = gp_ir_unary(ir, GP_IR_ZERO_EXTEND, WORD, result);
    gp_ir_jump(ir, returns ? GP_FLOW_RETURN : GP_FLOW_JUMP, result, GP_IR_NONE);
}

static void finish(const struct gp_arm_step *step, gp_value result, struct gp_arm_flags flags)
{
    gp_arm_set_flags(step->ir, GP_ARM_FLAGS, flags);
    if (step->how & COMPARES)
        return;
    if (operand_register(step, 0) == PC)
        jump_to_result(step, result);
    else
        set_operand(step, 0, result);
}

static void finish_logical(const struct gp_arm_step *step, gp_value result, gp_value carry)
{
    struct gp_arm_flags flags = {};
    if (sets_flags(step)) {
        flags = gp_arm_result_flags(step->ir, WORD, result);
        flags.of[GP_FLAG_C] = carry;
    }
    finish(step, result, flags);
}

static void address_of(const struct gp_arm_step *step)
{
    uint32_t offset = second_constant(step);
    finish(step, offset_from(step->ir, PC, step->how == GP_IR_SUB ? -offset : offset),
           (struct gp_arm_flags){});
}

static void arithmetic(const struct gp_arm_step *step)
{
    struct gp_instruction *ir = step->ir;
    unsigned second = second_index(step);
    if (operand_register(step, second - 1) == PC && step->operands[second].type == ARM_OP_IMM) {
        bool is_adr = !is_thumb(ir) || bit(step->word, 25);
        if (is_adr && step->how <= OPERATION && !step->sets_flags) {
            address_of(step);
            return;
        }
    }
    gp_value a = get_operand(step, second - 1), b = second_operand(step, nullptr);
    bool reverses = step->how & REVERSES;
    struct gp_arm_flags flags = {};
    gp_value result = gp_arm_add(
        ir, WORD, reverses ? b : a, reverses ? a : b, (step->how & OPERATION) == GP_IR_SUB,
        step->how & WITH_CARRY ? old_carry(ir) : GP_IR_NONE, sets_flags(step) ? &flags : nullptr);
    finish(step, result, flags);
}

static void logical(const struct gp_arm_step *step)
{
    gp_value carry = GP_IR_NONE, result = second_operand(step, sets_flags(step) ? &carry : nullptr);
    if (step->how & INVERTS)
        result = invert(step->ir, WORD, result);
    if (step->how & OPERATION)
        result = gp_ir_binary(step->ir, step->how & OPERATION, WORD,
                              get_operand(step, second_index(step) - 1), result);
    finish_logical(step, result, carry);
}

/* Capstone shows the amount in three ways. */
static void shift(const struct gp_arm_step *step)
{
    unsigned source = step->detail->op_count - 1;
    cs_arm_op last = step->operands[source];
    if (step->how == ARM_SFT_RRX) {
        last.shift.type = ARM_SFT_RRX;
    } else if (!last.shift.type) {
        bool constant = last.type == ARM_OP_IMM;
        last.shift.type = constant ? step->how : step->how - ARM_SFT_ASR + ARM_SFT_ASR_REG;
        last.shift.value = constant ? last.imm : last.reg;
        source--;
    }
    gp_value carry = GP_IR_NONE;
    gp_value result = gp_arm_shift(step->ir, get_operand(step, source), &last,
                                   step->sets_flags ? &carry : nullptr);
    finish_logical(step, result, carry);
}

static void move_top(const struct gp_arm_step *step)
{
    gp_value top = gp_ir_constant(step->ir, step->operands[1].imm);
    set_operand(step, 0, gp_arm_insert_field(step->ir, WORD, get_operand(step, 0), top, 16, 16));
}

const struct gp_arm_row gp_arm_data_rows[] = {
    {ARM_INS_MOV, 0, logical},
    {ARM_INS_MOVW, 0, logical},
    {ARM_INS_MOVT, 0, move_top},
    {ARM_INS_MVN, INVERTS, logical},
    {ARM_INS_ADD, GP_IR_ADD, arithmetic},
    {ARM_INS_ADDW, GP_IR_ADD, arithmetic},
    {ARM_INS_ADC, GP_IR_ADD | WITH_CARRY, arithmetic},
    {ARM_INS_CMN, GP_IR_ADD | COMPARES, arithmetic},
    {ARM_INS_SUB, GP_IR_SUB, arithmetic},
    {ARM_INS_SUBW, GP_IR_SUB, arithmetic},
    {ARM_INS_SBC, GP_IR_SUB | WITH_CARRY, arithmetic},
    {ARM_INS_CMP, GP_IR_SUB | COMPARES, arithmetic},
    {ARM_INS_RSB, GP_IR_SUB | REVERSES, arithmetic},
    {ARM_INS_RSC, GP_IR_SUB | REVERSES | WITH_CARRY, arithmetic},
    {ARM_INS_ADR, GP_IR_ADD, address_of},
    {ARM_INS_AND, GP_IR_AND, logical},
    {ARM_INS_BIC, GP_IR_AND | INVERTS, logical},
    {ARM_INS_TST, GP_IR_AND | COMPARES, logical},
    {ARM_INS_ORR, GP_IR_OR, logical},
    {ARM_INS_ORN, GP_IR_OR | INVERTS, logical},
    {ARM_INS_EOR, GP_IR_XOR, logical},
    {ARM_INS_TEQ, GP_IR_XOR | COMPARES, logical},
    {ARM_INS_LSL, ARM_SFT_LSL, shift},
    {ARM_INS_LSR, ARM_SFT_LSR, shift},
    {ARM_INS_ASR, ARM_SFT_ASR, shift},
    {ARM_INS_ROR, ARM_SFT_ROR, shift},
    {ARM_INS_RRX, ARM_SFT_RRX, shift},
#if CS_API_MAJOR >= 5
    {ARM_INS_MOVS, 0, logical},
    {ARM_INS_SUBS, GP_IR_SUB, arithmetic},
#endif
    {},
};
