/* Integer arithmetic and logic, with their atomic forms. */
#include "arch/ia32/lift.h"

/* A variant is an operation, perhaps with this. */
enum { OPERATION = 0xff, FLAGS_ONLY = 0x100 };

static void sum(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    enum gp_ir_code code = form->variant & OPERATION;
    gp_value left = gp_ia32_read(in, 0), right = gp_ia32_read(in, 1);
    if (code == GP_IR_SUB && left == right)
        left = right = gp_ir_constant(in->ir, 0);
    if (!(form->variant & FLAGS_ONLY))
        gp_ia32_write(in, 0, gp_ir_binary(in->ir, code, in->size, left, right));
    gp_ia32_set_flags(in, gp_ia32_sum_flags(in, code, in->size, left, right));
}

static void logic(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    enum gp_ir_code code = form->variant & OPERATION;
    gp_value left = gp_ia32_read(in, 0), right = gp_ia32_read(in, 1), result = left;
    if (left != right)
        result = gp_ir_binary(in->ir, code, in->size, left, right);
    else if (code == GP_IR_XOR)
        result = gp_ir_constant(in->ir, 0);
    if (!(form->variant & FLAGS_ONLY))
        gp_ia32_write(in, 0, result);
    gp_ia32_set_flags(in, gp_ia32_logic_flags(in, in->size, result));
}

static gp_value widen(struct gp_ia32_lifting *in, unsigned size, gp_value value, bool is_signed)
{
    return is_signed ? gp_ir_sign_extend(in->ir, QWORD, value, size)
                     : gp_ir_unary(in->ir, GP_IR_ZERO_EXTEND, size, value);
}

/* Of adc or sbb, in 64 bits. */
static gp_value exact_sum(struct gp_ia32_lifting *in, enum gp_ir_code code, gp_value left,
                          gp_value right, bool is_signed)
{
    gp_value both = gp_ir_binary(in->ir, code, QWORD, widen(in, in->size, left, is_signed),
                                 widen(in, in->size, right, is_signed));
    return gp_ir_binary(in->ir, code, QWORD, both, gp_ir_get(in->ir, GP_IA32_CF));
}

static void sum_with_carry(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    struct gp_instruction *ir = in->ir;
    gp_value left = gp_ia32_read(in, 0), right = gp_ia32_read(in, 1);
    gp_value result = exact_sum(in, form->variant, left, right, false);
    struct gp_ia32_flags flags = gp_ia32_logic_flags(in, in->size, result);
    flags.carry = form->variant == GP_IR_ADD
                      ? gp_ir_with(ir, GP_IR_SHR, QWORD, result, 8 * in->size)
                      : gp_ir_with(ir, GP_IR_LTS, QWORD, result, 0);
    flags.less =
        gp_ir_with(ir, GP_IR_LTS, QWORD, exact_sum(in, form->variant, left, right, true), 0);
    flags.adjust =
        gp_ir_binary(ir, GP_IR_XOR, 1, gp_ir_binary(ir, GP_IR_XOR, 1, left, right), result);
    gp_ia32_write(in, 0, result);
    gp_ia32_set_flags(in, flags);
}

static void step(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value value = gp_ia32_read(in, 0), one = gp_ir_constant(in->ir, 1);
    gp_ia32_write(in, 0, gp_ir_binary(in->ir, form->variant, in->size, value, one));
    struct gp_ia32_flags flags = gp_ia32_sum_flags(in, form->variant, in->size, value, one);
    flags.carry = GP_IR_NONE;
    gp_ia32_set_flags(in, flags);
}

static void negate(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value value = gp_ia32_read(in, 0), zero = gp_ir_constant(in->ir, 0);
    gp_ia32_write(in, 0, gp_ir_binary(in->ir, form->variant, in->size, zero, value));
    gp_ia32_set_flags(in, gp_ia32_sum_flags(in, form->variant, in->size, zero, value));
}

static void invert(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_ia32_write(in, 0, gp_ir_with(in->ir, form->variant, in->size, gp_ia32_read(in, 0), -1));
}

/* Where a product or a division leaves its two halves: ah and al, dx and ax, or edx and eax. */
static void set_halves(struct gp_ia32_lifting *in, gp_value high, gp_value low)
{
    gp_ia32_set(in, in->size, GP_IA32_EAX, low);
    if (in->size == 1)
        gp_ia32_set_named(in, X86_REG_AH, high);
    else
        gp_ia32_set(in, in->size, GP_IA32_EDX, high);
}

static gp_value exceeds_size(struct gp_ia32_lifting *in, gp_value value, bool is_signed)
{
    return gp_ir_binary(in->ir, GP_IR_NE, QWORD, value, widen(in, in->size, value, is_signed));
}

