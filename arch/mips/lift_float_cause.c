/* The FCSR's exception flags. Its cause field has those of the last operation alone, which the host
 * does not tell apart from the sticky ones. So translated code notes each operation and its
 * operands, and the last is done once more when somebody could look. */
#include "arch/mips/lift.h"

#include <emmintrin.h>

enum { OPERANDS = GP_MIPS_BANK_OPERANDS, OPERAND_COUNT = 3 };
enum { FIRST_SHIFT = 8, SECOND_SHIFT = 16 };

void gp_mips_note_operation(struct gp_instruction *ir, unsigned size, enum gp_ir_code first,
                            enum gp_ir_code second, const gp_value operands[OPERAND_COUNT])
{
    gp_ir_set(ir, WORD, GP_MIPS_LAST_OPERATION,
              gp_ir_constant(ir, size | first << FIRST_SHIFT | second << SECOND_SHIFT));
    for (unsigned i = 0; i < OPERAND_COUNT; i++)
        if (operands[i])
            gp_ir_set_bank(ir, size, OPERANDS + i * DOUBLEWORD, operands[i]);
}

static double operand(const struct gp_cpu *cpu, unsigned size, unsigned index)
{
    union {
        float single;
        double wide;
    } number;
    memcpy(&number, cpu->bank + OPERANDS + index * DOUBLEWORD, sizeof number);
    return size == WORD ? number.single : number.wide;
}

/* A single's operation raises the same flags when it is done in doubles and then rounded. */
static double compute(enum gp_ir_code code, unsigned size, double left, double right)
{
    // clang-format off
    switch (code) {
    case GP_IR_FADD: left += right; break;
    case GP_IR_FSUB: left -= right; break;
    case GP_IR_FMUL: left *= right; break;
    case GP_IR_FDIV: left /= right; break;
    case GP_IR_FSQRT: left = __builtin_sqrt(left); break;
    case GP_IR_FCONVERT: return (float)left;
    case GP_IR_TO_INT: return _mm_cvttsd_si64(_mm_set_sd(left));
    default: break;
    }
    // clang-format on
    return size == WORD ? (float)left : left;
}

/* The gp_float_flag bits of the last operation. Its numbers are volatile, so that the arithmetic
 * stays between the uses of the host's flags. */
static unsigned repeat_last_operation(const struct gp_cpu *cpu)
{
    enum { HOST_PLAIN_MODE = 0x1f80, HOST_FIRST_FLAG = 2, FLAG_COUNT = 4 };
    uint64_t noted = cpu->reg[GP_MIPS_LAST_OPERATION];
    unsigned size = (uint8_t)noted;
    enum gp_ir_code first = gp_bits(noted, FIRST_SHIFT, 8), second = noted >> SECOND_SHIFT;
    volatile double value = first == GP_IR_FROM_INT
                                ? (double)(int32_t)gp_get_integer(cpu->bank + OPERANDS, WORD, false)
                                : operand(cpu, size, 0);
    _mm_setcsr(HOST_PLAIN_MODE);
    value = compute(first, size, value, operand(cpu, size, 1));
    if (second == GP_IR_FDIV)
        value = compute(second, size, 1, value);
    else
        value = compute(second, size, value, operand(cpu, size, 2));
    return gp_bits(_mm_getcsr(), HOST_FIRST_FLAG, FLAG_COUNT);
}

/* In the order that both of the FCSR's fields have. */
static unsigned guest_flags(unsigned flags)
{
    enum { INEXACT = 1, UNDERFLOW = 2, OVERFLOW = 4, DIVIDE_BY_ZERO = 8 };
    return (flags & GP_FLOAT_INEXACT ? INEXACT : 0) | (flags & GP_FLOAT_UNDERFLOW ? UNDERFLOW : 0) |
           (flags & GP_FLOAT_OVERFLOW ? OVERFLOW : 0) |
           (flags & GP_FLOAT_DIVIDE_BY_ZERO ? DIVIDE_BY_ZERO : 0);
}

void gp_mips_raise_float_flags(struct gp_cpu *cpu, unsigned flags)
{
    enum { STICKY_SHIFT = 2, CAUSE_SHIFT = 12 };
    uint64_t *status = &cpu->reg[GP_MIPS_FLOAT_STATUS];
    *status |= guest_flags(flags) << STICKY_SHIFT;
    if (cpu->reg[GP_MIPS_LAST_OPERATION])
        *status = (*status & ~GP_MIPS_FCSR_CAUSE) | guest_flags(repeat_last_operation(cpu))
                                                        << CAUSE_SHIFT;
}
