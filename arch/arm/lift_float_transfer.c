/* Moves between floating-point registers and memory or general registers. From the bits, as
 * Capstone gives most of them one name. */
#include "arch/arm/lift.h"

enum { TO_CORE = 20, LOADS = 20, WRITES_BACK = 21, ADDS = 23, STEPS_FIRST = 24 };

static unsigned core_register(uint32_t word, unsigned field)
{
    return gp_bits(word, field, 4);
}

static void transfer(struct gp_instruction *ir, uint32_t word, unsigned size, unsigned place,
                     gp_value address)
{
    if (bit(word, LOADS))
        gp_ir_set_bank(ir, size, place, gp_ir_load(ir, size, address));
    else
        gp_ir_store(ir, size, address, gp_ir_get_bank(ir, size, place));
}

static bool single(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = float_size(word);
    int offset = gp_bits(word, 0, 8) * WORD;
    transfer(ir, word, size, place_d(word, size),
             offset_from(ir, core_register(word, 16), bit(word, ADDS) ? offset : -offset));
    return true;
}

static bool multiple(struct gp_instruction *ir, uint32_t word)
{
    enum { MOST_BYTES = 128 };
    unsigned size = float_size(word), place = place_d(word, size), base = core_register(word, 16);
    int span = gp_bits(word, 0, 8) * WORD, start = bit(word, ADDS) ? 0 : -span;
    if (bit(word, ADDS) == bit(word, STEPS_FIRST) || !span || span > MOST_BYTES + WORD ||
        place + span / size * size > size * FLOAT_REGISTER_COUNT || base == PC)
        return false;
    /* The old fldmx and fstmx take one word more, which they do not touch. */
    if (span % size)
        gp_ir_unknown(ir);
    for (unsigned done = 0; done + size <= (unsigned)span; done += size)
        transfer(ir, word, size, place + done, offset_from(ir, base, start + (int)done));
    return !bit(word, WRITES_BACK) ||
           gp_arm_set(ir, base, offset_from(ir, base, start ? start : span));
}

static bool move(struct gp_instruction *ir, uint32_t word, unsigned field, unsigned size,
                 unsigned place, bool is_signed)
{
    unsigned reg = core_register(word, field);
    if (reg == PC)
        gp_ir_unknown(ir);
    if (!bit(word, TO_CORE)) {
        gp_ir_set_bank(ir, size, place, gp_ir_get(ir, reg));
        return true;
    }
    return gp_arm_set(ir, reg,
                      gp_arm_extend(ir, WORD, gp_ir_get_bank(ir, size, place), size, is_signed));
}

static bool move_single(struct gp_instruction *ir, uint32_t word)
{
    return move(ir, word, 12, WORD, place_n(word, WORD), false);
}

/* In one piece, which the next use of the double can read back at once. */
static bool move_two(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = float_size(word), place = place_m(word, size);
    unsigned low = core_register(word, 12), high = core_register(word, 16);
    if (low == PC || high == PC || place + DOUBLE > size * FLOAT_REGISTER_COUNT)
        return false;
    if (bit(word, TO_CORE)) {
        gp_value both = gp_ir_get_bank(ir, DOUBLE, place);
        return gp_arm_set(ir, low, both) &&
               gp_arm_set(ir, high, gp_ir_with(ir, GP_IR_SHR, DOUBLE, both, 32));
    }
    gp_value upper = gp_ir_with(ir, GP_IR_SHL, DOUBLE, gp_ir_get(ir, high), 32);
    gp_ir_set_bank(ir, DOUBLE, place,
                   gp_ir_binary(ir, GP_IR_OR, DOUBLE, upper, gp_ir_get(ir, low)));
    return true;
}

