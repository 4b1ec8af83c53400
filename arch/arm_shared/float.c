#include "arch/arm_shared/lanes.h"
#include "arch/lifter.h"

uint64_t gp_arm_sticky_flags(unsigned flags)
{
    /* They are in the same order, above the flag for an invalid operation. */
    static_assert(GP_FLOAT_DIVIDE_BY_ZERO == 1 && GP_FLOAT_OVERFLOW == 2 &&
                      GP_FLOAT_UNDERFLOW == 4 && GP_FLOAT_INEXACT == 8,
                  "the order of FPSR");
    return flags << 1;
}

gp_value gp_arm_get_sticky(struct gp_instruction *ir, unsigned sticky)
{
    gp_value saturated =
        gp_ir_with(ir, GP_IR_SHL, WORD, gp_ir_get(ir, sticky + 1), GP_ARM_SATURATED_BIT);
    return gp_ir_binary(ir, GP_IR_OR, WORD, gp_ir_get(ir, sticky), saturated);
}

void gp_arm_set_sticky(struct gp_instruction *ir, unsigned sticky, gp_value word, uint32_t mask)
{
    gp_ir_set(ir, WORD, sticky, gp_ir_with(ir, GP_IR_AND, WORD, word, mask));
    gp_ir_set(ir, BYTE, sticky + 1,
              gp_arm_extract_field(ir, WORD, word, GP_ARM_SATURATED_BIT, 1, false));
}

static uint64_t power_of_two(unsigned size, int exponent)
{
    return size == WORD ? (uint64_t)(127 + exponent) << 23 : (uint64_t)(1023 + exponent) << 52;
}

/* A sign, an exponent from -3 to 4, and four bits of fraction. */
uint64_t gp_arm_float_immediate(unsigned size, unsigned eight_bits)
{
    int exponent = gp_sign_extend(gp_bits(eight_bits, 4, 3), 3) + 1;
    return (uint64_t)bit(eight_bits, 7) << (size * 8 - 1) | power_of_two(size, exponent) |
           gp_bits(eight_bits, 0, 4) << (size == WORD ? 19 : 48);
}

struct gp_arm_flags gp_arm_compare_floats(struct gp_instruction *ir, unsigned size, gp_value a,
                                          gp_value b)
{
    gp_value less = gp_ir_binary(ir, GP_IR_FLT, size, a, b);
    return (struct gp_arm_flags){{
        [GP_FLAG_N] = less,
        [GP_FLAG_Z] = gp_ir_binary(ir, GP_IR_FEQ, size, a, b),
        [GP_FLAG_C] = gp_ir_with(ir, GP_IR_XOR, BYTE, less, 1),
        [GP_FLAG_LESS] = less,
    }};
}

/* Converting to an integer raises the flag just when a has a fraction. */
static void signal_inexact(const struct gp_arm_operation *op, gp_value a)
{
    gp_ir_convert(op->ir, GP_IR_TO_INT, op->lane, a, GP_INT64);
}

static gp_value round_to_whole(const struct gp_arm_operation *op, gp_value a)
{
    return gp_ir_convert(op->ir, GP_IR_FROUND, op->lane, a, op->form >> ROUNDING_BIT);
}

static unsigned integer_size(const struct gp_arm_operation *op)
{
    return op->integer_size ? op->integer_size : op->lane;
}

static gp_value to_integer(const struct gp_arm_operation *op)
{
    static const enum gp_ir_integer types[2][2] = {{GP_INT32, GP_UINT32}, {GP_INT64, GP_UINT64}};
    struct gp_instruction *ir = op->ir;
    enum gp_ir_integer type = types[integer_size(op) == DOUBLE][!!(op->form & UNSIGNED)];
    gp_value a = op->n;
    if (op->amount) {
        /* The scaling must not overflow. */
        gp_ir_defer(ir, gp_ir_binary(ir, GP_IR_FLE, op->lane,
                                     gp_ir_constant(ir, power_of_two(op->lane, 63)),
                                     gp_ir_unary(ir, GP_IR_FABS, op->lane, a)));
        a = gp_ir_with(ir, GP_IR_FMUL, op->lane, a, power_of_two(op->lane, op->amount));
    }
    if (op->form >> ROUNDING_BIT == GP_ROUND_ZERO)
        return gp_ir_convert(ir, GP_IR_TO_INT, op->lane, a, type);
    gp_value result = gp_ir_convert(ir, GP_IR_TO_INT, op->lane, round_to_whole(op, a), type);
    signal_inexact(op, a);
    return result;
}