static void multiply(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    struct gp_instruction *ir = in->ir;
    bool is_signed = form->variant, is_whole = in->operand_count == 1;
    gp_value left = is_whole ? gp_ir_get(ir, GP_IA32_EAX) : gp_ia32_read(in, in->operand_count - 2);
    gp_value right = gp_ia32_read(in, in->operand_count - 1);
    gp_value product = gp_ir_binary(ir, GP_IR_MUL, QWORD, widen(in, in->size, left, is_signed),
                                    widen(in, in->size, right, is_signed));
    /* The wide product is usually wanted only for the flags, and goes when they do. */
    gp_value low = is_whole ? product : gp_ir_binary(ir, GP_IR_MUL, in->size, left, right);
    if (is_whole)
        set_halves(in, gp_ir_with(ir, GP_IR_SHR, QWORD, product, 8 * in->size), low);
    else
        gp_ia32_write(in, 0, low);
    struct gp_ia32_flags flags = gp_ia32_logic_flags(in, in->size, low);
    flags.carry = exceeds_size(in, product, is_signed);
    flags.less = gp_ir_binary(ir, GP_IR_XOR, 1, flags.sign, flags.carry);
    gp_ia32_set_flags(in, flags);
}

static void divide(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    struct gp_instruction *ir = in->ir;
    bool is_signed = form->variant;
    gp_value divisor = widen(in, in->size, gp_ia32_read(in, 0), is_signed);
    gp_value dividend = gp_ir_get(ir, GP_IA32_EAX);
    if (in->size > 1)
        dividend = gp_ia32_pair(in, in->size, gp_ir_get(ir, GP_IA32_EDX), dividend);
    dividend = widen(in, 2 * in->size, dividend, is_signed);
    gp_ir_defer(ir, gp_ir_with(ir, GP_IR_EQ, QWORD, divisor, 0));
    if (is_signed)
        gp_ir_defer(ir, gp_ir_with(ir, GP_IR_EQ, QWORD, dividend, INT64_MIN));
    gp_value quotient =
        gp_ir_binary(ir, is_signed ? GP_IR_DIVS : GP_IR_DIVU, QWORD, dividend, divisor);
    gp_value remainder =
        gp_ir_binary(ir, is_signed ? GP_IR_REMS : GP_IR_REMU, QWORD, dividend, divisor);
    gp_ir_defer(ir, exceeds_size(in, quotient, is_signed));
    set_halves(in, remainder, quotient);
}

static void exchange_and_add(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value left = gp_ia32_read(in, 0), right = gp_ia32_read(in, 1);
    gp_ia32_write(in, 1, left);
    gp_ia32_write(in, 0, gp_ir_binary(in->ir, form->variant, in->size, left, right));
    gp_ia32_set_flags(in, gp_ia32_sum_flags(in, form->variant, in->size, left, right));
}

/* These two write their destination even when they fail, as the processor does. */
static void compare_and_exchange(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value old = gp_ia32_read(in, 0), expected = gp_ir_get(in->ir, GP_IA32_EAX);
    struct gp_ia32_flags flags = gp_ia32_sum_flags(in, form->variant, in->size, expected, old);
    gp_ia32_set(in, in->size, GP_IA32_EAX, old);
    gp_ia32_write(in, 0, gp_ir_select(in->ir, in->size, flags.zero, gp_ia32_read(in, 1), old));
    gp_ia32_set_flags(in, flags);
}

static void compare_and_exchange_pair(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    struct gp_instruction *ir = in->ir;
    unsigned size = form->variant;
    gp_value address = gp_ia32_address(in, &in->operands[0]);
    gp_value old = gp_ir_load(ir, size, address);
    gp_value expected =
        gp_ia32_pair(in, DWORD, gp_ir_get(ir, GP_IA32_EDX), gp_ir_get(ir, GP_IA32_EAX));
    gp_value wanted =
        gp_ia32_pair(in, DWORD, gp_ir_get(ir, GP_IA32_ECX), gp_ir_get(ir, GP_IA32_EBX));
    gp_value equal = gp_ir_binary(ir, GP_IR_EQ, size, old, expected);
    gp_ir_store(ir, size, address, gp_ir_select(ir, size, equal, wanted, old));
    gp_ia32_set(in, DWORD, GP_IA32_EAX, old);
    gp_ia32_set(in, DWORD, GP_IA32_EDX, gp_ir_with(ir, GP_IR_SHR, size, old, 8 * DWORD));
    gp_ia32_set_flags(in, (struct gp_ia32_flags){.zero = equal});
}

const struct gp_ia32_form gp_ia32_integer_forms[] = {
    FORM(ADD, sum, GP_IR_ADD),
    FORM(SUB, sum, GP_IR_SUB),
    FORM(CMP, sum, GP_IR_SUB | FLAGS_ONLY),
    FORM(TEST, logic, GP_IR_AND | FLAGS_ONLY),
    FORM(AND, logic, GP_IR_AND),
    FORM(OR, logic, GP_IR_OR),
    FORM(XOR, logic, GP_IR_XOR),
    FORM(ADC, sum_with_carry, GP_IR_ADD),
    FORM(SBB, sum_with_carry, GP_IR_SUB),
    FORM(INC, step, GP_IR_ADD),
    FORM(DEC, step, GP_IR_SUB),
    FORM(NEG, negate, GP_IR_SUB),
    FORM(NOT, invert, GP_IR_XOR),
    FORM(MUL, multiply, false),
    FORM(IMUL, multiply, true),
    FORM(DIV, divide, false),
    FORM(IDIV, divide, true),
    FORM(XADD, exchange_and_add, GP_IR_ADD),
    FORM(CMPXCHG, compare_and_exchange, GP_IR_SUB),
    FORM(CMPXCHG8B, compare_and_exchange_pair, QWORD),
    {.lift = nullptr},
};
