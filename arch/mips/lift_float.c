/* The FPU, with 32-bit registers that pair up for doubles (FR=0). */
#include "arch/mips/lift.h"

enum { FORMAT_SINGLE = 16, FORMAT_DOUBLE = 17, FORMAT_WORD = 20 };
enum { FCSR = 31, FCSR_WRITABLE = 0xff83ffff };
enum { ENABLES_SHIFT = 7, CAUSE_SHIFT = 12, CAUSE_UNIMPLEMENTED = 0x20 };

gp_value gp_mips_float_condition(const struct gp_mips_fields *in)
{
    gp_value code = gp_ir_get(in->ir, GP_MIPS_FCC + (in->rt >> 2));
    return gp_ir_with(in->ir, GP_IR_XOR, 1, code, !(in->rt & 1));
}

/* ---- Registers ----------------------------------------------------------------------------- */

static bool is_modelled(const struct gp_mips_fields *in, unsigned size, unsigned reg)
{
    return !(in->ir->state & GP_MIPS_WIDE_FPRS) && reg * WORD % size == 0;
}

static gp_value get(const struct gp_mips_fields *in, unsigned size, unsigned reg)
{
    return is_modelled(in, size, reg) ? gp_ir_get_bank(in->ir, size, reg * WORD)
                                      : gp_ir_unknown(in->ir);
}

static void set(const struct gp_mips_fields *in, unsigned size, unsigned reg, gp_value value)
{
    if (is_modelled(in, size, reg))
        gp_ir_set_bank(in->ir, size, reg * WORD, value);
    else
        gp_ir_unknown(in->ir);
}

static unsigned format_size(const struct gp_mips_fields *in)
{
    return in->rs == FORMAT_DOUBLE ? DOUBLEWORD : WORD;
}

/* fs, for an instruction whose result depends on the FPU's mode. */
static gp_value operand(const struct gp_mips_fields *in, unsigned size)
{
    gp_ir_defer(in->ir, gp_ir_get(in->ir, GP_MIPS_FLOAT_CONTROL));
    return get(in, size, in->rd);
}

/* ---- Moves --------------------------------------------------------------------------------- */

static void load(const struct gp_mips_fields *in, unsigned size)
{
    set(in, size, in->rt, gp_ir_load(in->ir, size, gp_mips_displaced(in)));
}

static void store(const struct gp_mips_fields *in, unsigned size)
{
    gp_ir_store(in->ir, size, gp_mips_displaced(in), get(in, size, in->rt));
}

static gp_value indexed(const struct gp_mips_fields *in)
{
    return gp_ir_binary(in->ir, GP_IR_ADD, WORD, gp_mips_get(in, in->rs), gp_mips_get(in, in->rt));
}

static void load_indexed(const struct gp_mips_fields *in, unsigned size)
{
    set(in, size, in->sa, gp_ir_load(in->ir, size, indexed(in)));
}

static void store_indexed(const struct gp_mips_fields *in, unsigned size)
{
    gp_ir_store(in->ir, size, indexed(in), get(in, size, in->rd));
}

static void store_rounded_down(const struct gp_mips_fields *in, unsigned size)
{
    gp_value address = gp_ir_with(in->ir, GP_IR_AND, WORD, indexed(in), -size);
    gp_ir_store(in->ir, size, address, gp_ir_unknown(in->ir));
}

static void move_from(const struct gp_mips_fields *in, unsigned high)
{
    gp_mips_set(in, in->rt, get(in, WORD, in->rd | high));
}

static void move_to(const struct gp_mips_fields *in, unsigned high)
{
    set(in, WORD, in->rd | high, gp_mips_get(in, in->rt));
}

static void move(const struct gp_mips_fields *in, unsigned sign_operation)
{
    unsigned size = format_size(in);
    gp_value value = get(in, size, in->rd);
    set(in, size, in->sa,
        sign_operation ? gp_ir_unary(in->ir, sign_operation, size, value) : value);
}

