/* crc32 and crc32c. */
#include "arch/arm64/lift.h"

/* The checksum is linear: each bit that goes in adds a constant of its own, four at a time. */
static gp_value advance(struct gp_instruction *ir, gp_value bits, unsigned count)
{
    const uint32_t polynomial = 0xedb88320;
    uint32_t effect = 1;
    gp_value sum = GP_IR_NONE, copies = splat(ir, WORD, bits);
    while (count) {
        struct gp_ir_op places = {.code = GP_IR_CONSTANT, .size = 1, .vector = true},
                        effects = places;
        for (unsigned at = 0; at < QUAD; at += WORD) {
            effect = effect >> 1 ^ (effect & 1 ? polynomial : 0);
            gp_put_integer(places.bytes + at, WORD, false, UINT64_C(1) << --count);
            gp_put_integer(effects.bytes + at, WORD, false, effect);
        }
        gp_value tested = gp_ir_add(ir, places);
        gp_value set =
            gp_ir_lanes(ir, GP_IR_EQ, WORD, bitwise(ir, GP_IR_AND, copies, tested), tested);
        gp_value term = bitwise(ir, GP_IR_AND, set, gp_ir_add(ir, effects));
        sum = sum ? bitwise(ir, GP_IR_XOR, sum, term) : term;
    }
    for (unsigned half = DOUBLE; half >= WORD; half /= 2)
        sum = bitwise(ir, GP_IR_XOR, sum, gp_arm_mirror(ir, sum, half));
    return get_lane(ir, WORD, sum, 0);
}

static gp_value ieee(struct gp_instruction *ir, unsigned size, gp_value crc, gp_value data)
{
    if (size == DOUBLE)
        return ieee(ir, WORD, ieee(ir, WORD, crc, data),
                    gp_ir_with(ir, GP_IR_SHR, DOUBLE, data, 32));
    gp_value result = advance(ir, gp_ir_binary(ir, GP_IR_XOR, WORD, crc, data), size * 8);
    return size == WORD ? result
                        : gp_ir_binary(ir, GP_IR_XOR, WORD, result,
                                       gp_ir_with(ir, GP_IR_SHR, WORD, crc, size * 8));
}

#define ON_HOST(instruction) "movd %0, %%eax; movq %1, %%rcx; " instruction "; movd %%eax, %0"

static gp_value castagnoli(struct gp_instruction *ir, unsigned size, gp_value crc, gp_value data)
{
    static const char *const texts[] = {
        [BYTE] = ON_HOST("crc32b %%cl, %%eax"),
        [HALF] = ON_HOST("crc32w %%cx, %%eax"),
        [WORD] = ON_HOST("crc32l %%ecx, %%eax"),
        [DOUBLE] = ON_HOST("crc32q %%rcx, %%rax"),
    };
    gp_value so_far = as_vector(ir, WORD, crc);
    return get_lane(ir, WORD, host(ir, texts[size], so_far, as_vector(ir, DOUBLE, data)), 0);
}

bool gp_arm64_lift_crc32(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = 1 << gp_bits(word, 10, 2);
    gp_value crc = get_x(ir, word, RN), data = get_x(ir, word, RM);
    return (size == DOUBLE) == bit(word, 31) &&
           set_x(ir, WORD, word, RD, (bit(word, 12) ? castagnoli : ieee)(ir, size, crc, data));
}
