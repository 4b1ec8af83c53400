/* The base operations on lanes of integers. */
#include "arch/arm_shared/lanes.h"

typedef const struct gp_arm_operation *operation;

static gp_value apply(operation op, enum gp_ir_code code, gp_value a, gp_value b)
{
    return gp_ir_lanes(op->ir, code, op->lane, a, b);
}

static gp_value constant(operation op, uint64_t value)
{
    return lanes_constant(op->ir, op->lane, value);
}

static gp_value less(operation op, gp_value a, gp_value b)
{
    return apply(op, op->form & UNSIGNED ? GP_IR_LTU : GP_IR_LTS, a, b);
}

/* By up to the whole width. */
static gp_value down(operation op, gp_value a, unsigned amount)
{
    bool whole = amount == op->lane * 8;
    if (op->form & UNSIGNED)
        return whole ? constant(op, 0) : shift_lanes(op->ir, GP_IR_SHR, op->lane, a, amount);
    return shift_lanes(op->ir, GP_IR_SAR, op->lane, a, amount - whole);
}

void gp_arm_note_saturated_lanes(operation op, gp_value mask)
{
    struct gp_instruction *ir = op->ir;
    gp_value any = gp_ir_with(ir, GP_IR_NE, DOUBLE, any_set(ir, op->size, mask), 0);
    gp_ir_set(ir, BYTE, op->saturated,
              gp_ir_binary(ir, GP_IR_OR, BYTE, gp_ir_get(ir, op->saturated), any));
}

static gp_value saturate(operation op, gp_value result, bool subtracts)
{
    struct gp_instruction *ir = op->ir;
    gp_value overflows = subtracts ? less(op, op->n, result) : less(op, result, op->n);
    gp_value limit = constant(op, subtracts ? 0 : UINT64_MAX);
    if (!(op->form & UNSIGNED)) {
        gp_value negative = less(op, op->m, constant(op, 0));
        uint64_t highest = gp_low_bits(op->lane * 8 - 1);
        overflows = bitwise(ir, GP_IR_XOR, overflows, negative);
        limit = bitwise(ir, GP_IR_XOR, constant(op, subtracts ? ~highest : highest), negative);
    }
    if (op->saturated)
        gp_arm_note_saturated_lanes(op, overflows);
    return blend(ir, overflows, limit, result);
}

/* Half of the sum or difference, with no carry to lose. */
static gp_value halve(operation op, bool subtracts)
{
    struct gp_instruction *ir = op->ir;
    gp_value half = down(op, bitwise(ir, GP_IR_XOR, op->n, op->m), 1);
    if (subtracts)
        return apply(op, GP_IR_SUB, half, bitwise(ir, GP_IR_AND, invert_lanes(ir, op->n), op->m));
    if (op->form & ROUNDS)
        return apply(op, GP_IR_SUB, bitwise(ir, GP_IR_OR, op->n, op->m), half);
    return apply(op, GP_IR_ADD, bitwise(ir, GP_IR_AND, op->n, op->m), half);
}

static gp_value add(operation op)
{
    bool subtracts = (op->form & OP_BASE) == OP_SUBTRACT;
    if (op->form & HALVES)
        return halve(op, subtracts);
    gp_value result = apply(op, subtracts ? GP_IR_SUB : GP_IR_ADD, op->n, op->m);
    return op->form & SATURATES ? saturate(op, result, subtracts) : result;
}

static gp_value multiply(operation op)
{
    if (op->form & LONG && op->lane == DOUBLE)
        return host(op->ir, op->form & UNSIGNED ? "pmuludq %1, %0" : "pmuldq %1, %0", op->n, op->m);
    return apply(op, GP_IR_MUL, op->n, op->m);
}