/* Without a comparison of rt with zero, a condition code decides. */
static void conditional_move(const struct gp_mips_fields *in, unsigned comparison)
{
    unsigned size = format_size(in);
    gp_value condition = comparison
                             ? gp_ir_with(in->ir, comparison, WORD, gp_mips_get(in, in->rt), 0)
                             : gp_mips_float_condition(in);
    set(in, size, in->sa,
        gp_ir_select(in->ir, size, condition, get(in, size, in->rd), get(in, size, in->sa)));
}

static void read_control(const struct gp_mips_fields *in, unsigned modelled)
{
    struct gp_instruction *ir = in->ir;
    gp_value fcsr = gp_ir_binary(ir, GP_IR_OR, WORD, gp_ir_get(ir, GP_MIPS_FLOAT_CONTROL),
                                 gp_ir_get(ir, GP_MIPS_FLOAT_STATUS));
    for (unsigned code = 0; code < GP_MIPS_FCC_COUNT; code++) {
        gp_value bit = gp_ir_get(ir, GP_MIPS_FCC + code);
        fcsr = gp_ir_binary(ir, GP_IR_OR, WORD, fcsr,
                            gp_ir_with(ir, GP_IR_SHL, WORD, bit, gp_mips_fcc_bit(code)));
    }
    gp_mips_set(in, in->rt, in->rd == modelled ? fcsr : gp_ir_unknown(ir));
}

static gp_value field(struct gp_instruction *ir, gp_value word, unsigned shift, uint32_t mask)
{
    return gp_ir_with(ir, GP_IR_AND, WORD, gp_ir_with(ir, GP_IR_SHR, WORD, word, shift), mask);
}

static void write_control(const struct gp_mips_fields *in, unsigned modelled)
{
    struct gp_instruction *ir = in->ir;
    gp_value fcsr = in->rd == modelled ? gp_mips_get(in, in->rt) : gp_ir_unknown(ir);
    gp_value trapping =
        gp_ir_with(ir, GP_IR_OR, WORD, field(ir, fcsr, ENABLES_SHIFT, 0x1f), CAUSE_UNIMPLEMENTED);
    gp_ir_defer(ir,
                gp_ir_binary(ir, GP_IR_AND, WORD, trapping, field(ir, fcsr, CAUSE_SHIFT, 0x3f)));

    gp_value fixed = field(ir, gp_ir_get(ir, GP_MIPS_FLOAT_STATUS), 0, ~FCSR_WRITABLE);
    gp_value written = field(ir, fcsr, 0, GP_MIPS_FCSR_STATUS & FCSR_WRITABLE);
    gp_mips_set(in, GP_MIPS_FLOAT_STATUS, gp_ir_binary(ir, GP_IR_OR, WORD, fixed, written));
    gp_mips_set(in, GP_MIPS_LAST_OPERATION, gp_ir_constant(ir, 0));
    gp_mips_set(in, GP_MIPS_FLOAT_CONTROL, field(ir, fcsr, 0, GP_MIPS_FCSR_CONTROL));
    for (unsigned code = 0; code < GP_MIPS_FCC_COUNT; code++)
        gp_ir_set(ir, 1, GP_MIPS_FCC + code, field(ir, fcsr, gp_mips_fcc_bit(code), 1));
}

/* ---- Arithmetic ---------------------------------------------------------------------------- */

static void binary(const struct gp_mips_fields *in, unsigned code)
{
    unsigned size = format_size(in);
    gp_value left = operand(in, size), right = get(in, size, in->rt);
    set(in, size, in->sa, gp_ir_binary(in->ir, code, size, left, right));
    gp_mips_note_operation(in->ir, size, code, GP_IR_NOTHING, (gp_value[]){left, right, 0});
}

static void unary(const struct gp_mips_fields *in, unsigned code)
{
    unsigned size = format_size(in);
    gp_value value = operand(in, size);
    set(in, size, in->sa, gp_ir_unary(in->ir, code, size, value));
    gp_mips_note_operation(in->ir, size, code, GP_IR_NOTHING, (gp_value[]){value, 0, 0});
}

