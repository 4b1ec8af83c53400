/* The System V i386 convention: every argument is on the stack. */
#include "arch/call_abi.h"
#include "arch/ia32/registers.h"

#include <string.h>

enum { EXTENDED_SIZE = 10, X87_REGISTERS = 8 };

static double x87_result(const struct gp_cpu *cpu)
{
    long double value = 0; /* the host's is the same format */
    memcpy(&value, &cpu->bank[GP_IA32_BANK_X87 + cpu->reg[GP_IA32_X87_TOP] * GP_IA32_BANK_STRIDE],
           EXTENDED_SIZE);
    return (double)value;
}

static void push_x87_result(struct gp_cpu *cpu, double value)
{
    long double extended = value;
    uint64_t top = (cpu->reg[GP_IA32_X87_TOP] - 1) % X87_REGISTERS;
    cpu->reg[GP_IA32_X87_TOP] = top;
    cpu->reg[GP_IA32_X87_IN_USE] |= 1U << top;
    memcpy(&cpu->bank[GP_IA32_BANK_X87 + top * GP_IA32_BANK_STRIDE], &extended, EXTENDED_SIZE);
}

const struct gp_call_abi gp_ia32_call_abi = {
    .results = {GP_IA32_EAX, GP_IA32_EDX},
    .stack_alignment = 16,
    .callee_register = GP_NO_REGISTER,
    .x87_result = x87_result,
    .push_x87_result = push_x87_result,
    .breakpoints = {{1, 0xcc}}, /* int3 */
};
