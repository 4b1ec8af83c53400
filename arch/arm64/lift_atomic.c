/* Exclusive, ordered and atomic accesses. Guest threads take turns, so none needs a barrier. */
#include "arch/arm64/lift.h"

enum { LOADS = 22, IS_PAIR = 21 };

static unsigned access_size(uint32_t word)
{
    return 1 << gp_bits(word, 30, 2);
}

static gp_value aligned_base(struct gp_instruction *ir, uint32_t word, unsigned size)
{
    gp_value address = get_x_or_sp(ir, word, RN);
    gp_arm_defer_if_misaligned(ir, address, size);
    return address;
}

static bool exclusive(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = access_size(word), count = bit(word, IS_PAIR) + 1;
    gp_value address = get_x_or_sp(ir, word, RN), values[2] = {};
    if (bit(word, LOADS)) {
        gp_arm_open_monitor(ir, GP_ARM64_EXCLUSIVE_ADDRESS, address, size, count, values);
        set_x(ir, size, word, RT, values[0]);
        return count == 1 || set_x(ir, size, word, RT2, values[1]);
    }
    for (unsigned i = 0; i < count; i++)
        values[i] = get_x(ir, word, i ? RT2 : RT);
    gp_arm_store_exclusive(ir, GP_ARM64_EXCLUSIVE_ADDRESS, address, size, count, values);
    return set_x(ir, WORD, word, RS, gp_ir_constant(ir, 0));
}

static bool load_acquire(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = access_size(word);
    return set_x(ir, size, word, RT, gp_ir_load(ir, size, aligned_base(ir, word, size)));
}

static bool store_release(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = access_size(word);
    gp_ir_store(ir, size, aligned_base(ir, word, size), get_x(ir, word, RT));
    return true;
}

/* Like Unicorn, it stores the old value again when the comparison fails. */
static bool compare_and_swap(struct gp_instruction *ir, uint32_t word)
{
    unsigned count = bit(word, 23) ? 1 : 2;
    unsigned size = count == 1 ? access_size(word) : (unsigned)WORD << bit(word, 30);
    if (count == 2 && (bit(word, RS) || bit(word, RT)))
        return false;
    gp_value address = aligned_base(ir, word, size * count), old[2], equal = GP_IR_NONE;
    for (unsigned i = 0; i < count; i++) {
        old[i] = gp_ir_load(ir, size, displace(ir, DOUBLE, address, i * size));
        gp_value same = gp_ir_binary(ir, GP_IR_EQ, size, old[i], get_x(ir, word + (i << RS), RS));
        equal = equal ? gp_ir_binary(ir, GP_IR_AND, BYTE, equal, same) : same;
    }
    for (unsigned i = 0; i < count; i++) {
        gp_value value = gp_ir_select(ir, size, equal, get_x(ir, word + (i << RT), RT), old[i]);
        gp_ir_store(ir, size, displace(ir, DOUBLE, address, i * size), value);
        set_x(ir, size, word + (i << RS), RS, old[i]);
    }
    return true;
}

static gp_value combine(struct gp_instruction *ir, unsigned opcode, unsigned size, gp_value old,
                        gp_value operand)
{
    enum { ADD, CLR, EOR, SET, SMAX, SMIN, UMAX, UMIN, SWP };
    static const enum gp_ir_code codes[] = {GP_IR_ADD, GP_IR_AND, GP_IR_XOR, GP_IR_OR,
                                            GP_IR_LTS, GP_IR_LTS, GP_IR_LTU, GP_IR_LTU};
    if (opcode == SWP)
        return operand;
    gp_value value = gp_ir_binary(ir, codes[opcode], size, old,
                                  opcode == CLR ? invert(ir, size, operand) : operand);
    if (opcode == SMAX || opcode == UMAX)
        return gp_ir_select(ir, size, value, operand, old);
    if (opcode == SMIN || opcode == UMIN)
        return gp_ir_select(ir, size, value, old, operand);
    return value;
}

static bool read_modify_write(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = access_size(word);
    gp_value address = aligned_base(ir, word, size), old = gp_ir_load(ir, size, address);
    gp_ir_store(ir, size, address,
                combine(ir, gp_bits(word, 12, 4), size, old, get_x(ir, word, RS)));
    return set_x(ir, size, word, RT, old);
}

const struct gp_arm_encoding gp_arm64_atomics[] = {
    {0x3fa00000, 0x08000000, exclusive},         /* ldxr, stxr, ldaxr, stlxr */
    {0xbfa00000, 0x88200000, exclusive},         /* ldxp, stxp */
    {0x3fe00000, 0x08c00000, load_acquire},      /* ldar */
    {0x3fe00000, 0x08800000, store_release},     /* stlr */
    {0x3ffffc00, 0x38bfc000, load_acquire},      /* ldapr */
    {0x3fa07c00, 0x08a07c00, compare_and_swap},  /* cas */
    {0xbfa07c00, 0x08207c00, compare_and_swap},  /* casp */
    {0x3f208c00, 0x38200000, read_modify_write}, /* ldadd, ldclr, ldeor, ldset, ldsmax, ... */
    {0x3f20fc00, 0x38208000, read_modify_write}, /* swp */
    {},
};
