/* Arithmetic, logic, shifts, bit fields, multiplication and division. */
#include "arch/mips/lift.h"

enum { WORD_BITS = 32 };

static gp_value rs_with_rt(const struct gp_mips_fields *in, enum gp_ir_code code)
{
    return gp_ir_binary(in->ir, code, WORD, gp_mips_get(in, in->rs), gp_mips_get(in, in->rt));
}

static gp_value widened(const struct gp_mips_fields *in, gp_value value, bool is_signed)
{
    return is_signed ? gp_ir_sign_extend(in->ir, DOUBLEWORD, value, WORD) : value;
}

static void three_registers(const struct gp_mips_fields *in, unsigned code)
{
    gp_mips_set(in, in->rd, rs_with_rt(in, code));
}

static void signed_immediate(const struct gp_mips_fields *in, unsigned code)
{
    gp_mips_set(in, in->rt, gp_ir_with(in->ir, code, WORD, gp_mips_get(in, in->rs), in->immediate));
}

static void unsigned_immediate(const struct gp_mips_fields *in, unsigned code)
{
    gp_value source = gp_mips_get(in, in->rs);
    gp_mips_set(in, in->rt, gp_ir_with(in->ir, code, WORD, source, (uint16_t)in->immediate));
}

static void upper_immediate(const struct gp_mips_fields *in, unsigned shift)
{
    gp_mips_set(in, in->rt, gp_ir_constant(in->ir, in->word << shift));
}

static void inverted(const struct gp_mips_fields *in, unsigned code)
{
    gp_mips_set(in, in->rd, gp_ir_with(in->ir, GP_IR_XOR, WORD, rs_with_rt(in, code), UINT32_MAX));
}

static void trap_on_overflow(const struct gp_mips_fields *in, enum gp_ir_code code, gp_value right)
{
    gp_value exact =
        gp_ir_binary(in->ir, code, DOUBLEWORD, widened(in, gp_mips_get(in, in->rs), true),
                     widened(in, right, true));
    gp_ir_defer(in->ir,
                gp_ir_binary(in->ir, GP_IR_NE, DOUBLEWORD, exact, widened(in, exact, true)));
}

static void checked_registers(const struct gp_mips_fields *in, unsigned code)
{
    trap_on_overflow(in, code, gp_mips_get(in, in->rt));
    three_registers(in, code);
}

static void checked_immediate(const struct gp_mips_fields *in, unsigned code)
{
    trap_on_overflow(in, code, gp_ir_constant(in->ir, (uint32_t)in->immediate));
    signed_immediate(in, code);
}

static void fixed_shift(const struct gp_mips_fields *in, unsigned code)
{
    gp_mips_set(in, in->rd, gp_ir_with(in->ir, code, WORD, gp_mips_get(in, in->rt), in->sa));
}

static void variable_shift(const struct gp_mips_fields *in, unsigned code)
{
    gp_value count = gp_ir_with(in->ir, GP_IR_AND, WORD, gp_mips_get(in, in->rs), WORD_BITS - 1);
    gp_mips_set(in, in->rd, gp_ir_binary(in->ir, code, WORD, gp_mips_get(in, in->rt), count));
}

static void move_if(const struct gp_mips_fields *in, gp_value condition)
{
    gp_mips_set(
        in, in->rd,
        gp_ir_select(in->ir, WORD, condition, gp_mips_get(in, in->rs), gp_mips_get(in, in->rd)));
}

static void move_on_register(const struct gp_mips_fields *in, unsigned comparison)
{
    move_if(in, gp_ir_with(in->ir, comparison, WORD, gp_mips_get(in, in->rt), 0));
}

static void move_on_float_condition(const struct gp_mips_fields *in, unsigned)
{
    move_if(in, gp_mips_float_condition(in));
}

static void count_leading(const struct gp_mips_fields *in, unsigned bit)
{
    gp_value source = gp_ir_with(in->ir, GP_IR_XOR, WORD, gp_mips_get(in, in->rs), -bit);
    gp_mips_set(in, in->rd, gp_ir_unary(in->ir, GP_IR_CLZ, WORD, source));
}

static void sign_extend(const struct gp_mips_fields *in, unsigned size)
{
    gp_mips_set(in, in->rd, gp_ir_sign_extend(in->ir, WORD, gp_mips_get(in, in->rt), size));
}

static void swap_within_halves(const struct gp_mips_fields *in, unsigned half_bits)
{
    gp_value reversed = gp_ir_unary(in->ir, GP_IR_BYTE_SWAP, WORD, gp_mips_get(in, in->rt));
    gp_mips_set(in, in->rd, gp_ir_with(in->ir, GP_IR_ROR, WORD, reversed, half_bits));
}