/* A number with the top bit set is halved first, keeping its lowest bit for the rounding. */
static gp_value from_unsigned_double(struct gp_instruction *ir, unsigned size, gp_value a)
{
    gp_value large = gp_ir_with(ir, GP_IR_LTS, DOUBLE, a, 0);
    gp_value half = gp_ir_binary(ir, GP_IR_OR, DOUBLE, gp_ir_with(ir, GP_IR_SHR, DOUBLE, a, 1),
                                 gp_ir_with(ir, GP_IR_AND, DOUBLE, a, 1));
    gp_value result =
        gp_ir_unary(ir, GP_IR_FROM_INT, size, gp_ir_select(ir, DOUBLE, large, half, a));
    gp_value doubled =
        gp_ir_with(ir, GP_IR_ADD, size, result, power_of_two(size, 1) - power_of_two(size, 0));
    return gp_ir_select(ir, size, large, doubled, result);
}

static gp_value from_integer(const struct gp_arm_operation *op)
{
    struct gp_instruction *ir = op->ir;
    gp_value a = gp_arm_extend(ir, DOUBLE, op->n, integer_size(op), !(op->form & UNSIGNED));
    a = op->form & UNSIGNED && integer_size(op) == DOUBLE
            ? from_unsigned_double(ir, op->lane, a)
            : gp_ir_unary(ir, GP_IR_FROM_INT, op->lane, a);
    return op->amount
               ? gp_ir_with(ir, GP_IR_FMUL, op->lane, a, power_of_two(op->lane, -(int)op->amount))
               : a;
}

/* Of two zeros, the positive one is the greater. */
static gp_value extreme(const struct gp_arm_operation *op, bool greatest)
{
    struct gp_instruction *ir = op->ir;
    gp_value less = gp_ir_binary(ir, GP_IR_FLT, op->lane, op->n, op->m);
    gp_value unequal =
        gp_ir_select(ir, op->lane, less, greatest ? op->m : op->n, greatest ? op->n : op->m);
    return gp_ir_select(ir, op->lane, gp_ir_binary(ir, GP_IR_FEQ, op->lane, op->n, op->m),
                        gp_ir_binary(ir, greatest ? GP_IR_AND : GP_IR_OR, op->lane, op->n, op->m),
                        unequal);
}

/* The operations that the IR has for vectors too. */
static enum gp_ir_code plain_code(unsigned form)
{
    switch (form & OP_BASE) {
    case OP_ADD:
        return GP_IR_FADD;
    case OP_SUBTRACT:
        return GP_IR_FSUB;
    case OP_MULTIPLY:
        return GP_IR_FMUL;
    case OP_DIVIDE:
        return GP_IR_FDIV;
    case OP_SQUARE_ROOT:
        return GP_IR_FSQRT;
    default:
        return GP_IR_NOTHING;
    }
}

static gp_value base_operation(const struct gp_arm_operation *op)
{
    struct gp_instruction *ir = op->ir;
    unsigned size = op->lane, base = op->form & OP_BASE;
    switch (base) {
    case OP_MOVE:
        return op->n;
    case OP_NEGATE:
    case OP_ABSOLUTE:
        return gp_ir_unary(ir, base == OP_NEGATE ? GP_IR_FNEG : GP_IR_FABS, size, op->n);
    case OP_DIFFERENCE:
        return gp_ir_unary(ir, GP_IR_FABS, size, gp_ir_binary(ir, GP_IR_FSUB, size, op->n, op->m));
    case OP_MAXIMUM:
    case OP_MINIMUM:
        return extreme(op, base == OP_MAXIMUM);
    case OP_EQUAL:
        return negate(ir, size, gp_ir_binary(ir, GP_IR_FEQ, size, op->n, op->m));
    case OP_GREATER:
    case OP_AT_LEAST:
        return negate(
            ir, size,
            gp_ir_binary(ir, base == OP_GREATER ? GP_IR_FLT : GP_IR_FLE, size, op->m, op->n));
    case OP_ROUND:
        if (op->form & SIGNALS_INEXACT)
            signal_inexact(op, op->n);
        return round_to_whole(op, op->n);
    case OP_TO_INTEGER:
        return to_integer(op);
    case OP_FROM_INTEGER:
        return from_integer(op);
    default:
        return gp_ir_binary(ir, plain_code(base), size, op->n, base < OP_ADD ? GP_IR_NONE : op->m);
    }
}

