#include "arch/arm_shared/integer.h"

enum { N_BIT = 31, Z_BIT = 30, C_BIT = 29, V_BIT = 28 };

static gp_value flag(struct gp_instruction *ir, struct gp_nzcv nzcv, unsigned which)
{
    return gp_ir_get(ir, nzcv.first + which);
}

/* Given N, turns V into LESS and LESS into V. */
static gp_value counterpart(struct gp_instruction *ir, gp_value n, gp_value last)
{
    const struct gp_ir_op *source = &ir->ops[last];
    if (source->code == GP_IR_XOR && source->a == n)
        return source->b;
    return n == last ? gp_ir_constant(ir, 0) : gp_ir_binary(ir, GP_IR_XOR, BYTE, n, last);
}

static gp_value last_flag(struct gp_instruction *ir, struct gp_nzcv nzcv, bool as_less)
{
    gp_value last = flag(ir, nzcv, GP_FLAG_V);
    return as_less == nzcv.has_less ? last : counterpart(ir, flag(ir, nzcv, GP_FLAG_N), last);
}

static gp_value opposite(struct gp_instruction *ir, gp_value truth, bool wanted)
{
    return wanted ? gp_ir_with(ir, GP_IR_XOR, BYTE, truth, 1) : truth;
}

gp_value gp_arm_condition(struct gp_instruction *ir, struct gp_nzcv nzcv, unsigned code)
{
    enum { EQ, CS, MI, VS, HI, GE, GT };
    bool odd = code & 1;
    gp_value first;
    switch (code >> 1) {
    case EQ:
        return opposite(ir, flag(ir, nzcv, GP_FLAG_Z), odd);
    case CS:
        return opposite(ir, flag(ir, nzcv, GP_FLAG_C), odd);
    case MI:
        return opposite(ir, flag(ir, nzcv, GP_FLAG_N), odd);
    case VS:
        return opposite(ir, last_flag(ir, nzcv, false), odd);
    case GE:
        return opposite(ir, last_flag(ir, nzcv, true), !odd);
    case HI:
        first = opposite(ir, flag(ir, nzcv, GP_FLAG_C), true);
        break;
    case GT:
        first = last_flag(ir, nzcv, true);
        break;
    default:
        return gp_ir_constant(ir, 1);
    }
    return opposite(ir, gp_ir_binary(ir, GP_IR_OR, BYTE, first, flag(ir, nzcv, GP_FLAG_Z)), !odd);
}

void gp_arm_set_flags(struct gp_instruction *ir, struct gp_nzcv nzcv, struct gp_arm_flags flags)
{
    if (flags.of[GP_FLAG_LESS] && !nzcv.has_less)
        flags.of[GP_FLAG_V] = counterpart(ir, flags.of[GP_FLAG_N], flags.of[GP_FLAG_LESS]);
    for (unsigned which = 0; which <= GP_FLAG_LESS; which++)
        if (flags.of[which])
            gp_ir_set(ir, BYTE, nzcv.first + which, flags.of[which]);
}

gp_value gp_arm_pack_flags(struct gp_instruction *ir, struct gp_nzcv nzcv)
{
    gp_value word = gp_ir_with(ir, GP_IR_SHL, WORD, last_flag(ir, nzcv, false), V_BIT);
    for (unsigned which = GP_FLAG_N; which <= GP_FLAG_C; which++)
        word = gp_ir_binary(ir, GP_IR_OR, WORD, word,
                            gp_ir_with(ir, GP_IR_SHL, WORD, flag(ir, nzcv, which), N_BIT - which));
    return word;
}

struct gp_arm_flags gp_arm_unpack_flags(struct gp_instruction *ir, gp_value word)
{
    gp_value n = gp_arm_extract_field(ir, WORD, word, N_BIT, 1, false);
    gp_value v = gp_arm_extract_field(ir, WORD, word, V_BIT, 1, false);
    return (struct gp_arm_flags){{
        [GP_FLAG_N] = n,
        [GP_FLAG_Z] = gp_arm_extract_field(ir, WORD, word, Z_BIT, 1, false),
        [GP_FLAG_C] = gp_arm_extract_field(ir, WORD, word, C_BIT, 1, false),
        [GP_FLAG_LESS] = gp_ir_binary(ir, GP_IR_XOR, BYTE, n, v),
    }};
}

struct gp_arm_flags gp_arm_result_flags(struct gp_instruction *ir, unsigned size, gp_value result)
{
    return (struct gp_arm_flags){{
        [GP_FLAG_N] = gp_ir_with(ir, GP_IR_LTS, size, result, 0),
        [GP_FLAG_Z] = gp_ir_with(ir, GP_IR_EQ, size, result, 0),
    }};
}

static gp_value subtract_plainly(struct gp_instruction *ir, unsigned size, gp_value a, gp_value b,
                                 struct gp_arm_flags *flags)
{
    gp_value result = gp_ir_binary(ir, GP_IR_SUB, size, a, b);
    if (flags)
        *flags = (struct gp_arm_flags){{
            [GP_FLAG_N] = gp_ir_with(ir, GP_IR_LTS, size, result, 0),
            [GP_FLAG_Z] = gp_ir_binary(ir, GP_IR_EQ, size, a, b),
            [GP_FLAG_C] = gp_ir_binary(ir, GP_IR_LEU, size, b, a),
            [GP_FLAG_LESS] = gp_ir_binary(ir, GP_IR_LTS, size, a, b),
        }};
    return result;
}

/* a < b, or a <= b if `or_equal` is 1. */
static gp_value below(struct gp_instruction *ir, enum gp_ir_code less, unsigned size, gp_value a,
                      gp_value b, gp_value or_equal)
{
    gp_value equal = gp_ir_binary(ir, GP_IR_EQ, size, a, b);
    return gp_ir_binary(ir, GP_IR_OR, BYTE, gp_ir_binary(ir, less, size, a, b),
                        gp_ir_binary(ir, GP_IR_AND, BYTE, equal, or_equal));
}

gp_value gp_arm_add(struct gp_instruction *ir, unsigned size, gp_value a, gp_value b, bool subtract,
                    gp_value carry, struct gp_arm_flags *flags)
{
    if (subtract && !carry)
        return subtract_plainly(ir, size, a, b, flags);
    /* cmn is a compare with a negative number, whose flags are cheaper as such. */
    if (flags && !carry && ir->ops[b].code == GP_IR_CONSTANT &&
        ir->ops[b].number & gp_low_bits(size * 8 - 1))
        return subtract_plainly(ir, size, a, negate(ir, size, b), flags);
    gp_value result = gp_ir_binary(ir, GP_IR_ADD, size, a, subtract ? invert(ir, size, b) : b);
    if (carry)
        result = gp_ir_binary(ir, GP_IR_ADD, size, result, carry);
    if (!flags)
        return result;
    /* LESS says that the unbounded sum is negative: a + b < 0 where a <= ~b. */
    gp_value limit = subtract ? b : invert(ir, size, b);
    *flags = gp_arm_result_flags(ir, size, result);
    if (carry) {
        flags->of[GP_FLAG_C] = below(ir, GP_IR_LTU, size, result, a, carry);
        flags->of[GP_FLAG_LESS] = below(ir, GP_IR_LTS, size, a, limit, opposite(ir, carry, true));
    } else {
        flags->of[GP_FLAG_C] = gp_ir_binary(ir, GP_IR_LTU, size, result, a);
        flags->of[GP_FLAG_LESS] = gp_ir_binary(ir, GP_IR_LES, size, a, limit);
    }
    return result;
}
