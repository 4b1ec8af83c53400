/* Checksums, carry-less multiplication and the steps of AES, on the host's own instructions. */
#include "arch/arm64/lift.h"

static gp_value carry_less_product(struct gp_instruction *ir, gp_value a, gp_value b)
{
    return host(ir, "pclmulqdq $0, %1, %0", a, b);
}

/* Barrett's reduction, with the bits reflected. */
static bool checksum(struct gp_instruction *ir, uint32_t word)
{
    static const struct {
        uint64_t reciprocal, polynomial;
    } kinds[] = {{0xb4e5b025f7011641, 0x1db710641}, {0x4869ec38dea713f1, 0x105ec76f1}};
    unsigned bits = 8 << gp_bits(word, 10, 2), kind = bit(word, 12);
    gp_value crc = gp_ir_unary(ir, GP_IR_ZERO_EXTEND, WORD, get_x(ir, word, RN));
    gp_value input = gp_ir_binary(ir, GP_IR_XOR, DOUBLE, crc, get_x(ir, word, RM));
    gp_value value = as_vector(ir, DOUBLE, gp_ir_with(ir, GP_IR_SHL, DOUBLE, input, 64 - bits));
    value = carry_less_product(ir, value, lanes_constant(ir, DOUBLE, kinds[kind].reciprocal));
    value = carry_less_product(ir, value, lanes_constant(ir, DOUBLE, kinds[kind].polynomial));
    value = get_lane(ir, WORD, value, 2);
    if (bits < 32)
        value =
            gp_ir_binary(ir, GP_IR_XOR, WORD, value, gp_ir_with(ir, GP_IR_SHR, WORD, crc, bits));
    return (bits == 64) == bit(word, 31) && set_x(ir, WORD, word, RD, value);
}

static bool multiply(struct gp_instruction *ir, uint32_t word)
{
    gp_value n =
        as_vector(ir, DOUBLE, get_element(ir, DOUBLE, register_at(word, RN), bit(word, 30)));
    gp_value m =
        as_vector(ir, DOUBLE, get_element(ir, DOUBLE, register_at(word, RM), bit(word, 30)));
    return set_v(ir, QUAD, register_at(word, RD), carry_less_product(ir, n, m));
}

/* The host adds the key last and mixes the columns in the same step, so it gets a key of zeros. */
static bool aes(struct gp_instruction *ir, uint32_t word)
{
    static const char *const steps[] = {"aesenclast %1, %0", "aesdeclast %1, %0",
                                        "aesdeclast %1, %0; aesenc %1, %0", "aesimc %0, %0"};
    gp_value state = get_v(ir, QUAD, register_at(word, RN));
    if (!bit(word, 13))
        state = bitwise(ir, GP_IR_XOR, state, get_v(ir, QUAD, register_at(word, RD)));
    return set_v(ir, QUAD, register_at(word, RD),
                 host(ir, steps[gp_bits(word, 12, 2)], state, lanes_constant(ir, BYTE, 0)));
}

const struct gp_arm_encoding gp_arm64_polynomials[] = {
    {0x7fe0e000, 0x1ac04000, checksum}, /* crc32b to crc32cx */
    {0xbfe0fc00, 0x0ee0e000, multiply}, /* pmull, pmull2 of doublewords */
    {0xffffcc00, 0x4e284800, aes},      /* aese, aesd, aesmc, aesimc */
    {},
};
