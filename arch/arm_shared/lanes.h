/* Small steps on vectors. */
#pragma once

#include "arch/arm_shared/operation.h"

static inline gp_value lanes_constant(struct gp_instruction *ir, unsigned lane, uint64_t value)
{
    struct gp_ir_op op = {.code = GP_IR_CONSTANT, .size = 1, .vector = true};
    for (unsigned at = 0; at < QUAD; at += lane)
        gp_put_integer(op.bytes + at, lane, false, value);
    return gp_ir_add(ir, op);
}

static inline gp_value splat(struct gp_instruction *ir, unsigned lane, gp_value scalar)
{
    return gp_ir_lanes(ir, GP_IR_SPLAT, lane, scalar, GP_IR_NONE);
}

static inline gp_value as_vector(struct gp_instruction *ir, unsigned size, gp_value value)
{
    return size == QUAD ? value : gp_ir_lanes(ir, GP_IR_WIDEN, size, value, GP_IR_NONE);
}

static inline gp_value get_lane(struct gp_instruction *ir, unsigned lane, gp_value vector,
                                unsigned index)
{
    const struct gp_ir_op *source = &ir->ops[vector];
    if (source->size == lane &&
        (source->code == GP_IR_SPLAT || (source->code == GP_IR_WIDEN && !index)))
        return source->a;
    return gp_ir_add(
        ir, (struct gp_ir_op){
                .code = GP_IR_EXTRACT, .size = lane, .vector = true, .a = vector, .number = index});
}

static inline gp_value low_part(struct gp_instruction *ir, unsigned size, gp_value vector)
{
    return size == QUAD ? vector : get_lane(ir, size, vector, 0);
}

/* With no vector, starts one. */
static inline gp_value set_lane(struct gp_instruction *ir, unsigned lane, gp_value vector,
                                unsigned index, gp_value scalar)
{
    if (!vector)
        return as_vector(ir, lane, scalar);
    return gp_ir_add(ir, (struct gp_ir_op){.code = GP_IR_INSERT,
                                           .size = lane,
                                           .vector = true,
                                           .a = vector,
                                           .b = scalar,
                                           .number = index});
}

static inline gp_value bitwise(struct gp_instruction *ir, enum gp_ir_code code, gp_value a,
                               gp_value b)
{
    return gp_ir_lanes(ir, code, DOUBLE, a, b);
}

static inline gp_value invert_lanes(struct gp_instruction *ir, gp_value a)
{
    return bitwise(ir, GP_IR_XOR, a, lanes_constant(ir, BYTE, UINT8_MAX));
}

/* The bits of `ones` where the mask has ones, and of `zeros` elsewhere. */
static inline gp_value blend(struct gp_instruction *ir, gp_value mask, gp_value ones,
                             gp_value zeros)
{
    return bitwise(ir, GP_IR_XOR, zeros,
                   bitwise(ir, GP_IR_AND, bitwise(ir, GP_IR_XOR, ones, zeros), mask));
}

static inline gp_value shift_lanes(struct gp_instruction *ir, enum gp_ir_code code, unsigned lane,
                                   gp_value a, unsigned amount)
{
    return amount ? gp_ir_lanes(ir, code, lane, a, gp_ir_constant(ir, amount)) : a;
}

/* Nonzero if any of the low `size` bytes is. */
static inline gp_value any_set(struct gp_instruction *ir, unsigned size, gp_value vector)
{
    if (size < QUAD)
        return get_lane(ir, size, vector, 0);
    return gp_ir_binary(ir, GP_IR_OR, DOUBLE, get_lane(ir, DOUBLE, vector, 0),
                        get_lane(ir, DOUBLE, vector, 1));
}

static inline gp_value host(struct gp_instruction *ir, const char *text, gp_value a, gp_value b)
{
    return gp_ir_add(
        ir, (struct gp_ir_op){
                .code = GP_IR_HOST, .size = 1, .vector = true, .a = a, .b = b, .text = text});
}

/* OP_ZIP, OP_UNZIP or OP_TRANSPOSE. */
gp_value gp_arm_permute(struct gp_instruction *ir, enum gp_arm_base base, unsigned lane,
                        unsigned size, gp_value n, gp_value m, unsigned part);
/* Byte i is byte i ^ mask of a. */
gp_value gp_arm_mirror(struct gp_instruction *ir, gp_value a, unsigned mask);
/* The base operation alone, on lanes of one size. */
gp_value gp_arm_integer_lanes(const struct gp_arm_operation *operation);
gp_value gp_arm_float_lanes(const struct gp_arm_operation *operation);
/* Sets the sticky flag if any lane in use of the mask is set. */
void gp_arm_note_saturated_lanes(const struct gp_arm_operation *operation, gp_value mask);