static gp_value negated_if(const struct gp_arm_operation *op, unsigned trait, gp_value a)
{
    return op->form & trait ? gp_ir_unary(op->ir, GP_IR_FNEG, op->lane, a) : a;
}

gp_value gp_arm_float(const struct gp_arm_operation *op)
{
    if (op->form & FUSED)
        return gp_ir_add(op->ir, (struct gp_ir_op){.code = GP_IR_FMA,
                                                   .size = op->lane,
                                                   .a = negated_if(op, NEGATES, op->n),
                                                   .b = op->m,
                                                   .c = negated_if(op, NEGATES_D, op->d)});
    gp_value result = base_operation(op);
    if (!(op->form & ACCUMULATES))
        return negated_if(op, NEGATES, result);
    return gp_ir_binary(op->ir, op->form & NEGATES ? GP_IR_FSUB : GP_IR_FADD, op->lane,
                        negated_if(op, NEGATES_D, op->d), result);
}

static gp_value lane_by_lane(const struct gp_arm_operation *op)
{
    struct gp_instruction *ir = op->ir;
    struct gp_arm_operation one = *op;
    gp_value result = GP_IR_NONE;
    for (unsigned i = 0; i < op->size / op->lane; i++) {
        one.n = get_lane(ir, op->lane, op->n, i);
        if ((op->form & OP_BASE) >= OP_ADD)
            one.m = get_lane(ir, op->lane, op->m, i);
        if (op->form & (ACCUMULATES | FUSED))
            one.d = get_lane(ir, op->lane, op->d, i);
        result = set_lane(ir, op->lane, result, i, gp_arm_float(&one));
    }
    return result;
}

/* Between singles and doubles. */
static gp_value resize(const struct gp_arm_operation *op)
{
    unsigned from = op->form & LONG ? WORD : DOUBLE, to = WORD + DOUBLE - from;
    unsigned first = op->upper ? 2 : 0;
    gp_value result = to == WORD && op->upper ? op->d : GP_IR_NONE;
    for (unsigned i = 0; i < 2; i++) {
        gp_value value = get_lane(op->ir, from, op->n, from == WORD ? first + i : i);
        result = set_lane(op->ir, to, result, to == WORD ? first + i : i,
                          gp_ir_convert(op->ir, GP_IR_FCONVERT, to, value, from));
    }
    return result;
}

gp_value gp_arm_float_lanes(const struct gp_arm_operation *op)
{
    struct gp_instruction *ir = op->ir;
    unsigned base = op->form & OP_BASE;
    uint64_t sign = UINT64_C(1) << (op->lane * 8 - 1);
    if (op->form & (LONG | NARROW))
        return resize(op);
    if (base == OP_NEGATE)
        return bitwise(ir, GP_IR_XOR, op->n, lanes_constant(ir, op->lane, sign));
    if (base == OP_ABSOLUTE)
        return bitwise(ir, GP_IR_AND, op->n, lanes_constant(ir, op->lane, ~sign));
    if (!plain_code(base) || op->form & FUSED || op->size < QUAD)
        return lane_by_lane(op);
    gp_value result =
        gp_ir_lanes(ir, plain_code(base), op->lane, op->n, base < OP_ADD ? GP_IR_NONE : op->m);
    if (op->form & ACCUMULATES)
        result =
            gp_ir_lanes(ir, op->form & NEGATES ? GP_IR_FSUB : GP_IR_FADD, op->lane, op->d, result);
    return result;
}
