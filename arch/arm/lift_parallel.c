/* Lanes within a general register. */
#include "arch/arm/lift.h"

/* `how` is a lane's size, with these, UNSIGNED, HALVES and SATURATES. Where the register's halves
 * differ, those of the second operand are exchanged. */
enum { SIZE = 0xf, SUBTRACTS_LOW = 0x10, SUBTRACTS_HIGH = 0x20 };
enum { SUBTRACTS = SUBTRACTS_LOW | SUBTRACTS_HIGH };

static gp_value as_lanes(const struct gp_arm_step *step, unsigned index)
{
    return as_vector(step->ir, WORD, get_operand(step, index));
}

static gp_value operate(const struct gp_arm_step *step, unsigned form, gp_value n, gp_value m)
{
    return gp_arm_integer_lanes(&(struct gp_arm_operation){
        .ir = step->ir, .form = form, .lane = step->how & SIZE, .size = WORD, .n = n, .m = m});
}

struct sum {
    gp_value lanes, ge;
};

/* The GE flags are of unsigned lanes that carry, and of any others that are not negative. */
static struct sum add(const struct gp_arm_step *step, enum gp_arm_base base, gp_value n, gp_value m)
{
    struct gp_instruction *ir = step->ir;
    gp_value lanes = operate(step, base | (step->how & ~OP_BASE), n, m), ge;
    if (base == OP_SUBTRACT)
        ge = operate(step, OP_AT_LEAST | (step->how & UNSIGNED), n, m);
    else if (step->how & UNSIGNED)
        ge = operate(step, OP_GREATER | UNSIGNED, n, lanes);
    else
        ge = operate(step, OP_AT_LEAST, operate(step, OP_ADD | HALVES, n, m),
                     lanes_constant(ir, BYTE, 0));
    return (struct sum){low_part(ir, WORD, lanes), low_part(ir, WORD, ge)};
}

static struct sum add_exchanged(const struct gp_arm_step *step)
{
    struct gp_instruction *ir = step->ir;
    gp_value n = as_lanes(step, 1);
    gp_value m = as_vector(ir, WORD, gp_ir_with(ir, GP_IR_ROR, WORD, get_operand(step, 2), 16));
    struct sum less = add(step, OP_SUBTRACT, n, m), more = add(step, OP_ADD, n, m);
    gp_value mask = gp_ir_constant(ir, step->how & SUBTRACTS_LOW ? 0x0000ffff : 0xffff0000);
    return (struct sum){gp_arm_merge(ir, mask, less.lanes, more.lanes),
                        gp_arm_merge(ir, mask, less.ge, more.ge)};
}

static void parallel(const struct gp_arm_step *step)
{
    unsigned subtracts = step->how & SUBTRACTS;
    struct sum sum =
        subtracts && subtracts != SUBTRACTS
            ? add_exchanged(step)
            : add(step, subtracts ? OP_SUBTRACT : OP_ADD, as_lanes(step, 1), as_lanes(step, 2));
    if (!(step->how & (HALVES | SATURATES)))
        gp_ir_set(step->ir, WORD, GP_ARM_GE, sum.ge);
    set_operand(step, 0, sum.lanes);
}

static void select_bytes(const struct gp_arm_step *step)
{
    set_operand(step, 0,
                gp_arm_merge(step->ir, gp_ir_get(step->ir, GP_ARM_GE), get_operand(step, 1),
                             get_operand(step, 2)));
}

static void sum_differences(const struct gp_arm_step *step)
{
    struct gp_instruction *ir = step->ir;
    gp_value sum =
        low_part(ir, WORD, host(ir, "psadbw %1, %0", as_lanes(step, 1), as_lanes(step, 2)));
    if (step->detail->op_count == 4)
        sum = gp_ir_binary(ir, GP_IR_ADD, WORD, sum, get_operand(step, 3));
    set_operand(step, 0, sum);
}

static void extend_two_bytes(const struct gp_arm_step *step)
{
    enum { LOW_BYTES = 0x00ff00ff, THEIR_SIGNS = 0x00800080, SPREAD_UPWARDS = 0x1fe };
    struct gp_instruction *ir = step->ir;
    gp_value value = gp_ir_with(ir, GP_IR_AND, WORD, shifted_last_operand(step), LOW_BYTES);
    if (!(step->how & UNSIGNED)) {
        gp_value signs = gp_ir_with(ir, GP_IR_AND, WORD, value, THEIR_SIGNS);
        value = gp_ir_binary(ir, GP_IR_OR, WORD, value,
                             gp_ir_with(ir, GP_IR_MUL, WORD, signs, SPREAD_UPWARDS));
    }
    if (step->detail->op_count == 3)
        value = low_part(ir, WORD,
                         operate(step, OP_ADD, as_lanes(step, 1), as_vector(ir, WORD, value)));
    set_operand(step, 0, value);
}

static void saturate_halves(const struct gp_arm_step *step)
{
    struct gp_instruction *ir = step->ir;
    bool is_signed = !(step->how & UNSIGNED);
    uint64_t highest = gp_low_bits(step->operands[1].imm - is_signed);
    gp_value lanes =
        operate(step, OP_MINIMUM, as_lanes(step, 2), lanes_constant(ir, HALF, highest));
    lanes = operate(step, OP_MAXIMUM, lanes, lanes_constant(ir, HALF, is_signed ? ~highest : 0));
    gp_value result = low_part(ir, WORD, lanes);
    gp_arm_note_saturation(ir, gp_ir_binary(ir, GP_IR_NE, WORD, result, get_operand(step, 2)));
    set_operand(step, 0, result);
}

// clang-format off
#define FAMILY(prefix, traits)                                                                     \
    {ARM_INS_##prefix##ADD8, BYTE | (traits), parallel},                                           \
    {ARM_INS_##prefix##ADD16, HALF | (traits), parallel},                                          \
    {ARM_INS_##prefix##SUB8, BYTE | SUBTRACTS | (traits), parallel},                               \
    {ARM_INS_##prefix##SUB16, HALF | SUBTRACTS | (traits), parallel},                              \
    {ARM_INS_##prefix##ASX, HALF | SUBTRACTS_LOW | (traits), parallel},                            \
    {ARM_INS_##prefix##SAX, HALF | SUBTRACTS_HIGH | (traits), parallel}
// clang-format on

const struct gp_arm_row gp_arm_parallel_rows[] = {
    FAMILY(S, 0),
    FAMILY(SH, HALVES),
    FAMILY(Q, SATURATES),
    FAMILY(U, UNSIGNED),
    FAMILY(UH, UNSIGNED | HALVES),
    FAMILY(UQ, UNSIGNED | SATURATES),
    {ARM_INS_SEL, 0, select_bytes},
    {ARM_INS_USAD8, 0, sum_differences},
    {ARM_INS_USADA8, 0, sum_differences},
    {ARM_INS_SXTB16, HALF, extend_two_bytes},
    {ARM_INS_SXTAB16, HALF, extend_two_bytes},
    {ARM_INS_UXTB16, HALF | UNSIGNED, extend_two_bytes},
    {ARM_INS_UXTAB16, HALF | UNSIGNED, extend_two_bytes},
    {ARM_INS_SSAT16, HALF, saturate_halves},
    {ARM_INS_USAT16, HALF | UNSIGNED, saturate_halves},
    {},
};
