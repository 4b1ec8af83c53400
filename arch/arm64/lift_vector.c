/* Vector arithmetic. Capstone names the operation; the class of the encoding gives the operands,
 * which its versions describe in different ways. */
#include "arch/arm64/lift.h"

enum { IS_SCALAR = 28 };

static bool same_lanes(struct gp_arm_operation *op, uint32_t word)
{
    op->m = get_v(op->ir, QUAD, register_at(word, RM));
    return true;
}

static bool logic(struct gp_arm_operation *op, uint32_t word)
{
    op->form = OP_LOGIC;
    op->amount = bit(word, 29) << 2 | gp_bits(word, 22, 2);
    return same_lanes(op, word);
}

static bool permute(struct gp_arm_operation *op, uint32_t word)
{
    op->amount = bit(word, 14);
    return same_lanes(op, word);
}

static bool one_source(struct gp_arm_operation *op, uint32_t word)
{
    unsigned base = op->form & OP_BASE;
    if (base >= OP_EQUAL)
        op->m = lanes_constant(op->ir, BYTE, 0);
    if (base == OP_REVERSE)
        op->amount = DOUBLE >> (bit(word, 12) << 1 | bit(word, 29));
    if (base == OP_SHIFT_LEFT)
        op->amount = op->lane * 8;
    if (!(op->form & FLOAT && op->form & (LONG | NARROW)))
        return true;
    op->lane = WORD;
    return bit(word, 22); /* the rest is half precision */
}

static bool across(struct gp_arm_operation *op, uint32_t word)
{
    op->form = (op->form & ~PAIRWISE) | ACROSS;
    if (bit(word, IS_SCALAR))
        op->size = 2 * op->lane;
    return !(op->form & FLOAT) || bit(word, 29);
}

static bool shift_by_constant(struct gp_arm_operation *op, uint32_t word)
{
    unsigned field = gp_bits(word, 16, 7);
    if (field < 8)
        return false;
    unsigned bits = 1U << (31 - __builtin_clz(field));
    op->lane = bits / 8;
    op->amount = (op->form & OP_BASE) == OP_SHIFT_LEFT ? field - bits : 2 * bits - field;
    return true;
}

static bool by_element(struct gp_arm_operation *op, uint32_t word)
{
    unsigned offset = bit(word, 11) << 3 | gp_bits(word, 20, 2) << 1;
    unsigned reg = gp_bits(word, RM, op->lane == HALF ? 4 : 5);
    op->m = splat(op->ir, op->lane, get_element(op->ir, op->lane, reg, offset / op->lane));
    return op->form & FLOAT ? bit(word, 23) && !(op->lane == DOUBLE && bit(word, 21))
                            : op->lane > BYTE;
}

static const struct {
    uint32_t mask, match;
    bool (*find_operands)(struct gp_arm_operation *op, uint32_t word);
} classes[] = {
    {0x9f20fc00, 0x0e201c00, logic},      {0x8f200400, 0x0e200400, same_lanes},
    {0x8f200c00, 0x0e200000, same_lanes}, /* long, wide and narrow */
    {0x8f3e0c00, 0x0e200800, one_source}, {0x8f3e0c00, 0x0e300800, across},
    {0xbf208c00, 0x0e000800, permute},    {0x8f800400, 0x0f000400, shift_by_constant},
    {0x8f000400, 0x0f000000, by_element},
};

static bool find_operands(struct gp_arm_operation *op, uint32_t word)
{
    for (size_t i = 0; i < GP_COUNT(classes); i++)
        if ((word & classes[i].mask) == classes[i].match)
            return classes[i].find_operands(op, word);
    return false;
}

/* Sets how much of the operands is in use, and returns the size of the result. */
static unsigned fit_sizes(struct gp_arm_operation *op, uint32_t word)
{
    if (op->form & ACROSS)
        return op->form & LONG ? 2 * op->lane : op->lane;
    if (bit(word, IS_SCALAR)) {
        op->size = op->lane;
    } else if (op->form & (LONG | WIDE | NARROW) && !(op->form & PAIRWISE)) {
        op->upper = op->size == QUAD;
        op->size = DOUBLE;
        return op->form & NARROW ? vector_size(word) : QUAD;
    }
    return op->size;
}

bool gp_arm64_lift_vector(struct gp_instruction *ir, unsigned id, uint32_t word)
{
    struct gp_arm_operation op = {.ir = ir,
                                  .form = gp_arm64_vector_form(id),
                                  .size = vector_size(word),
                                  .saturated = GP_ARM64_SATURATED};
    op.lane = op.form & FLOAT ? WORD << bit(word, 22) : 1 << gp_bits(word, 22, 2);
    if ((bit(word, IS_SCALAR) && !bit(word, 30)) || !find_operands(&op, word) || !op.form)
        return false;
    unsigned result_size = fit_sizes(&op, word);
    if (op.form & FLOAT) {
        if (op.lane < WORD)
            return false;
        require_plain_mode(ir, GP_ARM64_FPCR);
    }
    op.n = get_v(ir, QUAD, register_at(word, RN));
    op.d = get_v(ir, QUAD, register_at(word, RD));
    return set_vector(ir, result_size, register_at(word, RD), gp_arm_vector(op));
}
