/* AAPCS64. */
#include "arch/arm64/registers.h"
#include "arch/call_abi.h"

enum { ARGUMENT_REGISTERS = 8 };

static bool place_float(struct gp_call_layout *layout, unsigned, uint32_t *offset)
{
    *offset = layout->float_count * GP_ARM64_BANK_STRIDE;
    return layout->float_count < ARGUMENT_REGISTERS;
}

const struct gp_call_abi gp_arm64_call_abi = {
    .first_argument = GP_ARM64_X0,
    .argument_count = ARGUMENT_REGISTERS,
    .results = {GP_ARM64_X0, GP_ARM64_X0 + 1},
    .stack_alignment = 16,
    .callee_register = GP_NO_REGISTER,
    .place_float = place_float,
    .floats_spill_to_stack = true,
    .breakpoints = {{4, 0xd4200000}}, /* brk #0 */
};
