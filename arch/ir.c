#include "arch/ir.h"

#include "base/bytes.h"

static bool is_constant(const struct gp_instruction *ir, gp_value value)
{
    return value == GP_IR_NONE || (ir->ops[value].code == GP_IR_CONSTANT && !ir->ops[value].vector);
}

static bool same(const struct gp_ir_op *left, const struct gp_ir_op *right)
{
    return left->code == right->code && left->a == right->a && left->b == right->b &&
           left->c == right->c && left->size == right->size && left->vector == right->vector &&
           left->number == right->number && left->text == right->text;
}

static bool may_be_shared(enum gp_ir_code code)
{
    return code != GP_IR_SET && code != GP_IR_SET_BANK && code != GP_IR_LOAD &&
           code != GP_IR_STORE && code < GP_IR_GUARD;
}

static bool keeps_its_operand(const struct gp_instruction *ir, const struct gp_ir_op *op)
{
    if (op->vector || !is_constant(ir, op->b) || ir->ops[op->b].number != 0)
        return false;
    return op->code == GP_IR_ADD || op->code == GP_IR_SUB || op->code == GP_IR_OR ||
           op->code == GP_IR_XOR || op->code == GP_IR_SHL || op->code == GP_IR_SHR ||
           op->code == GP_IR_SAR || op->code == GP_IR_ROR;
}

gp_value gp_ir_add(struct gp_instruction *ir, struct gp_ir_op op)
{
    uint64_t folded;
    if (is_constant(ir, op.a) && is_constant(ir, op.b) && is_constant(ir, op.c) &&
        gp_ir_evaluate(&op, ir->ops[op.a].number, ir->ops[op.b].number, ir->ops[op.c].number,
                       &folded))
        return gp_ir_constant(ir, folded);
    if (keeps_its_operand(ir, &op))
        return gp_ir_unary(ir, GP_IR_ZERO_EXTEND, op.size, op.a);
    if (op.code == GP_IR_ZERO_EXTEND && op.size == sizeof(uint64_t))
        return op.a;

    if (may_be_shared(op.code))
        for (gp_value earlier = 1; earlier < ir->op_count; earlier++)
            if (same(&ir->ops[earlier], &op))
                return earlier;
    if (op.code == GP_IR_UNKNOWN || ir->op_count == GP_IR_MAX_OPS)
        ir->opaque = true;
    if (ir->op_count == GP_IR_MAX_OPS)
        return GP_IR_NONE;
    ir->ops[ir->op_count] = op;
    return ir->op_count++;
}

static gp_value source(struct gp_instruction *ir, enum gp_ir_code code, uint64_t number)
{
    return gp_ir_add(ir, (struct gp_ir_op){.code = code, .size = sizeof number, .number = number});
}

gp_value gp_ir_constant(struct gp_instruction *ir, uint64_t number)
{
    return source(ir, GP_IR_CONSTANT, number);
}

gp_value gp_ir_address(struct gp_instruction *ir, uint64_t address)
{
    return source(ir, GP_IR_ADDRESS, address);
}

gp_value gp_ir_unknown(struct gp_instruction *ir)
{
    return source(ir, GP_IR_UNKNOWN, 0);
}

gp_value gp_ir_get(struct gp_instruction *ir, unsigned reg)
{
    return source(ir, GP_IR_GET, reg);
}

static gp_value transfer(struct gp_instruction *ir, enum gp_ir_code code, unsigned size, gp_value a,
                         gp_value b, uint64_t number)
{
    bool vector = size == GP_IR_VECTOR_SIZE;
    return gp_ir_add(ir, (struct gp_ir_op){.code = code,
                                           .size = vector ? 1 : size,
                                           .vector = vector,
                                           .a = a,
                                           .b = b,
                                           .number = number});
}

void gp_ir_set(struct gp_instruction *ir, unsigned size, unsigned reg, gp_value value)
{
    transfer(ir, GP_IR_SET, size, value, GP_IR_NONE, reg);
}

gp_value gp_ir_get_bank(struct gp_instruction *ir, unsigned size, unsigned offset)
{
    return transfer(ir, GP_IR_GET_BANK, size, GP_IR_NONE, GP_IR_NONE, offset);
}