/* ext has the field's width less one in rd, and ins its highest bit; sa is its lowest. */
static void bit_field(const struct gp_mips_fields *in, unsigned inserts)
{
    struct gp_instruction *ir = in->ir;
    if (inserts ? in->sa > in->rd : in->sa + in->rd >= WORD_BITS) {
        ir->undecoded = true;
        ir->flow = GP_FLOW_TRAP;
        return;
    }
    uint64_t mask = gp_low_bits(in->rd + 1) & ~gp_low_bits(inserts ? in->sa : 0);
    gp_value field =
        gp_ir_with(ir, inserts ? GP_IR_SHL : GP_IR_SHR, WORD, gp_mips_get(in, in->rs), in->sa);
    field = gp_ir_with(ir, GP_IR_AND, WORD, field, mask);
    if (inserts)
        field = gp_ir_binary(ir, GP_IR_OR, WORD, field,
                             gp_ir_with(ir, GP_IR_AND, WORD, gp_mips_get(in, in->rt), ~mask));
    gp_mips_set(in, in->rt, field);
}

static void move_from(const struct gp_mips_fields *in, unsigned reg)
{
    gp_mips_set(in, in->rd, gp_ir_get(in->ir, reg));
}

static void move_to(const struct gp_mips_fields *in, unsigned reg)
{
    gp_mips_set(in, reg, gp_mips_get(in, in->rs));
}

/* With GP_IR_ADD or GP_IR_SUB, the product goes to or from what hi and lo hold. */
static void multiply(const struct gp_mips_fields *in, enum gp_ir_code accumulate, bool is_signed)
{
    struct gp_instruction *ir = in->ir;
    gp_value result =
        gp_ir_binary(ir, GP_IR_MUL, DOUBLEWORD, widened(in, gp_mips_get(in, in->rs), is_signed),
                     widened(in, gp_mips_get(in, in->rt), is_signed));
    if (accumulate) {
        gp_value high = gp_ir_with(ir, GP_IR_SHL, DOUBLEWORD, gp_ir_get(ir, GP_MIPS_HI), WORD_BITS);
        gp_value both = gp_ir_binary(ir, GP_IR_OR, DOUBLEWORD, high, gp_ir_get(ir, GP_MIPS_LO));
        result = gp_ir_binary(ir, accumulate, DOUBLEWORD, both, result);
    }
    gp_mips_set(in, GP_MIPS_LO, result);
    gp_mips_set(in, GP_MIPS_HI, gp_ir_with(ir, GP_IR_SHR, DOUBLEWORD, result, WORD_BITS));
}

static void multiply_signed(const struct gp_mips_fields *in, unsigned accumulate)
{
    multiply(in, accumulate, true);
}

static void multiply_unsigned(const struct gp_mips_fields *in, unsigned accumulate)
{
    multiply(in, accumulate, false);
}

static void divide(const struct gp_mips_fields *in, unsigned is_signed)
{
    struct gp_instruction *ir = in->ir;
    gp_value dividend = gp_mips_get(in, in->rs), divisor = gp_mips_get(in, in->rt);
    /* What has no quotient does not trap. Unicorn divides by 1 instead. */
    gp_value impossible = gp_ir_with(ir, GP_IR_EQ, WORD, divisor, 0);
    if (is_signed) {
        gp_value overflows =
            gp_ir_binary(ir, GP_IR_AND, 1, gp_ir_with(ir, GP_IR_EQ, WORD, dividend, INT32_MIN),
                         gp_ir_with(ir, GP_IR_EQ, WORD, divisor, -1));
        impossible = gp_ir_binary(ir, GP_IR_OR, 1, impossible, overflows);
    }
    gp_ir_defer(ir, impossible);
    gp_mips_set(in, GP_MIPS_LO, rs_with_rt(in, is_signed ? GP_IR_DIVS : GP_IR_DIVU));
    gp_mips_set(in, GP_MIPS_HI, rs_with_rt(in, is_signed ? GP_IR_REMS : GP_IR_REMU));
}

/* Fields that must be zero here choose a rotation, or one of the DSP extension's accumulators. */
#define SPECIAL_WITH(mask, bits) ENCODING(0x3f | (mask), 0x00, bits)
#define SPECIAL2(function) FUNCTION(0x1c, function)
#define ACCUMULATE(function) ENCODING(0x3f | RD(31), 0x1c, function)
#define SPECIAL3(function) FUNCTION(0x1f, function)
#define BSHFL(sa) ENCODING(0x3f | SA(31), 0x1f, 0x20 | SA(sa))