static gp_value extreme_of(operation op, bool greatest)
{
    static const char *const texts[2][2][3] = {
        {{"pminsb %1, %0", "pminsw %1, %0", "pminsd %1, %0"},
         {"pminub %1, %0", "pminuw %1, %0", "pminud %1, %0"}},
        {{"pmaxsb %1, %0", "pmaxsw %1, %0", "pmaxsd %1, %0"},
         {"pmaxub %1, %0", "pmaxuw %1, %0", "pmaxud %1, %0"}},
    };
    if (op->lane == DOUBLE)
        return blend(op->ir, less(op, op->n, op->m), greatest ? op->m : op->n,
                     greatest ? op->n : op->m);
    return host(op->ir, texts[greatest][!!(op->form & UNSIGNED)][op->lane / 2], op->n, op->m);
}

static gp_value extreme(operation op)
{
    return extreme_of(op, (op->form & OP_BASE) == OP_MAXIMUM);
}

static gp_value difference(operation op)
{
    gp_value greater = extreme_of(op, true);
    return apply(op, GP_IR_SUB, greater, extreme_of(op, false));
}

static gp_value compare(operation op)
{
    switch (op->form & OP_BASE) {
    case OP_EQUAL:
        return apply(op, GP_IR_EQ, op->n, op->m);
    case OP_GREATER:
        return less(op, op->m, op->n);
    case OP_AT_LEAST:
        return apply(op, op->form & UNSIGNED ? GP_IR_LEU : GP_IR_LES, op->m, op->n);
    default:
        return apply(op, GP_IR_NE, bitwise(op->ir, GP_IR_AND, op->n, op->m), constant(op, 0));
    }
}

static gp_value logic(operation op)
{
    enum { AND, BIC, ORR, ORN, EOR, BSL, BIT, BIF };
    struct gp_instruction *ir = op->ir;
    switch (op->amount) {
    case EOR:
        return bitwise(ir, GP_IR_XOR, op->n, op->m);
    case BSL:
        return blend(ir, op->d, op->n, op->m);
    case BIT:
        return blend(ir, op->m, op->n, op->d);
    case BIF:
        return blend(ir, op->m, op->d, op->n);
    default:
        if (op->amount == ORR && op->n == op->m)
            return op->n;
        return bitwise(ir, op->amount < ORR ? GP_IR_AND : GP_IR_OR, op->n,
                       op->amount == BIC || op->amount == ORN ? invert_lanes(ir, op->m) : op->m);
    }
}

static gp_value keep_from_d(operation op, gp_value shifted, uint64_t kept)
{
    if (!(op->form & INSERTS))
        return shifted;
    return bitwise(op->ir, GP_IR_OR, shifted,
                   bitwise(op->ir, GP_IR_AND, op->d, constant(op, kept)));
}

static gp_value shift_left(operation op)
{
    return keep_from_d(op, shift_lanes(op->ir, GP_IR_SHL, op->lane, op->n, op->amount),
                       gp_low_bits(op->amount));
}

static gp_value shift_right(operation op)
{
    gp_value result = down(op, op->n, op->amount);
    if (op->form & ROUNDS)
        result =
            apply(op, GP_IR_ADD, result,
                  bitwise(op->ir, GP_IR_AND, down(op, op->n, op->amount - 1), constant(op, 1)));
    return keep_from_d(op, result, ~gp_low_bits(op->lane * 8 - op->amount));
}

static gp_value shift_or_clear(struct gp_instruction *ir, enum gp_ir_code code, unsigned size,
                               gp_value a, gp_value by)
{
    unsigned most = size * 8 - 1;
    gp_value within = gp_ir_with(ir, GP_IR_LEU, BYTE, by, most);
    gp_value shifted = gp_ir_binary(ir, code, size, a,
                                    gp_ir_select(ir, BYTE, within, by, gp_ir_constant(ir, most)));
    return code == GP_IR_SAR ? shifted
                             : gp_ir_select(ir, size, within, shifted, gp_ir_constant(ir, 0));
}

