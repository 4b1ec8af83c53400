#include "arch/arm_shared/integer.h"

gp_value gp_arm_extend(struct gp_instruction *ir, unsigned size, gp_value a, unsigned from,
                       bool is_signed)
{
    if (from >= size)
        return a;
    return is_signed ? gp_ir_sign_extend(ir, size, a, from)
                     : gp_ir_unary(ir, GP_IR_ZERO_EXTEND, from, a);
}

gp_value gp_arm_extract_field(struct gp_instruction *ir, unsigned size, gp_value a, unsigned lowest,
                              unsigned count, bool is_signed)
{
    unsigned above = size * 8 - lowest - count;
    if (!lowest && (count == 8 || count == 16 || count == 32))
        return gp_arm_extend(ir, size, a, count / 8, is_signed);
    if (is_signed) {
        gp_value top = above ? gp_ir_with(ir, GP_IR_SHL, size, a, above) : a;
        return gp_ir_with(ir, GP_IR_SAR, size, top, above + lowest);
    }
    gp_value low = lowest ? gp_ir_with(ir, GP_IR_SHR, size, a, lowest) : a;
    return above ? gp_ir_with(ir, GP_IR_AND, size, low, gp_low_bits(count)) : low;
}

gp_value gp_arm_insert_field(struct gp_instruction *ir, unsigned size, gp_value into, gp_value a,
                             unsigned lowest, unsigned count)
{
    gp_value field = gp_ir_with(ir, GP_IR_AND, size, a, gp_low_bits(count));
    gp_value rest = gp_ir_with(ir, GP_IR_AND, size, into, ~(gp_low_bits(count) << lowest));
    return gp_ir_binary(ir, GP_IR_OR, size, rest, gp_ir_with(ir, GP_IR_SHL, size, field, lowest));
}

gp_value gp_arm_merge(struct gp_instruction *ir, gp_value mask, gp_value ones, gp_value zeros)
{
    gp_value changes = gp_ir_binary(ir, GP_IR_XOR, WORD, ones, zeros);
    return gp_ir_binary(ir, GP_IR_XOR, WORD, zeros,
                        gp_ir_binary(ir, GP_IR_AND, WORD, changes, mask));
}

gp_value gp_arm_swap_groups(struct gp_instruction *ir, unsigned size, gp_value a, unsigned bits)
{
    uint64_t lower = UINT64_MAX / ((UINT64_C(1) << bits) + 1);
    gp_value up = gp_ir_with(ir, GP_IR_SHL, size, gp_ir_with(ir, GP_IR_AND, size, a, lower), bits);
    gp_value down =
        gp_ir_with(ir, GP_IR_AND, size, gp_ir_with(ir, GP_IR_SHR, size, a, bits), lower);
    return gp_ir_binary(ir, GP_IR_OR, size, up, down);
}

gp_value gp_arm_reverse_bits(struct gp_instruction *ir, unsigned size, gp_value a)
{
    a = gp_ir_unary(ir, GP_IR_BYTE_SWAP, size, a);
    for (unsigned bits = 4; bits; bits /= 2)
        a = gp_arm_swap_groups(ir, size, a, bits);
    return a;
}

gp_value gp_arm_divide(struct gp_instruction *ir, unsigned size, gp_value a, gp_value b,
                       bool is_signed)
{
    gp_ir_defer(ir, gp_ir_with(ir, GP_IR_EQ, size, b, 0));
    if (is_signed) {
        gp_value lowest = gp_ir_with(ir, GP_IR_EQ, size, a, UINT64_C(1) << (size * 8 - 1));
        gp_value minus_one = gp_ir_with(ir, GP_IR_EQ, size, b, UINT64_MAX);
        gp_ir_defer(ir, gp_ir_binary(ir, GP_IR_AND, BYTE, lowest, minus_one));
    }
    return gp_ir_binary(ir, is_signed ? GP_IR_DIVS : GP_IR_DIVU, size, a, b);
}

void gp_arm_defer_if_misaligned(struct gp_instruction *ir, gp_value address, unsigned size)
{
    if (size > BYTE)
        gp_ir_defer(ir, gp_ir_with(ir, GP_IR_AND, BYTE, address, size - 1));
}

void gp_arm_open_monitor(struct gp_instruction *ir, unsigned monitor, gp_value address,
                         unsigned size, unsigned count, gp_value *loaded)
{
    gp_arm_defer_if_misaligned(ir, address, size * count);
    gp_ir_set(ir, DOUBLE, monitor, address);
    for (unsigned i = 0; i < count; i++) {
        loaded[i] = gp_ir_load(ir, size, displace(ir, DOUBLE, address, i * size));
        gp_ir_set(ir, size, monitor + 1 + i, loaded[i]);
    }
    /* If the store would fault, Unicorn must have the monitor by then: so fault now. */
    gp_ir_store(ir, size, address, loaded[0]);
}

void gp_arm_store_exclusive(struct gp_instruction *ir, unsigned monitor, gp_value address,
                            unsigned size, unsigned count, const gp_value *values)
{
    gp_arm_defer_if_misaligned(ir, address, size * count);
    gp_ir_defer(ir, gp_ir_binary(ir, GP_IR_NE, DOUBLE, address, gp_ir_get(ir, monitor)));
    for (unsigned i = 0; i < count; i++) {
        gp_value now = gp_ir_load(ir, size, displace(ir, DOUBLE, address, i * size));
        gp_ir_defer(ir, gp_ir_binary(ir, GP_IR_NE, size, now, gp_ir_get(ir, monitor + 1 + i)));
    }
    for (unsigned i = 0; i < count; i++)
        gp_ir_store(ir, size, displace(ir, DOUBLE, address, i * size), values[i]);
    gp_ir_set(ir, DOUBLE, monitor, gp_ir_constant(ir, 0));
}