const struct gp_mips_form gp_mips_integer_forms[] = {
    {OPCODE(0x08), checked_immediate, GP_IR_ADD},  /* addi */
    {OPCODE(0x09), signed_immediate, GP_IR_ADD},   /* addiu */
    {OPCODE(0x0a), signed_immediate, GP_IR_LTS},   /* slti */
    {OPCODE(0x0b), signed_immediate, GP_IR_LTU},   /* sltiu */
    {OPCODE(0x0c), unsigned_immediate, GP_IR_AND}, /* andi */
    {OPCODE(0x0d), unsigned_immediate, GP_IR_OR},  /* ori */
    {OPCODE(0x0e), unsigned_immediate, GP_IR_XOR}, /* xori */
    {OPCODE(0x0f), upper_immediate, 16},           /* lui */

    {SPECIAL(0x20), checked_registers, GP_IR_ADD}, /* add */
    {SPECIAL(0x21), three_registers, GP_IR_ADD},   /* addu */
    {SPECIAL(0x22), checked_registers, GP_IR_SUB}, /* sub */
    {SPECIAL(0x23), three_registers, GP_IR_SUB},   /* subu */
    {SPECIAL(0x24), three_registers, GP_IR_AND},   /* and */
    {SPECIAL(0x25), three_registers, GP_IR_OR},    /* or */
    {SPECIAL(0x26), three_registers, GP_IR_XOR},   /* xor */
    {SPECIAL(0x27), inverted, GP_IR_OR},           /* nor */
    {SPECIAL(0x2a), three_registers, GP_IR_LTS},   /* slt */
    {SPECIAL(0x2b), three_registers, GP_IR_LTU},   /* sltu */
    {SPECIAL2(0x02), three_registers, GP_IR_MUL},  /* mul */

    {SPECIAL(0x00), fixed_shift, GP_IR_SHL},                         /* sll, nop, ehb, pause */
    {SPECIAL_WITH(RS(31), 0x02), fixed_shift, GP_IR_SHR},            /* srl */
    {SPECIAL_WITH(RS(31), 0x02 | RS(1)), fixed_shift, GP_IR_ROR},    /* rotr */
    {SPECIAL(0x03), fixed_shift, GP_IR_SAR},                         /* sra */
    {SPECIAL(0x04), variable_shift, GP_IR_SHL},                      /* sllv */
    {SPECIAL_WITH(SA(31), 0x06), variable_shift, GP_IR_SHR},         /* srlv */
    {SPECIAL_WITH(SA(31), 0x06 | SA(1)), variable_shift, GP_IR_ROR}, /* rotrv */
    {SPECIAL(0x07), variable_shift, GP_IR_SAR},                      /* srav */

    {SPECIAL(0x01), move_on_float_condition, 0}, /* movf, movt */
    {SPECIAL(0x0a), move_on_register, GP_IR_EQ}, /* movz */
    {SPECIAL(0x0b), move_on_register, GP_IR_NE}, /* movn */

    {SPECIAL2(0x20), count_leading, 0},    /* clz */
    {SPECIAL2(0x21), count_leading, 1},    /* clo */
    {SPECIAL3(0x00), bit_field, false},    /* ext */
    {SPECIAL3(0x04), bit_field, true},     /* ins */
    {BSHFL(0x02), swap_within_halves, 16}, /* wsbh */
    {BSHFL(0x10), sign_extend, 1},         /* seb */
    {BSHFL(0x18), sign_extend, 2},         /* seh */

    {SPECIAL_WITH(RS(31), 0x10), move_from, GP_MIPS_HI},                     /* mfhi */
    {SPECIAL_WITH(RD(31), 0x11), move_to, GP_MIPS_HI},                       /* mthi */
    {SPECIAL_WITH(RS(31), 0x12), move_from, GP_MIPS_LO},                     /* mflo */
    {SPECIAL_WITH(RD(31), 0x13), move_to, GP_MIPS_LO},                       /* mtlo */
    {SPECIAL_WITH(RD(31) | SA(31), 0x18), multiply_signed, GP_IR_NOTHING},   /* mult */
    {SPECIAL_WITH(RD(31) | SA(31), 0x19), multiply_unsigned, GP_IR_NOTHING}, /* multu */
    {SPECIAL(0x1a), divide, true},                                           /* div */
    {SPECIAL(0x1b), divide, false},                                          /* divu */
    {ACCUMULATE(0x00), multiply_signed, GP_IR_ADD},                          /* madd */
    {ACCUMULATE(0x01), multiply_unsigned, GP_IR_ADD},                        /* maddu */
    {ACCUMULATE(0x04), multiply_signed, GP_IR_SUB},                          /* msub */
    {ACCUMULATE(0x05), multiply_unsigned, GP_IR_SUB},                        /* msubu */
    {.lift = nullptr},
};