/* To the left by the low byte of each lane of m, or to the right where that is negative. */
static gp_value shift_by_lane(operation op)
{
    struct gp_instruction *ir = op->ir;
    gp_value result = GP_IR_NONE;
    for (unsigned i = 0; i < op->size / op->lane; i++) {
        gp_value a = get_lane(ir, op->lane, op->n, i), by = get_lane(ir, op->lane, op->m, i);
        gp_value left = shift_or_clear(ir, GP_IR_SHL, op->lane, a, by);
        gp_value right = shift_or_clear(ir, op->form & UNSIGNED ? GP_IR_SHR : GP_IR_SAR, op->lane,
                                        a, negate(ir, BYTE, by));
        result = set_lane(
            ir, op->lane, result, i,
            gp_ir_select(ir, op->lane, gp_ir_with(ir, GP_IR_LTS, BYTE, by, 0), right, left));
    }
    return result;
}

static gp_value leading_zeros(operation op)
{
    gp_value result = GP_IR_NONE;
    for (unsigned i = 0; i < op->size / op->lane; i++)
        result = set_lane(
            op->ir, op->lane, result, i,
            gp_ir_unary(op->ir, GP_IR_CLZ, op->lane, get_lane(op->ir, op->lane, op->n, i)));
    return result;
}

static gp_value count_ones(operation op)
{
    struct gp_instruction *ir = op->ir;
    struct gp_ir_op counts = {.code = GP_IR_CONSTANT, .size = 1, .vector = true};
    for (unsigned i = 0; i < QUAD; i++)
        counts.bytes[i] = __builtin_popcount(i);
    gp_value table = gp_ir_add(ir, counts),
             nibbles[] = {op->n, shift_lanes(ir, GP_IR_SHR, HALF, op->n, 4)};
    for (unsigned i = 0; i < 2; i++)
        nibbles[i] =
            host(ir, "pshufb %1, %0", table, bitwise(ir, GP_IR_AND, nibbles[i], constant(op, 0xf)));
    return apply(op, GP_IR_ADD, nibbles[0], nibbles[1]);
}

static gp_value unary(operation op)
{
    gp_value sign;
    switch (op->form & OP_BASE) {
    case OP_NOT:
        return invert_lanes(op->ir, op->n);
    case OP_NEGATE:
        return apply(op, GP_IR_SUB, constant(op, 0), op->n);
    case OP_ABSOLUTE:
        sign = apply(op, GP_IR_LTS, op->n, constant(op, 0));
        return apply(op, GP_IR_SUB, bitwise(op->ir, GP_IR_XOR, op->n, sign), sign);
    case OP_REVERSE:
        return gp_arm_mirror(op->ir, op->n, op->amount - op->lane);
    default:
        return op->n;
    }
}

static gp_value permute(operation op)
{
    return gp_arm_permute(op->ir, op->form & OP_BASE, op->lane, op->size, op->n, op->m, op->amount);
}

gp_value gp_arm_integer_lanes(operation op)
{
    static gp_value (*const meanings[])(operation) = {
        [OP_MOVE] = unary,
        [OP_NOT] = unary,
        [OP_NEGATE] = unary,
        [OP_ABSOLUTE] = unary,
        [OP_REVERSE] = unary,
        [OP_COUNT_ONES] = count_ones,
        [OP_LEADING_ZEROS] = leading_zeros,
        [OP_SHIFT_LEFT] = shift_left,
        [OP_SHIFT_RIGHT] = shift_right,
        [OP_SHIFT_BY_LANE] = shift_by_lane,
        [OP_ADD] = add,
        [OP_SUBTRACT] = add,
        [OP_MULTIPLY] = multiply,
        [OP_DIFFERENCE] = difference,
        [OP_MAXIMUM] = extreme,
        [OP_MINIMUM] = extreme,
        [OP_EQUAL] = compare,
        [OP_GREATER] = compare,
        [OP_AT_LEAST] = compare,
        [OP_TEST] = compare,
        [OP_LOGIC] = logic,
        [OP_ZIP] = permute,
        [OP_UNZIP] = permute,
        [OP_TRANSPOSE] = permute,
    };
    return meanings[op->form & OP_BASE] ? meanings[op->form & OP_BASE](op) : gp_ir_unknown(op->ir);
}