static void reciprocal(const struct gp_mips_fields *in, unsigned of_root)
{
    unsigned size = format_size(in);
    gp_value one = gp_ir_constant(in->ir, size == WORD ? 0x3f800000 : 0x3ff0000000000000);
    gp_value divisor = operand(in, size);
    gp_mips_note_operation(in->ir, size, of_root ? GP_IR_FSQRT : GP_IR_NOTHING, GP_IR_FDIV,
                           (gp_value[]){divisor, 0, 0});
    if (of_root)
        divisor = gp_ir_unary(in->ir, GP_IR_FSQRT, size, divisor);
    set(in, size, in->sa, gp_ir_binary(in->ir, GP_IR_FDIV, size, one, divisor));
}

/* The product is rounded before the sum. */
static void multiply_add(const struct gp_mips_fields *in, unsigned code)
{
    enum { DOUBLE = 0x01, NEGATED = 0x10 };
    unsigned size = in->word & DOUBLE ? DOUBLEWORD : WORD;
    gp_value operands[] = {operand(in, size), get(in, size, in->rt), get(in, size, in->rs)};
    gp_value product = gp_ir_binary(in->ir, GP_IR_FMUL, size, operands[0], operands[1]);
    gp_value sum = gp_ir_binary(in->ir, code, size, product, operands[2]);
    gp_mips_note_operation(in->ir, size, GP_IR_FMUL, code, operands);
    set(in, size, in->sa, in->word & NEGATED ? gp_ir_unary(in->ir, GP_IR_FNEG, size, sum) : sum);
}

/* NaNs defer, so only the two bits of the condition that speak of ordered operands matter. */
static void compare(const struct gp_mips_fields *in, unsigned)
{
    static const enum gp_ir_code relations[] = {GP_IR_NOTHING, GP_IR_FEQ, GP_IR_FLT, GP_IR_FLE};
    struct gp_instruction *ir = in->ir;
    enum gp_ir_code relation = relations[gp_bits(in->word, 1, 2)];
    unsigned size = format_size(in);
    gp_value left = operand(in, size), right = get(in, size, in->rt);
    gp_value holds = gp_ir_binary(ir, relation ? relation : GP_IR_FEQ, size, left, right);
    gp_ir_set(ir, 1, GP_MIPS_FCC + (in->sa >> 2), relation ? holds : gp_ir_constant(ir, 0));
    gp_mips_note_operation(ir, size, GP_IR_NOTHING, GP_IR_NOTHING, (gp_value[]){0, 0, 0});
}

static void to_float(const struct gp_mips_fields *in, unsigned size)
{
    struct gp_instruction *ir = in->ir;
    gp_value value = operand(in, format_size(in));
    enum gp_ir_code code = in->rs == FORMAT_WORD ? GP_IR_FROM_INT : GP_IR_FCONVERT;
    bool is_exact = size == DOUBLEWORD;
    gp_mips_note_operation(ir, format_size(in), is_exact ? GP_IR_NOTHING : code, GP_IR_NOTHING,
                           (gp_value[]){is_exact ? 0 : value, 0, 0});
    if (code == GP_IR_FROM_INT)
        value =
            gp_ir_unary(ir, GP_IR_FROM_INT, size, gp_ir_sign_extend(ir, DOUBLEWORD, value, WORD));
    else
        value = gp_ir_convert(ir, GP_IR_FCONVERT, size, value, format_size(in));
    set(in, size, in->sa, value);
}

static void to_word(const struct gp_mips_fields *in, unsigned rounding)
{
    unsigned size = format_size(in);
    gp_value value = operand(in, size);
    gp_value word = gp_ir_to_int32(in->ir, size, value, rounding);
    set(in, WORD, in->sa, word);
    gp_mips_note_operation(in->ir, size, GP_IR_TO_INT, GP_IR_NOTHING, (gp_value[]){value, 0, 0});
}

static void unmodelled(const struct gp_mips_fields *in, unsigned)
{
    gp_ir_unknown(in->ir);
}

#define COP1(rs) ENCODING(RS(31), 0x11, RS(rs))
#define IN_FORMAT(format, function) ENCODING(RS(31) | 0x3f, 0x11, RS(format) | (function))
/* These match both the single and the double format. */
#define ARITHMETIC(function) ENCODING(RS(30) | 0x3f, 0x11, RS(FORMAT_SINGLE) | (function))
#define COMPARE ENCODING(RS(30) | SA(3) | 0x30, 0x11, RS(FORMAT_SINGLE) | 0x30)
#define MULTIPLY_ADD(function) ENCODING(0x2e, 0x13, function)