void gp_ir_set_bank(struct gp_instruction *ir, unsigned size, unsigned offset, gp_value value)
{
    transfer(ir, GP_IR_SET_BANK, size, value, GP_IR_NONE, offset);
}

gp_value gp_ir_load(struct gp_instruction *ir, unsigned size, gp_value address)
{
    return transfer(ir, GP_IR_LOAD, size, address, GP_IR_NONE, 0);
}

void gp_ir_store(struct gp_instruction *ir, unsigned size, gp_value address, gp_value value)
{
    transfer(ir, GP_IR_STORE, size, address, value, 0);
}

gp_value gp_ir_unary(struct gp_instruction *ir, enum gp_ir_code code, unsigned size, gp_value a)
{
    return gp_ir_binary(ir, code, size, a, GP_IR_NONE);
}

gp_value gp_ir_binary(struct gp_instruction *ir, enum gp_ir_code code, unsigned size, gp_value a,
                      gp_value b)
{
    return gp_ir_add(ir, (struct gp_ir_op){.code = code, .size = size, .a = a, .b = b});
}

gp_value gp_ir_with(struct gp_instruction *ir, enum gp_ir_code code, unsigned size, gp_value a,
                    uint64_t b)
{
    return gp_ir_binary(ir, code, size, a, gp_ir_constant(ir, b & gp_low_bits(size * 8)));
}

gp_value gp_ir_sign_extend(struct gp_instruction *ir, unsigned size, gp_value a, unsigned from)
{
    return transfer(ir, GP_IR_SIGN_EXTEND, size, a, GP_IR_NONE, from);
}

gp_value gp_ir_convert(struct gp_instruction *ir, enum gp_ir_code code, unsigned size, gp_value a,
                       unsigned number)
{
    return transfer(ir, code, size, a, GP_IR_NONE, number);
}

gp_value gp_ir_to_int32(struct gp_instruction *ir, unsigned size, gp_value a,
                        enum gp_ir_rounding rounding)
{
    gp_value whole =
        rounding == GP_ROUND_ZERO ? a : gp_ir_convert(ir, GP_IR_FROUND, size, a, rounding);
    gp_value result = gp_ir_convert(ir, GP_IR_TO_INT, size, whole, GP_INT32);
    /* This raises the flag. It comes last, since what is out of range is not inexact. */
    gp_ir_convert(ir, GP_IR_TO_INT, size, a, GP_INT32);
    return result;
}

gp_value gp_ir_select(struct gp_instruction *ir, unsigned size, gp_value condition, gp_value yes,
                      gp_value no)
{
    return gp_ir_add(
        ir,
        (struct gp_ir_op){.code = GP_IR_SELECT, .size = size, .a = condition, .b = yes, .c = no});
}

gp_value gp_ir_lanes(struct gp_instruction *ir, enum gp_ir_code code, unsigned lane_size,
                     gp_value a, gp_value b)
{
    return gp_ir_add(
        ir, (struct gp_ir_op){.code = code, .size = lane_size, .vector = true, .a = a, .b = b});
}

void gp_ir_guard(struct gp_instruction *ir, gp_value condition)
{
    gp_ir_add(ir, (struct gp_ir_op){.code = GP_IR_GUARD, .a = condition});
    ir->conditional = true;
}

void gp_ir_defer(struct gp_instruction *ir, gp_value condition)
{
    if (!is_constant(ir, condition) || ir->ops[condition].number)
        gp_ir_add(ir, (struct gp_ir_op){.code = GP_IR_DEFER, .a = condition});
}

void gp_ir_jump(struct gp_instruction *ir, enum gp_flow flow, gp_value target, gp_value condition)
{
    if (is_constant(ir, condition) && ir->ops[condition].number)
        condition = GP_IR_NONE;
    gp_ir_add(ir, (struct gp_ir_op){.code = GP_IR_JUMP, .a = target, .b = condition});
    ir->flow = flow;
    ir->conditional |= condition != GP_IR_NONE;
    ir->direct = ir->ops[target].code == GP_IR_ADDRESS;
    ir->target = ir->direct ? ir->ops[target].number : 0;
}