static bool move_lane(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = bit(word, 22) ? BYTE : bit(word, 5) ? HALF : WORD;
    unsigned offset = bit(word, 21) << 2 | gp_bits(word, 5, 2);
    bool is_unsigned = bit(word, 23);
    if (size == WORD && (is_unsigned || bit(word, 6)))
        return false;
    return move(ir, word, 12, size, place_n(word, DOUBLE) + gp_align_down(offset, size),
                !is_unsigned);
}

static bool duplicate(struct gp_instruction *ir, uint32_t word)
{
    unsigned lane = WORD >> (bit(word, 22) << 1 | bit(word, 5)),
             size = bit(word, 21) ? QUAD : DOUBLE;
    unsigned place = place_n(word, DOUBLE), reg = core_register(word, 12);
    if (!lane || place % size || reg == PC)
        return false;
    set_vector(ir, size, place, splat(ir, lane, gp_ir_get(ir, reg)));
    return true;
}

static bool read_system(struct gp_instruction *ir, uint32_t word)
{
    unsigned reg = core_register(word, 12);
    return reg == PC ? leave_to_unicorn(ir, GP_FLOW_NEXT) : gp_arm_set(ir, reg, gp_ir_unknown(ir));
}

static bool read_status(struct gp_instruction *ir, uint32_t word)
{
    gp_value rest = gp_ir_binary(ir, GP_IR_OR, WORD, gp_ir_get(ir, GP_ARM_FLOAT_CONTROL),
                                 gp_arm_get_sticky(ir, GP_ARM_FLOAT_STICKY));
    return gp_arm_set(
        ir, core_register(word, 12),
        gp_ir_binary(ir, GP_IR_OR, WORD, rest, gp_arm_pack_flags(ir, GP_ARM_FLOAT_FLAGS)));
}

static bool write_status(struct gp_instruction *ir, uint32_t word)
{
    if (core_register(word, 12) == PC)
        return false;
    gp_value value = gp_ir_get(ir, core_register(word, 12));
    require_plain_mode(ir, GP_ARM_FLOAT_CONTROL);
    gp_ir_defer(ir, gp_ir_with(ir, GP_IR_AND, WORD, value, ~GP_ARM_FLOAT_STATUS));
    gp_arm_set_sticky(ir, GP_ARM_FLOAT_STICKY, value, GP_ARM_EXCEPTION_FLAGS);
    gp_arm_set_flags(ir, GP_ARM_FLOAT_FLAGS, gp_arm_unpack_flags(ir, value));
    return true;
}

static bool copy_flags(struct gp_instruction *ir, uint32_t)
{
    for (unsigned which = 0; which <= GP_FLAG_V; which++)
        gp_ir_set(ir, BYTE, GP_ARM_NZCV + which, gp_ir_get(ir, GP_ARM_FLOAT_NZCV + which));
    return true;
}

const struct gp_arm_encoding gp_arm_float_transfers[] = {
    {0x0f200e00, 0x0d000a00, single},       /* vldr, vstr */
    {0x0fe00ed0, 0x0c400a10, move_two},     /* vmov d0, r0, r1 */
    {0x0e000e00, 0x0c000a00, multiple},     /* vldm, vstm, vpush, vpop */
    {0x0fe00f7f, 0x0e000a10, move_single},  /* vmov s0, r0 */
    {0x0f900f5f, 0x0e800b10, duplicate},    /* vdup.8 q0, r0 */
    {0x0f900f1f, 0x0e000b10, move_lane},    /* vmov.8 d0[1], r0 */
    {0x0f100f1f, 0x0e100b10, move_lane},    /* vmov.u8 r0, d0[1] */
    {0x0fffffff, 0x0ef1fa10, copy_flags},   /* vmrs APSR_nzcv, fpscr */
    {0x0fff0fff, 0x0ef10a10, read_status},  /* vmrs r0, fpscr */
    {0x0fff0fff, 0x0ee10a10, write_status}, /* vmsr fpscr, r0 */
    {0x0ff00fff, 0x0ef00a10, read_system},  /* vmrs */
    {},
};