const struct gp_mips_form gp_mips_float_forms[] = {
    {OPCODE(0x31), load, WORD},                             /* lwc1 */
    {OPCODE(0x35), load, DOUBLEWORD},                       /* ldc1 */
    {OPCODE(0x39), store, WORD},                            /* swc1 */
    {OPCODE(0x3d), store, DOUBLEWORD},                      /* sdc1 */
    {FUNCTION(0x13, 0x00), load_indexed, WORD},             /* lwxc1 */
    {FUNCTION(0x13, 0x01), load_indexed, DOUBLEWORD},       /* ldxc1 */
    {FUNCTION(0x13, 0x08), store_indexed, WORD},            /* swxc1 */
    {FUNCTION(0x13, 0x09), store_indexed, DOUBLEWORD},      /* sdxc1 */
    {FUNCTION(0x13, 0x0d), store_rounded_down, DOUBLEWORD}, /* suxc1 */

    {COP1(0), move_from, false},    /* mfc1 */
    {COP1(2), read_control, FCSR},  /* cfc1 */
    {COP1(3), move_from, true},     /* mfhc1 */
    {COP1(4), move_to, false},      /* mtc1 */
    {COP1(6), write_control, FCSR}, /* ctc1 */
    {COP1(7), move_to, true},       /* mthc1 */

    {ARITHMETIC(0x00), binary, GP_IR_FADD},              /* add */
    {ARITHMETIC(0x01), binary, GP_IR_FSUB},              /* sub */
    {ARITHMETIC(0x02), binary, GP_IR_FMUL},              /* mul */
    {ARITHMETIC(0x03), binary, GP_IR_FDIV},              /* div */
    {ARITHMETIC(0x04), unary, GP_IR_FSQRT},              /* sqrt */
    {ARITHMETIC(0x05), move, GP_IR_FABS},                /* abs */
    {ARITHMETIC(0x06), move, GP_IR_NOTHING},             /* mov */
    {ARITHMETIC(0x07), move, GP_IR_FNEG},                /* neg */
    {ARITHMETIC(0x11), conditional_move, GP_IR_NOTHING}, /* movf, movt */
    {ARITHMETIC(0x12), conditional_move, GP_IR_EQ},      /* movz */
    {ARITHMETIC(0x13), conditional_move, GP_IR_NE},      /* movn */
    {ARITHMETIC(0x15), reciprocal, false},               /* recip */
    {ARITHMETIC(0x16), reciprocal, true},                /* rsqrt */
    {COMPARE, compare, 0},                               /* c.cond */
    {MULTIPLY_ADD(0x20), multiply_add, GP_IR_FADD},      /* madd, nmadd */
    {MULTIPLY_ADD(0x28), multiply_add, GP_IR_FSUB},      /* msub, nmsub */

    {ARITHMETIC(0x0c), to_word, GP_ROUND_NEAREST},          /* round.w */
    {ARITHMETIC(0x0d), to_word, GP_ROUND_ZERO},             /* trunc.w */
    {ARITHMETIC(0x0e), to_word, GP_ROUND_UP},               /* ceil.w */
    {ARITHMETIC(0x0f), to_word, GP_ROUND_DOWN},             /* floor.w */
    {ARITHMETIC(0x24), to_word, GP_ROUND_NEAREST},          /* cvt.w */
    {IN_FORMAT(FORMAT_DOUBLE, 0x20), to_float, WORD},       /* cvt.s.d */
    {IN_FORMAT(FORMAT_WORD, 0x20), to_float, WORD},         /* cvt.s.w */
    {IN_FORMAT(FORMAT_SINGLE, 0x21), to_float, DOUBLEWORD}, /* cvt.d.s */
    {IN_FORMAT(FORMAT_WORD, 0x21), to_float, DOUBLEWORD},   /* cvt.d.w */

    /* The long and paired formats need FR=1, and write only the FPU's registers. */
    {ENCODING(RS(16), 0x11, RS(16)), unmodelled, 0},
    {OPCODE(0x13), unmodelled, 0},
    {.lift = nullptr},
};
